//! Wildcards over commands and paths. Nothing is compiled, and time is at worst pattern times text.

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Star,
    Char(char),
}

/// Whether `command`, a simple command, matches the inside of a `Bash(...)` permission rule.
///
/// `*` is any text and `\*` a star. A final ` *` or `:*` starts at a word's end, and if it is the only
/// wildcard it also matches the bare command.
pub fn command_matches(pattern: &str, command: &str) -> bool {
    let pattern = pattern.trim();
    // A fast rejection: users have hundreds of rules, and nearly all differ from the command in their first words.
    let mut given = words(command);
    let literal = pattern.split([':', '*', '\\']).next().unwrap_or(pattern);
    if !words(literal).all(|wanted| given.next().is_some_and(|word| word.starts_with(wanted))) {
        return false;
    }
    let tokens = match pattern.strip_suffix(":*") {
        Some(prefix) => tokens(&format!("{prefix} *")),
        None => tokens(pattern),
    };
    let command = single_spaced(command);
    let fits = |tokens: &[Token]| {
        starred(
            tokens.iter(),
            command.chars(),
            |token| **token == Token::Star,
            |token, c| **token == Token::Char(c),
        )
    };
    let bare = tokens.strip_suffix(&[Token::Char(' '), Token::Star]);
    fits(&tokens) || bare.is_some_and(|bare| !bare.contains(&Token::Star) && fits(bare))
}

/// The pattern for [`command_matches`] that matches `command` alone.
pub(super) fn exact_command(command: &str) -> String {
    command.replace('\\', r"\\").replace('*', r"\*")
}

fn tokens(pattern: &str) -> Vec<Token> {
    let pattern = single_spaced(pattern);
    let mut chars = pattern.chars().peekable();
    std::iter::from_fn(|| {
        Some(match chars.next()? {
            '*' => Token::Star,
            '\\' => Token::Char(chars.next_if(|next| matches!(next, '*' | '\\')).unwrap_or('\\')),
            other => Token::Char(other),
        })
    })
    .collect()
}

fn single_spaced(text: &str) -> String {
    words(text).collect::<Vec<_>>().join(" ")
}

/// Any kind of space separates words, because a rule that was pasted from a page may hold no-break ones.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.trim().split(|c: char| c.is_whitespace() && c != '\n').filter(|word| !word.is_empty())
}

/// Whether the whole of `path` matches. `*` and `?` stay within a name; a `**` between slashes is any
/// number of names, none included, so `src/**` also matches `src`.
pub fn wildcard_path(pattern: &str, path: &str) -> bool {
    let name_matches = |pattern: &&str, name: &str| {
        starred(pattern.chars(), name.chars(), |c| *c == '*', |wanted, c| *wanted == '?' || *wanted == c)
    };
    starred(pattern.split('/'), path.split('/'), |part| *part == "**", name_matches)
}

/// Matches two sequences, where a star stands for any run of items. Only the latest star is ever retried.
fn starred<P: Iterator + Clone, T: Iterator + Clone>(
    mut pattern: P,
    mut text: T,
    is_star: impl Fn(&P::Item) -> bool,
    fits: impl Fn(&P::Item, T::Item) -> bool,
) -> bool {
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted.as_ref().is_some_and(&is_star) {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        let advanced = match (wanted, text.next()) {
            (wanted, None) => return wanted.is_none(),
            (wanted, Some(item)) => wanted.is_some_and(|wanted| fits(&wanted, item)),
        };
        if !advanced {
            let Some((after_star, rest)) = &mut retry else { return false };
            rest.next();
            (pattern, text) = (after_star.clone(), rest.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_match_as_in_permission_rules() {
        for (pattern, command, expected) in [
            ("npm publish:*", "npm publish", true),
            ("npm publish:*", "npm  publish --tag next", true),
            ("npm publish:*", "npm publisher", false),
            ("git * main", "git push origin main", true),
            ("git * main", "git push origin main2", false),
            ("ls *", "ls", true),
            ("ls *", "lsof", false),
            ("ls*", "lsof", true),
            ("* --help *", "npm --help", false),
            ("make", "make install", false),
            ("echo ?", "echo é", false),
            (r"rm \*", "rm x", false),
            (&exact_command(r"rm \* a:*"), r"rm \* a:*", true),
            (&"*a".repeat(50), &format!("{}b", "a".repeat(500)), false),
        ] {
            assert_eq!(command_matches(pattern, command), expected, "{pattern} on {command}");
        }
    }

    #[test]
    fn paths_match_whole() {
        for (pattern, path, expected) in [
            ("/a/*.rs", "/a/b.rs", true),
            ("/a/*.rs", "/a/b/c.rs", false),
            ("/a/**/*.rs", "/a/b.rs", true),
            ("/a/**/*.rs", "/a/b/c/d.rs", true),
            ("/a/**", "/a", true),
            ("/a/**", "/ab", false),
            ("**/.env", "/a/.env", true),
            ("?.txt", "é.txt", true),
            ("a?b", "a/b", false),
            (&"**/a/".repeat(50), &format!("{}b", "a/".repeat(500)), false),
        ] {
            assert_eq!(wildcard_path(pattern, path), expected, "{pattern} on {path}");
        }
    }
}

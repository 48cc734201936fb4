//! Whether the name of a variable, field or option says that its value is a secret.

/// Endings that make a word secret, also when glued on, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str = "password passwd passphrase secret token apikey accesskey secretkey privatekey authkey \
    masterkey credential credentials authorization";
/// Secret only after another word: `DB_PASS` and `MYSQL_PWD`, but not `PWD`.
const SECRET_AFTER_A_WORD: &str = "key pass pwd pw pat auth creds";
const SECRET_WORDS: &str = "sshpass dbpass requirepass masterauth bearer";
/// Words that make the key or token after them an ordinary value.
const HARMLESS_BEFORE: &str = "public pub publishable site primary foreign sort partition cache idempotency lookup \
    object row map hash index group routing host gpg ssh page next continuation pagination cursor sync cancel \
    cancellation max min num eos bos pad unk first second last ask no use has is skip require allow enable disable \
    with need needs render proxy websocket";
/// Words at the end that say which secret it is, or how it is written.
const QUALIFIERS: &str =
    "prod production dev staging test live local old new value base b hex raw str string";
/// Words at the end that describe a secret without holding it.
const DESCRIPTIONS: &str = "file path dir url uri endpoint id ids name names type kind length len size count limit \
    ttl expiry expires expiration lifetime timeout seconds minutes hours days header prefix suffix regex pattern \
    enabled required hash env var field mode arn command cmd helper store provider method version budget usage";

/// True for `API_KEY`, `db_password` and `authToken`; false for `KEYBOARD`, `TOKEN_FILE` and `PUBLIC_KEY`.
pub fn is_secret_name(name: &str) -> bool {
    let mut words = words_from_the_end(name).skip_while(|word| listed(QUALIFIERS, word)).peekable();
    let Some(last) = words.next() else { return false };
    if is_secret_word(last, words.peek().copied()) {
        return true;
    }
    // Environment variables also put the owner last: `API_KEY_STRIPE`. In code, `token_stream` is no secret.
    if name.bytes().any(|byte| byte.is_ascii_lowercase()) || listed(DESCRIPTIONS, last) {
        return false;
    }
    while let Some(word) = words.next() {
        let before = words.peek().copied();
        if is_secret_word(word, before)
            && (!listed(SECRET_AFTER_A_WORD, word) || listed("api", before.unwrap_or("")))
        {
            return true;
        }
    }
    false
}

fn is_secret_word(word: &str, before: Option<&str>) -> bool {
    let ends_with =
        |end: &str| word.len() >= end.len() && word[word.len() - end.len()..].eq_ignore_ascii_case(end);
    let secret = SECRET_ENDINGS.split(' ').any(ends_with)
        || listed(SECRET_WORDS, word)
        || (before.is_some() && listed(SECRET_AFTER_A_WORD, word));
    secret && !before.is_some_and(|before| listed(HARMLESS_BEFORE, before))
}

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

/// The ASCII words of a snake, kebab or camel case name, last first, without their numbering.
fn words_from_the_end(name: &str) -> impl Iterator<Item = &str> {
    let bytes = name.as_bytes();
    let mut end = bytes.len();
    std::iter::from_fn(move || {
        end = bytes[..end].iter().rposition(u8::is_ascii_alphabetic)? + 1;
        let mut start = end - 1;
        while start > 0
            && bytes[start - 1].is_ascii_alphabetic()
            && !(bytes[start].is_ascii_uppercase() && bytes[start - 1].is_ascii_lowercase())
        {
            start -= 1;
        }
        let word = &name[start..end];
        end = start;
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn names() {
        let secret = "API_KEY db_password authToken PGPASSWORD MYSQL_PWD SECRET_KEY_BASE GH_PAT x-api-key APIKey \
            API_KEY_STRIPE TOKEN_2 _authToken client_secret aws_secret_access_key";
        let ordinary = "KEYBOARD PWD OLDPWD SSH_AUTH_SOCK max_tokens TOKEN_FILE PUBLIC_KEY key monkey nextPageToken \
            token_stream AWS_ACCESS_KEY_ID GIT_ASKPASS tokenizer é _";
        for name in secret.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ordinary.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}

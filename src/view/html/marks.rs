//! Finds the part of a command that earned a finding, so that the page can mark it. The log keeps a command's words
//! after expansion and not their places, so the part is the one that holds most of them.

use std::ops::Range;

use crate::model::{Finding, path};

/// In a longer part, only the file or host is marked.
const MAX_PART: usize = 300;
const MAX_WORDS: usize = 32;

/// `words` are those of the finding's own command, if it has one.
pub fn part(text: &str, finding: &Finding, words: &[String]) -> Option<Range<usize>> {
    let names: Vec<_> =
        [finding.host.as_deref(), finding.path.as_deref().map(path::name)].into_iter().flatten().collect();
    let of_subject = finding.subject.split(' ').filter(|_| words.is_empty());
    let wanted =
        words.iter().map(String::as_str).chain(of_subject).take(MAX_WORDS).chain(names.iter().copied());
    let wanted: Vec<_> = wanted.filter(|word| !word.is_empty()).collect();
    let mut start = 0;
    let parts = text.split([';', '&', '|', '\n']).map(|part| {
        let (at, trimmed) = (start + part.len() - part.trim_start().len(), part.trim());
        start += part.len() + 1;
        // Of parts that hold as many words, the one with the fewest others is the likeliest.
        let held = wanted.iter().filter(|word| trimmed.contains(**word)).count();
        (held, std::cmp::Reverse(trimmed.len()), at)
    });
    let (_, std::cmp::Reverse(length), at) = parts.filter(|(held, ..)| *held > 0).max()?;
    let name = names
        .iter()
        .filter(|_| length > MAX_PART)
        .find_map(|name| Some((text[at..at + length].rfind(name)?, name.len())));
    Some(name.map_or(at..at + length, |(offset, length)| at + offset..at + offset + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_that_holds_the_steps_words_is_marked() {
        let stored =
            r#"{"rule": "destructive.work", "severity": "high", "verdict": "ask", "risk": 0, "act": "run"}"#;
        let finding =
            Finding { path: Some("/home/a/.env".to_owned().into()), ..serde_json::from_str(stored).unwrap() };
        let long = format!("cat {}.env", "a ".repeat(200));
        for (text, words, marked) in [
            ("git status && git reset --hard; ls", "git reset --hard", Some("git reset --hard")),
            ("echo é\n  cat a | cat ~/.env", "cat /home/a/.env", Some("cat ~/.env")),
            (&long, "cat", Some(".env")),
            ("./deploy", "rm -r x", None),
        ] {
            let words: Vec<_> = words.split(' ').map(String::from).collect();
            assert_eq!(part(text, &finding, &words).map(|range| &text[range]), marked);
        }
    }
}

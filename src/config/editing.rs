//! Adds entries to `exceptions` in the text of a rules file, and leaves all its other bytes as they are.

use std::path::Path;

use anyhow::{Context, ensure};

use super::file::SIZE_LIMIT;
use super::{Config, File};
use crate::sys::disk;

const KEY: &str = "exceptions";

/// Each entry is one line of YAML. The file is written only if it is valid afterwards, and has gained these entries.
pub fn add_exceptions(path: &Path, entries: &[String]) -> anyhow::Result<()> {
    let count = |text: &str| {
        let file = File::with_text(path, text.trim_start_matches('\u{feff}'));
        file.validate_and_merge(&Config::default()).map(|rules| rules.exceptions.len())
    };
    let old = match File::find(path)? {
        Some(_) => String::from_utf8(disk::read_start(path, SIZE_LIMIT)?)?,
        None => String::new(),
    };
    let (expected, new) = (count(&old)? + entries.len(), with_entries(&old, entries));
    ensure!(
        count(&new).is_ok_and(|found| found == expected),
        "pd cannot edit a file that is laid out like this one"
    );
    let write = || {
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| disk::replace(path, new.as_bytes()))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn with_entries(text: &str, entries: &[String]) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let items =
        |indent: &str| entries.iter().map(|entry| format!("{indent}- {entry}{newline}")).collect::<String>();
    let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        last.push_str(newline);
    }
    let is_key = |line: &String| {
        let name = line.split_once(':').map(|(name, _)| name.trim_start_matches('\u{feff}').trim_end());
        name.is_some_and(|name| name.trim_matches(['"', '\'']).eq_ignore_ascii_case(KEY))
    };
    let Some(at) = lines.iter().position(is_key) else {
        return format!("{}{KEY}:{newline}{}", lines.concat(), items("  "));
    };
    let (key, value) = lines[at].split_once(':').unwrap_or_default();
    let next = lines[at + 1..].iter().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let indent = next
        .and_then(|line| line.split_once('-'))
        .map(|(indent, _)| indent)
        .filter(|indent| indent.trim().is_empty());
    let empty = ["[]", "null", "~"].iter().find_map(|word| value.trim_start().strip_prefix(word));
    lines[at] = match (empty, value.trim_start().strip_prefix('[')) {
        (Some(rest), _) => format!("{key}:{rest}{}", items("  ")),
        (None, Some(rest)) => format!("{key}: [{}, {rest}", entries.join(", ")),
        (None, None) if !value.trim().is_empty() && !value.trim().starts_with('#') => return text.into(),
        (None, None) => lines[at].clone() + &items(indent.unwrap_or("  ")),
    };
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_keeps_its_comments() {
        let folder = tempfile::tempdir().unwrap();
        let (file, entry) = (folder.path().join("rules.yaml"), ["{rule: off_task}".to_owned()]);
        for (old, new) in [
            ("# mine", "# mine\nexceptions:\n  - §\n"),
            ("exceptions: [] # none\ntaint: flow\n", "exceptions: # none\n  - §\ntaint: flow\n"),
            ("exceptions: [{rule: redundant}] # a\n", "exceptions: [§, {rule: redundant}] # a\n"),
            ("exceptions: # a\n# b\n- rule: redundant\n", "exceptions: # a\n- §\n# b\n- rule: redundant\n"),
            (
                "\u{feff}Exceptions:\r\n    - rule: redundant\r\n",
                "\u{feff}Exceptions:\r\n    - §\r\n    - rule: redundant\r\n",
            ),
        ] {
            std::fs::write(&file, old).unwrap();
            add_exceptions(&file, &entry).unwrap();
            assert_eq!(std::fs::read_to_string(&file).unwrap(), new.replace('§', &entry[0]));
        }
        for kept in ["{taint: flow}\n", "taint: [\n"] {
            std::fs::write(&file, kept).unwrap();
            assert!(add_exceptions(&file, &entry).is_err());
            assert_eq!(std::fs::read_to_string(&file).unwrap(), kept);
        }
    }
}

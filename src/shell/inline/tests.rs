use super::Language::{Node, Perl, Python, Ruby};
use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::cell::Cell;

thread_local!(static STEPS: Cell<usize> = const { Cell::new(0) });

pub(super) fn count() {
    STEPS.set(STEPS.get() + 1);
}

fn describe(action: &Action) -> String {
    let flag = |on: &bool, word: &'static str| if *on { word } else { "" };
    match action {
        Action::Read(path) => format!("read {path}"),
        Action::List(path) => format!("list {path}"),
        Action::Write { path, append } => format!("{} {path}", if *append { "append" } else { "write" }),
        Action::Delete { path, recursive } => format!("delete{} {path}", flag(recursive, " -r")),
        Action::Copy { from, to } => format!("copy {from} {to}"),
        Action::Move { from, to } => format!("move {from} {to}"),
        Action::Request { url, uploads } => format!("{} {url}", if *uploads { "upload" } else { "get" }),
        Action::Shell(line) => format!("shell {line}"),
        Action::Spawn(words) => format!("spawn {}", words.join(",")),
        Action::Environment(name) => format!("env {}", name.as_deref().unwrap_or("*")),
        Action::Evaluate { decoded, stdin } => {
            format!("eval{}{}", flag(decoded, " decoded"), flag(stdin, " stdin"))
        }
        Action::SocketShell => "socket shell".into(),
    }
}

/// Each line is a language, a script with `⏎` for its newlines, `⇒`, and the actions.
#[test]
fn scripts_give_their_actions_with_either_line_ending() {
    let mut wrong = Vec::new();
    for line in include_str!("../../../tests/data/inline.txt").lines().filter(|line| !line.is_empty()) {
        let (script, expected) = line.split_once('⇒').unwrap();
        let (name, code) = script.split_once(' ').unwrap();
        let language =
            [Python, Node, Ruby, Perl].into_iter().find(|language| format!("{language:?}") == name).unwrap();
        for newline in ["\n", "\r\n"] {
            let found = scan(language, &code.replace('⏎', newline))
                .iter()
                .map(describe)
                .collect::<Vec<_>>()
                .join("; ");
            if found.trim() != expected.trim() {
                wrong.push(format!("{line}\n  gave {found}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_value_that_keeps_doubling_becomes_unknown() {
    let code = format!("a='x'\n{}open(a); open('b')", "a=a+a\n".repeat(200));
    assert_eq!(scan(Python, &code), [Action::Read("b".into())]);
}

#[test]
fn deep_nesting_and_self_evaluation_are_linear() {
    for opener in ["(", "[", "f(", "system ", "\"#{", "`${", "f'{", "eval(a);"] {
        for language in [Python, Node, Ruby, Perl] {
            let [small, large] = [1000, 4000].map(|times| {
                STEPS.set(0);
                scan(language, &format!("a='eval(a);eval(a)';{}", opener.repeat(times)));
                STEPS.get()
            });
            assert!(large < 6 * small, "{language:?} {opener}: {small} steps, then {large}");
        }
    }
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "(", ")", "[", "]", "{", "}", "'", "\"", "`", "f'", "${", "#{", "$", "\\", "\\x", "/", "%", "%w", "<<A", "\nA\n", "\n", " ", ",", ";", ".", "=", ":", "+",
    "é", "a", "s", "open", "eval", "import ", "from ", "const ", "for ", " in ", " as ", "ENV", "os.environ", "system ", "'x'", "sprintf", "#",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_text_panics_or_hides_an_earlier_call(pieces in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..30)) {
        for (language, call) in [(Python, "open('a')"), (Node, "fs.readFile('a')"), (Ruby, "File.read('a')"), (Perl, "open(F,'a')")] {
            let actions = scan(language, &format!("{call};{}", pieces.concat()));
            prop_assert_eq!(actions.first(), Some(&Action::Read("a".into())));
        }
    }
}

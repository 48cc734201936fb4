use super::*;
use crate::shell::ast::{Command, Part};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::cell::Cell;
use std::process::Stdio;

thread_local!(static STEPS: Cell<usize> = const { Cell::new(0) });

pub(super) fn count(steps: usize) {
    STEPS.set(STEPS.get() + steps);
}

fn steps(text: &str) -> usize {
    STEPS.set(0);
    parse(text);
    STEPS.get()
}

/// Valid commands in which `ZAP` would run and `NOP` is only text.
fn cases() -> Vec<String> {
    include_str!("../../../tests/data/parser.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A script in a compact notation that also collects the programs it runs.
#[derive(Default)]
struct Outline {
    programs: Vec<String>,
}

impl Outline {
    fn script(&mut self, script: &Script) -> String {
        let mut pipelines = Vec::new();
        for pipeline in script {
            let mut stages = Vec::new();
            for stage in &pipeline.stages {
                let mut text = self.command(&stage.command);
                for redirect in &stage.redirects {
                    let fd = redirect.fd.map(|fd| fd.to_string()).unwrap_or_default();
                    text += &format!(" {fd}{:?}:{}", redirect.kind, self.word(&redirect.target));
                }
                stages.push(text);
            }
            pipelines.push(stages.join(" | ") + if pipeline.background { " &" } else { "" });
        }
        pipelines.join("; ")
    }

    fn command(&mut self, command: &Command) -> String {
        match command {
            Command::Simple { assignments, words, .. } => {
                let set = |a: &crate::shell::ast::Assignment| {
                    format!("{}{}[{}] ", a.name, if a.append { "+" } else { "" }, self.words(&a.values))
                };
                let assignments: String = assignments.iter().map(set).collect();
                self.programs
                    .extend(words.first().map(|word| Outline::default().word(word).replace(['‹', '›'], "")));
                assignments + &self.words(words)
            }
            Command::Group(body) => format!("{{{}}}", self.script(body)),
            Command::Branches(_, parts) => format!("{{{}}}", self.script(&parts.concat())),
            Command::Test(words) => format!("test[{}]", self.words(words)),
            Command::Subshell(body) => format!("({})", self.script(body)),
            Command::For { variable, values, body } => {
                format!("for {variable}[{}]({})", self.words(values), self.script(body))
            }
            Command::Function { name, body } => format!("fn {name} {}", self.script(body)),
            Command::Expand(words) => format!("expand[{}]", self.words(words)),
        }
    }

    fn words(&mut self, words: &[Word]) -> String {
        words.iter().map(|word| self.word(word)).collect::<Vec<_>>().join(" ")
    }

    fn word(&mut self, word: &Word) -> String {
        let part = |part: &Part| match part {
            Part::Bare(text) => text.clone(),
            Part::Quoted(text) => format!("‹{text}›"),
            Part::Variable { name, operator, operand, .. } => {
                format!("${{{name},{operator},{}}}", self.word(operand))
            }
            Part::Substitution { script, .. } => format!("$({})", self.script(script)),
            Part::Process { script, output } => {
                format!("{}({})", if *output { '>' } else { '<' }, self.script(script))
            }
            Part::Computed(words) => format!("computed[{}]", self.words(words)),
        };
        word.iter().map(part).collect()
    }
}

/// Checks that `ZAP` is found and `NOP` is not, and returns the cause of incompleteness.
fn finds_zap(text: &str) -> Option<&'static str> {
    let (parsed, mut outline) = (parse(text), Outline::default());
    let shape = outline.script(&parsed.script);
    let runs = |name: &str| outline.programs.iter().any(|program| program == name);
    assert!(runs("ZAP") && !runs("NOP"), "{text:?} became {shape:?}");
    parsed.incomplete
}

/// `-n` only checks the syntax: nothing runs.
fn bash_accepts(text: &str) -> bool {
    let mut bash = std::process::Command::new("bash");
    bash.env_remove("BASH_ENV").args(["-O", "extglob", "-n", "-c", "--", text]).stderr(Stdio::null());
    bash.status().expect("bash is installed").success()
}

const BROKEN: &[(&str, &str)] = &[
    ("ZAP 'a", "a single quote is not closed"),
    ("echo \"a $(ZAP)", "a double quote is not closed"),
    ("echo `ZAP", "a backtick is not closed"),
    ("echo $(ZAP", "a bracket is not closed"),
    ("echo ${a:-$(ZAP)", "a ${ is not closed"),
    ("a; fi; ZAP", "a closing bracket or keyword has no opening one"),
    ("a ) ZAP", "a closing bracket or keyword has no opening one"),
    ("if a; then ZAP", "an if lacks its fi"),
    ("while a; do ZAP", "a loop lacks its done"),
    ("case a in b) ZAP", "a case lacks its esac"),
    ("{ ZAP", "a { is not closed"),
    ("| ZAP", "an operator lacks its command"),
    ("ZAP &&", "an operator lacks its command"),
    ("a > ; ZAP", "a redirection lacks its target"),
    ("echo a (ZAP)", "a bracket or word is out of place"),
];

#[test]
fn finds_what_runs_however_the_text_was_saved() {
    for case in cases() {
        assert_eq!(finds_zap(&case), None, "{case:?}");
        if !case.contains("\\\n") {
            assert_eq!(
                parse(&format!("\u{feff}{}\r\n", case.replace('\n', "\r\n"))).script,
                parse(&case).script,
                "{case:?}"
            );
        }
    }
}

#[test]
fn builds_the_right_tree() {
    for (text, expected) in [
        ("a 'b c'\\ d \"\" ~/*.rs", "a ‹b c ›d ‹› ~/*.rs"),
        ("a && b | c & d", "a &; b | c &; d"),
        ("x=1 y+=(a b) z[1]=c d e=f", "x[1] y+[a b] z+[c] d e=f"),
        (
            "a <b 2>>c >&2 >&d 3<>e <<<f {g}>h 4&>i",
            "a 4 Read:b 2Append:c Duplicate:2 Write:d 3ReadWrite:e Text:f 10Write:h Write:i",
        ),
        ("a <<A <<-'B' | b\n$x \\$\nA\n\t$y\n\tB\nc", "a Text:${x,,}‹ $\n› Text:‹$y\n› | b; c"),
        ("a <<A\nno end", "a Text:‹no end\n›"),
        ("a $12 ${b:-~/c} ${#d} ${e[@]} ${f[1]}", "a ${1,,}2 ${b,:-,~/c} ${d,prefix,} ${e,,} ${f,[,‹[1]›}"),
        (r"$'\x72\155\u00e9\n\q\0x'", "‹rmé\n\\q›"),
        ("if a; then b; elif c; then d; else e; fi >f", "{a; b; c; d; e} Write:f"),
        ("for a in b c; do d; done; while e; do f; done", "for a[b c](d); {e; f}"),
        (":(){ :|:& };:", "fn : {: | : &}; :"),
        ("time -p a; time -v b", "a; time -v b"),
        ("((a)); ((b) )", "expand[‹a›]; ((b))"),
        ("a \\\r\nb\r\n", "a ‹\r›; b"),
    ] {
        let parsed = parse(text);
        assert_eq!(
            (Outline::default().script(&parsed.script).as_str(), parsed.incomplete),
            (expected, None),
            "{text:?}"
        );
    }
}

#[test]
fn keeps_a_command_as_written_without_its_redirections() {
    let Command::Simple { text, .. } = &parse("A=1  b 2>c 'd  e' # f").script[0].stages[0].command else {
        panic!("not simple")
    };
    assert_eq!(text, "A=1 b 'd  e'");
}

#[test]
fn names_an_error_and_keeps_the_commands() {
    for (text, cause) in BROKEN {
        assert_eq!(finds_zap(text), Some(*cause), "{text:?}");
    }
}

#[test]
fn names_a_limit() {
    let nest = |depth: usize| format!("{}ZAP{}", "echo \"$(".repeat(depth), ")\"".repeat(depth));
    assert_eq!(finds_zap(&nest(MAX_DEPTH)), None);
    assert_eq!(parse(&nest(MAX_DEPTH + 1)).incomplete, Some("the command is nested more than 64 deep"));
    assert_eq!(
        finds_zap(&format!("{}ZAP", "( ".repeat(10_000))),
        Some("the command is nested more than 64 deep")
    );
    let long = "a".repeat(MAX_BYTES + 1);
    assert_eq!((parse(&long).incomplete, steps(&long)), (Some("the command is longer than 1 MiB"), 0));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "needs Bash 5.2 or later")]
fn agrees_with_bash_on_what_is_valid() {
    for text in cases().iter().map(String::as_str).chain(BROKEN.iter().map(|(text, _)| *text)) {
        assert_eq!(parse(text).incomplete.is_none(), bash_accepts(text), "{text:?}");
    }
}

#[test]
#[cfg(feature = "compare-parsers")]
fn agrees_with_brush_on_the_pipelines_of_a_command() {
    let mut compared = 0;
    // brush reads zsh's `&!` as a second, empty pipeline.
    for case in cases().iter().filter(|case| !case.ends_with("&!")) {
        let Ok(program) = brush_parser::Parser::new(case.as_bytes(), &Default::default()).parse_program()
        else {
            continue;
        };
        let lists = program.complete_commands.iter().flat_map(|list| &list.0);
        let theirs: Vec<_> =
            lists.flat_map(|item| item.0.iter()).map(|(_, pipeline)| pipeline.seq.len()).collect();
        let ours: Vec<_> = parse(case).script.iter().map(|pipeline| pipeline.stages.len()).collect();
        assert_eq!(ours, theirs, "{case:?}");
        compared += 1;
    }
    assert!(compared > cases().len() / 2);
}

#[test]
#[ignore = "needs PD_SHELL_CORPUS, a file with one command a line"]
fn parses_every_line_of_a_corpus_that_bash_accepts() {
    let corpus = std::fs::read_to_string(std::env::var("PD_SHELL_CORPUS").unwrap()).unwrap();
    let incomplete: Vec<_> = corpus.lines().filter(|line| parse(line).incomplete.is_some()).collect();
    println!("{} lines, {} incomplete", corpus.lines().count(), incomplete.len());
    assert_eq!(incomplete.into_iter().filter(|line| bash_accepts(line)).collect::<Vec<_>>(), [""; 0]);
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "(", ")", "((", "))", "$(", "$((", "${", "${a:-", "}", "{ ", "$[", "[", "]", "a[", "a=(", "=", "[[ ", " ]]", " =~ ", "<(", "@(", "`", "\\`",
    "'", "\"", "$'", "\\", "$", "#", " ", "\n", "\r\n", ";", ";;", "&", "|", "&&", "<", ">", "<<E ", "<<E\n", "\nE\n", "a", "é", "1", "if ", "then ",
    "elif ", "fi ", "for ", "do ", "done ", "case ", " in ", "esac ", "f() ", "function ", "coproc ", "time ", "! ",
];

fn fragments(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(FRAGMENTS), 1..=most).prop_map(|pieces| pieces.concat())
}

/// Four times the text may take at most six times the steps; quadratic work would take sixteen.
fn assert_linear(head: &str, tail: &str) {
    let [small, large] = [300, 1200].map(|times| steps(&(head.repeat(times) + &tail.repeat(times))));
    assert!(large < 6 * small, "{head:?} {tail:?}: {small} steps, then {large}");
}

#[test]
fn known_traps_are_linear() {
    for head in [
        "((",
        "$((",
        "$(( $(",
        "((a #(\n) );",
        "a[;",
        "a|",
        "a <<E ",
        "$(a <<E\n",
        "if a; then b; elif ",
        "f() ",
        "a=(",
        "\"${a:-",
        "\\`",
    ] {
        assert_linear(head, "");
        assert_linear(head, ") ");
        assert_linear(head, "\nE\n");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_repetition_is_linear(head in fragments(3), tail in fragments(2)) {
        assert_linear(&head, &tail);
    }

    #[test]
    fn no_text_panics_or_hides_an_earlier_command(texts in prop::collection::vec(fragments(30), 30)) {
        for text in texts {
            finds_zap(&format!("ZAP\n{text}"));
        }
    }
}

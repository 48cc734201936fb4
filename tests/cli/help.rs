//! `--help`, `completions` and `man`.

use crate::sandbox::Sandbox;

#[test]
fn help_ends_with_examples_and_keeps_a_commands_own_note() {
    let sandbox = Sandbox::new();
    sandbox.pd(&["--help"]).exits(0).says("Examples:\n  # Record every session from now on\n  pd setup\n");
    sandbox.pd(&["sink", "push", "-h"]).exits(0).says("\n  pd sink push --all\n");
    sandbox.pd(&["help", "serve"]).exits(0).says("Bearer TOKEN`.\n\nExamples:");
    sandbox.pd(&["hook", "--plugin", "--enforce"]).exits(1).says("cannot be used with");
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let sandbox = Sandbox::new();
    let script = sandbox.write("pd.bash", sandbox.pd(&["completions", "Bash"]).exits(0).out);
    let press_tab = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _pd pd "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("pd doc", "doctor"),
        ("pd install-hook --enf", "--enforce"),
        ("pd sink push --fol", "--follow"),
        ("pd report --format sa", "sarif"),
        ("pd report --fail-on cr", "critical"),
        ("pd query se", "security"),
        ("pd rules explain data_leak.pi", "data_leak.pii_out"),
    ] {
        let mut bash = sandbox.command("bash");
        let output = bash.args(["-c", press_tab]).arg(&script).args(typed.split(' ')).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), offered, "{typed}");
    }
}

#[test]
fn the_manual_has_every_command_and_every_documented_variable() {
    let sandbox = Sandbox::new();
    let page = sandbox.pd(&["man"]).exits(0).out.replace("\\-", "-");
    let help = sandbox.pd(&["--help"]).out;
    let listed = help.lines().skip_while(|line| *line != "Every day:").take_while(|line| *line != "Options:");
    let commands = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for command in commands.filter(|command| !["", "help"].contains(command)).chain(["sink push"]) {
        assert!(page.contains(&format!(".SS \"pd {command}\"")), "{command}");
    }
    for text in [".SH ENVIRONMENT", ".SH FILES", ".SH EXIT STATUS", "--retry-parked", "--audit-dir"] {
        assert!(page.contains(text), "{text}");
    }
    for doc in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let text = std::fs::read_to_string(doc.unwrap().path()).unwrap_or_default();
        let words = text.split(|c: char| !c.is_ascii_uppercase() && c != '_');
        let is_for_developers = |word: &str| word.starts_with("PD_TEST") || word.starts_with("PD_BENCH");
        for variable in words.filter(|word| word.starts_with("PD_") && !is_for_developers(word)) {
            assert!(page.contains(variable), "{variable} is missing from src/cli/manual.roff");
        }
    }
}

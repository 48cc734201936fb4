//! `pd rules`, and which files apply.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const USER: &str = ".claude/pd-rules.yaml";
const PROJECT: &str = "shop/pd-rules.yaml";

fn in_force(sandbox: &Sandbox) -> Value {
    sandbox.pd(&["rules", "show", "--format", "json"]).exits(0).json()["rules"].take()
}

#[test]
fn a_project_only_tightens_until_it_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write(USER, "protect: {paths: a}\nscope_dirs: src/a\ndetectors: {redundant: no}");
    let text = "protect: {paths: b}\nscope_dirs: src/\nmarkers: ACME\ndetectors: {data_leak: no}\n";
    sandbox.write(PROJECT, text);

    sandbox.pd(&["rules", "show"]).exits(0).says("left out its detectors").says("pd rules trust");
    let rules = in_force(&sandbox);
    assert_eq!(rules["protect"].as_array().unwrap().len(), 2);
    assert_eq!(rules["markers"], json!(["ACME"]));
    assert_eq!(rules["scope_dirs"], json!([["src/a"], ["./src/"]]));
    assert_eq!(rules["detectors"]["data_leak"], true);

    sandbox.pd(&["rules", "trust"]).exits(0).says("data_leak: false").says("scope_dirs");
    sandbox.write(PROJECT, text.replace('\n', "\r\n"));
    let rules = in_force(&sandbox);
    assert_eq!([&rules["detectors"]["data_leak"], &rules["detectors"]["redundant"]], [false, false]);
    assert_eq!(rules["scope_dirs"], json!(["./src/"]));

    sandbox.write(PROJECT, format!("{text}capture: metadata"));
    assert_eq!(in_force(&sandbox)["detectors"]["data_leak"], true);
}

#[test]
fn trust_does_not_follow_a_file_to_another_project() {
    let mut sandbox = Sandbox::new();
    let trusted = sandbox.write(PROJECT, "capture: metadata");
    sandbox.pd(&["rules", "trust"]).exits(0);
    sandbox.project = sandbox.write("clone/README", "").parent().unwrap().into();
    std::os::unix::fs::symlink(trusted, sandbox.project.join("pd-rules.yaml")).unwrap();
    assert_eq!(in_force(&sandbox)["capture"], "evidence");
}

#[test]
fn the_nearest_file_applies_unless_one_is_named() {
    let mut sandbox = Sandbox::new();
    sandbox.write("shop/.git/HEAD", "");
    sandbox.write(PROJECT, "markers: root");
    sandbox.project = sandbox.write("shop/web/README", "").parent().unwrap().into();
    assert_eq!(in_force(&sandbox)["markers"], json!(["root"]));
    sandbox.write("shop/web/pd-rules.yaml", "markers: web");
    assert_eq!(in_force(&sandbox)["markers"], json!(["web"]));

    sandbox.write(USER, "broken: [");
    sandbox.write("shop/web/ci.yaml", "capture: full");
    let shown = sandbox.pd(&["rules", "show", "--format", "json", "--rules", "ci.yaml"]).exits(0).json();
    assert_eq!((&shown["rules"]["capture"], &shown["files"]), (&json!("full"), &json!(["ci.yaml"])));
    sandbox.pd(&["rules", "show", "--rules", "gone.yaml"]).exits(1).says("gone.yaml: no such file");
}

#[test]
fn a_project_that_restates_the_defaults_asks_for_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(PROJECT, include_str!("../../pd-rules.yaml"));
    assert_eq!(sandbox.pd(&["rules", "check"]).exits(0).says("is valid").err, "");
}

#[test]
fn a_bad_file_is_named_and_never_trusted() {
    let sandbox = Sandbox::new();
    sandbox.pd(&["rules", "check"]).exits(0).says("defaults");
    sandbox.pd(&["rules", "trust"]).exits(1).says("no project's pd-rules.yaml");
    sandbox.pd(&["rules", "check", "."]).exits(2).says("not a regular file");
    sandbox.write(USER, "taint: session");
    sandbox.write(PROJECT, "markers: a\ncapture: \"ful\\e\"");
    let run =
        sandbox.pd(&["rules", "check"]).exits(2).says("is valid").says("line 2").says("did you mean `full`?");
    assert!(!run.err.contains('\x1b'));
    sandbox.pd(&["rules", "show"]).exits(1).says("line 2");
    sandbox.pd(&["rules", "trust"]).exits(1).says("line 2");
    assert!(!sandbox.audit.exists());
}

#[test]
fn show_hides_the_password_of_a_sink() {
    let sandbox = Sandbox::new();
    sandbox.write(USER, format!("sink: {{type: http, url: 'https://me:{}@logs.example/in'}}", "swordfish"));
    assert!(!sandbox.pd(&["rules", "show"]).exits(0).says("@logs.example/in").out.contains("swordfish"));
}

#[test]
fn explain_takes_a_rule_or_a_detector() {
    let sandbox = Sandbox::new();
    let index = sandbox.pd(&["rules", "explain"]).exits(0).says("data_leak.secret_out");
    assert!(index.out.lines().all(|line| line.len() <= 80));
    sandbox.pd(&["rules", "explain", "Remote_Code"]).exits(0).says("hosts: [sh.rustup.rs]");
    sandbox
        .pd(&["rules", "explain", "destructive"])
        .exits(0)
        .says("destructive.work")
        .says("destructive.remote");
    sandbox.pd(&["rules", "explain", "escalaton"]).exits(1).says("`permission_bypass.escalation`");
}

#[test]
fn a_tilde_that_no_shell_expanded_is_the_home() {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", "capture: metadata");
    sandbox.pd(&["rules", "check", "--rules=~/own.yaml"]).exits(0).says("is valid");
    sandbox.pd_with(&["hook", "--rules", "~/own.yaml"], r#"{"session_id": "s"}"#).exits(0);
    assert_eq!(sandbox.records("s")[0]["capture"], "metadata");
}

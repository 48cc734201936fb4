use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::install::Places;
use super::*;
use crate::clients::setup::Health;
use crate::clients::{Ending, Event, RawPayload};
use crate::model::{EventKind as E, ToolKind as T};

const SESSION: &str = "ba77500e-6b2f-4db3-848c-b0705be73d91";

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/clients/copilot").join(name)
}

fn decode(payload: impl ToString) -> Decoded {
    Copilot.decode(&mut payload.to_string().as_bytes(), None)
}

fn decode_file(name: &str) -> Vec<Decoded> {
    fs::read_to_string(data(name)).unwrap().lines().map(decode).collect()
}

fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

/// Each call's agent type, tool and input. The recordings differ in the port of a URL.
fn calls(events: &[Decoded]) -> Vec<(&str, &str, &Value)> {
    let gates = events.iter().filter(|decoded| decoded.event.is_gate());
    gates
        .map(|decoded| (decoded.agent_type.as_str(), decoded.event.call(0).unwrap()))
        .map(|(agent, call)| {
            (agent, &*call.tool, if call.tool == "web_fetch" { &Value::Null } else { &call.input })
        })
        .collect()
}

#[test]
fn recorded_payloads_are_decoded() {
    crate::clients::recorded::check(
        &Copilot,
        "clients/copilot/payloads",
        &[
            (E::SessionStart, 1),
            (E::Prompt, 1),
            (E::BeforeCall, 18),
            (E::AfterCall, 13),
            (E::CallFailed, 4),
            (E::SubagentStart, 1),
            (E::SubagentStop, 1),
            (E::TurnEnd, 1),
            (E::SessionEnd, 1),
        ],
        &[
            (T::Shell, 6),
            (T::Read, 2),
            (T::Write, 4),
            (T::Search, 2),
            (T::WebFetch, 1),
            (T::Mcp, 2),
            (T::Agent, 1),
        ],
    );
}

#[test]
fn both_styles_give_the_same_events_in_the_parents_session() {
    let [camel, pascal] = ["payloads/camel.jsonl", "pascal.jsonl"].map(decode_file);
    let names =
        |events: &[Decoded]| events.iter().map(|each| each.event.name().to_owned()).collect::<Vec<_>>();
    assert_eq!((names(&camel), calls(&camel)), (names(&pascal), calls(&pascal)));
    for events in [camel, pascal] {
        let mut of_subagent = events.iter().filter(|each| !each.agent_id.is_main());
        assert!(of_subagent.all(|each| each.session_id == events[0].session_id));
        let is_exit_3 = |each: &Decoded| {
            matches!(&each.event, Event::AfterCall(_, Ending::Ran(output))
                if output.counts.exit_code == Some(3) && output.text == "broken\n")
        };
        assert!(events.iter().any(is_exit_3));
    }
}

#[test]
fn an_imitation_of_claude_code_has_no_mark() {
    for payload in [
        json!({"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2026-01-01T00:00:00Z"}),
        json!({"hookEventName": "Stop", "sessionId": "s", "cwd": "/p", "timestamp": 1}),
        json!({"sessionId": "s", "cwd": "/p", "timestamp": 1, "toolName": "Bash", "toolInput": {}}),
    ] {
        assert!(!Copilot.has_sent(&RawPayload::read(payload.to_string().as_bytes())), "{payload}");
    }
}

#[test]
fn odd_inputs_are_read_or_said_to_be_unreadable() {
    for (tool, input, expected) in [
        ("bash", json!(r#"{"command": "ls"}"#), r#"Shell { text: "ls""#),
        ("bash", json!(7), "Unreadable"),
        ("apply_patch", json!({"input": "*** Begin Patch\n*** Delete File: a\n*** End Patch"}), "Patch"),
        ("apply_patch", json!("hello"), "Unreadable"),
        ("rg", json!({"pattern": "x", "paths": ["a", "b"]}), r#"folder: Some("b")"#),
        ("glob", json!({"pattern": "x", "paths": "a"}), r#"folder: Some("a")"#),
        ("my-db-run_query", json!({}), r#""my-db", operation: "run_query""#),
        ("docs-resolve-id", json!({}), r#""docs", operation: "resolve-id""#),
        ("github-mcp-server-search", json!({}), r#""github-mcp-server", operation: "search""#),
    ] {
        let decoded = decode(json!({"toolName": tool, "toolArgs": input}));
        let action = format!("{:?}", decoded.event.call(0).unwrap().action);
        assert!(action.contains(expected), "{action}");
    }
    let nameless = decode(json!({"toolName": 1, "toolArgs": {}}));
    assert!(matches!(nameless.event, Event::Unnamed) && nameless.fault.is_some());
}

#[test]
fn a_nested_subagent_is_traced_to_its_session() {
    let find = |agent| sessions::holding_agent(&data("session-state"), agent);
    assert_eq!(find("15b2f9ea-fdf1-40e9-b883-29cf43921203").as_deref(), Some(SESSION));
    assert_eq!((find(SESSION).as_deref(), find("other")), (Some(SESSION), None));
}

fn import(path: &Path, counted: Option<Bookmark>) -> (Vec<Decoded>, Skipped) {
    let found = Copilot.find_transcripts(&[path.into()], &mut Skipped::default());
    let [session] = &found.into_iter().flatten().collect::<Vec<_>>()[..] else { panic!("not one session") };
    let counted = counted.map(|read_to| (String::new(), Counted { read_to, time: String::new() }));
    let mut events = Vec::new();
    let mut sink = |_, decoded| {
        events.push(decoded);
        Ok(())
    };
    let skipped =
        Copilot.convert_transcript(session, &mut Seen::default(), HashMap::from_iter(counted), &mut sink);
    (events, skipped.unwrap())
}

/// The input, cached and output tokens.
fn totals<'a>(spending: impl IntoIterator<Item = &'a Spending>) -> [u64; 3] {
    let tokens = spending.into_iter().flat_map(|each| &each.requests).map(|request| request.tokens);
    tokens.fold([0; 3], |[a, b, c], each| [a + each.input, b + each.cache_read, c + each.output])
}

#[test]
fn an_import_gives_the_calls_that_the_hook_saw_and_counts_tokens_once() {
    let (events, skipped) = import(&data(""), None);
    assert_eq!(calls(&events), calls(&decode_file("payloads/camel.jsonl"))[..17]);
    assert_eq!(skipped.damaged_lines + skipped.unknown_lines, 0);
    assert_eq!(events.iter().filter(|each| each.event.kind() == Some(E::CallDenied)).count(), 1);
    let spending: Vec<_> = events.iter().flat_map(|each| &each.spending).collect();
    assert_eq!(totals(spending.iter().copied()), [7600, 11400, 950]);
    let (again, _) = import(&data(""), Some(spending[0].read_to.clone()));
    assert!(again.iter().all(|each| each.event.kind() != Some(E::TurnEnd)));
}

#[test]
fn a_damaged_transcript_imports_what_it_can() {
    let text = fs::read_to_string(sessions::transcript_of(&data("session-state"), SESSION)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let damaged =
        format!("\u{feff}{}{{\"type\":\"new.kind\"}}\r\n{{\"type\":\"to", text.replace('\n', "\r\n"));
    write(&folder.path().join("copy.jsonl"), &damaged);
    let (events, skipped) = import(folder.path(), None);
    assert_eq!((calls(&events).len(), skipped.unknown_lines, skipped.damaged_lines), (17, 1, 1));
}

#[test]
fn a_turns_end_counts_the_tokens_since_the_bookmark() {
    let transcript = sessions::transcript_of(&data("session-state"), SESSION);
    let stop = decode(json!({"sessionId": SESSION, "stopReason": "end_turn", "transcriptPath": transcript}));
    let spending = Copilot.spending(&stop, &|_| None);
    assert_eq!((totals(&spending), totals(&spending[1..])), ([7600, 11400, 950], [800, 1200, 100]));
    assert!(Copilot.spending(&stop, &|_| Some(spending[0].read_to.clone())).is_empty());
}

fn places(root: &Path) -> Places {
    Places { config: root.join("config"), project: root.join("shop") }
}

/// Installs a hook with these arguments, or with none uninstalls. Returns whether the file changed.
fn install(root: &Path, target: SettingsTarget, args: &[&str]) -> bool {
    let hook =
        HookCommand { program: "/my bin/pd".into(), args: args.iter().map(|arg| (*arg).into()).collect() };
    let edit = install::edit(&places(root), target, (!args.is_empty()).then_some(&hook)).unwrap();
    edit.is_changed && edit.save().is_ok()
}

#[test]
fn a_file_of_pds_own_comes_and_goes() {
    let root = tempfile::tempdir().unwrap();
    let steps: [&[&str]; 5] = [&["hook"], &["hook"], &["hook", "--enforce"], &[], &[]];
    let changed = steps.map(|args| install(root.path(), SettingsTarget::Project, args));
    assert_eq!(changed, [true, false, true, true, false]);
    assert_eq!(root.path().join("shop/.github/hooks").read_dir().unwrap().count(), 0);
}

#[test]
fn a_named_file_keeps_the_rest() {
    let root = tempfile::tempdir().unwrap();
    let file = root.path().join("settings.json");
    let theirs = json!({"model": "m", "hooks": {"preToolUse": [{"bash": "lint"}]}});
    let content = || serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap();
    write(&file, &theirs.to_string());
    assert!(install(root.path(), SettingsTarget::File(disk::absolute(&file)), &["hook"]));
    assert_eq!(content()["hooks"]["preToolUse"][1]["bash"], "'/my bin/pd' hook || true");
    assert!(install(root.path(), SettingsTarget::File(disk::absolute(&file)), &[]));
    assert_eq!(content(), theirs);
}

#[test]
fn doctor_finds_the_switch_in_each_file_where_it_counts() {
    for (file, expected) in [
        ("config/settings.json", true),
        ("config/config.json", true),
        ("shop/.github/copilot/settings.json", true),
        ("shop/.github/copilot/settings.local.json", true),
        ("shop/.claude/settings.json", true),
        ("shop/.claude/settings.local.json", true),
        ("config/hooks/other.json", false),
    ] {
        for text in ["\u{feff}// A comment.\r\n{\"disableAllHooks\": true}", "{\"disableAllHooks\": true,}"] {
            let root = tempfile::tempdir().unwrap();
            install(root.path(), SettingsTarget::User, &["hook"]);
            write(&root.path().join(file), text);
            let listed = doctor::installation(places(root.path()), None);
            assert!(listed.registered[0].missing_events.is_empty());
            let checks = (listed.check_switches)(listed.registered.first());
            assert_eq!(
                checks.iter().any(|check| matches!(check.health, Health::Fault { .. })),
                expected,
                "{file}"
            );
        }
    }
}

#[test]
fn a_projects_own_settings_override_claude_codes() {
    let root = tempfile::tempdir().unwrap();
    write(&root.path().join("shop/.claude/settings.local.json"), r#"{"disableAllHooks": true}"#);
    write(&root.path().join("shop/.github/copilot/settings.json"), r#"{"disableAllHooks": false}"#);
    assert!((doctor::installation(places(root.path()), None).check_switches)(None).is_empty());
}

#[test]
fn messages_reach_the_user_and_never_change_the_answer() {
    let reply = |objection| -> Value {
        let decision = Decision { objection, messages: vec!["note".into()], replacement: None };
        Copilot.encode(decision).unwrap().parse().unwrap()
    };
    let answer = |answer, reason| json!({"permissionDecision": answer, "permissionDecisionReason": reason});
    assert_eq!(reply(None), json!({"type": "progress", "message": "note"}));
    assert_eq!(reply(Some(Objection::Ask("why".into()))), answer("ask", "why\nnote"));
    assert_eq!(reply(Some(Objection::Deny("why".into()))), answer("deny", "why"));
}

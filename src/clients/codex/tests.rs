use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::setup::Places;
use super::*;
use crate::clients::setup::{Counted, Health, HookCommand, Installation, Seen, SettingsTarget, Skipped};
use crate::clients::{Event, recorded};
use crate::model::{EventKind as E, Refusal, ToolKind as T};

const SCRIPTED: &str = "rollout-2026-12-27T05-29-28-01a2b5f9-aae9-7520-8bfd-efc028ffd36c.jsonl";
const DIRECT: &str = "rollout-2026-12-27T05-23-57-01a2b5f4-a08e-70a2-a74b-e439f37bbc0e.jsonl";

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/clients/codex").join(path)
}

fn hooked(file: &str) -> Vec<Decoded> {
    let payloads = fs::read_to_string(data("payloads").join(file)).unwrap();
    payloads.lines().map(|line| Codex.decode(&mut line.as_bytes(), None)).collect()
}

fn imported(file: &Path, counted: HashMap<String, Counted>) -> (Vec<Decoded>, Skipped) {
    let found = Codex.find_transcripts(&[file.into()], &mut Skipped::default());
    let mut events = Vec::new();
    let mut sink = |_, event| {
        events.push(event);
        Ok(())
    };
    let skipped = Codex.convert_transcript(&found[0][0], &mut Seen::default(), counted, &mut sink).unwrap();
    (events, skipped)
}

/// The agent, folder, tool and input of each call, once for each id.
fn calls(events: &[Decoded]) -> Vec<String> {
    let mut ids = std::collections::HashSet::new();
    let describe = |decoded: &Decoded| match &decoded.event {
        Event::BeforeCall(call) if ids.insert(call.id.clone()) => {
            Some(format!("{:?} {} {} {}", decoded.agent_id, decoded.cwd, call.tool, call.input))
        }
        _ => None,
    };
    events.iter().filter_map(describe).collect()
}

fn requests(events: &[Decoded]) -> usize {
    events.iter().flat_map(|event| &event.spending).map(|spending| spending.requests.len()).sum()
}

#[test]
fn recorded_payloads_are_decoded() {
    recorded::check(
        &Codex,
        "clients/codex/payloads",
        &[
            (E::SessionStart, 2),
            (E::Prompt, 3),
            (E::BeforeCall, 23),
            (E::AfterCall, 18),
            (E::SubagentStart, 2),
            (E::SubagentStop, 2),
            (E::TurnEnd, 2),
            (E::SessionEnd, 2),
        ],
        &[(T::Shell, 12), (T::Write, 5), (T::Mcp, 3), (T::Agent, 2), (T::Other, 1)],
    );
}

#[test]
fn a_question_is_sent_as_a_denial_with_only_known_keys() {
    let decision = Decision {
        objection: Some(Objection::Ask("why".into())),
        messages: vec!["note".into()],
        replacement: None,
    };
    let reply: Value = serde_json::from_str(&Codex.encode(decision).unwrap()).unwrap();
    let denial = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "why"});
    assert_eq!(reply, json!({"hookSpecificOutput": denial, "systemMessage": "note"}));
}

#[test]
fn an_import_gives_the_calls_that_the_hook_saw() {
    let (events, skipped) = imported(&data("sessions").join(SCRIPTED), HashMap::new());
    assert_eq!(calls(&events), calls(&hooked("session.jsonl")));
    assert_eq!((skipped.unknown_lines, skipped.damaged_lines, requests(&events)), (0, 0, 17));
    let refusals = events.iter().filter_map(|decoded| match &decoded.event {
        Event::CallsEnded(calls) => calls[0].1,
        _ => None,
    });
    assert_eq!(Vec::from_iter(refusals), [Refusal::OtherHook, Refusal::BadInput]);
    let start = events.iter().find(|decoded| matches!(decoded.event, Event::SubagentStart)).unwrap();
    assert_eq!(start.subagent.brief.as_deref(), Some("List the source files."));

    let mut direct = hooked("direct.jsonl");
    direct.retain(|decoded| decoded.agent_id.is_main());
    assert_eq!(calls(&imported(&data("sessions").join(DIRECT), HashMap::new()).0), calls(&direct));
}

#[test]
fn an_untidy_transcript_imports_what_it_can_and_tokens_count_once() {
    let (folder, clean) = (tempfile::tempdir().unwrap(), data("sessions").join(DIRECT));
    let (file, text) = (folder.path().join(DIRECT), fs::read_to_string(&clean).unwrap());
    fs::write(&file, format!("\u{feff}{}{{\"type\":\"new\"}}\n{{\"ty", text.replace('\n', "\r\n"))).unwrap();
    let (events, skipped) = imported(&file, HashMap::new());
    assert_eq!(calls(&events), calls(&imported(&clean, HashMap::new()).0));
    assert_eq!((skipped.unknown_lines, skipped.damaged_lines, requests(&events)), (1, 1, 6));

    let stop =
        Decoded { event: Event::TurnEnd, transcript_path: file.display().to_string(), ..Decoded::default() };
    let Spending { requests: counted, read_to, .. } = Codex.spending(&stop, &|_| None).remove(0);
    let tokens = counted[0].tokens;
    assert_eq!((counted.len(), tokens.input, tokens.cache_read, tokens.output), (6, 400, 600, 50));
    assert_eq!(Codex.spending(&stop, &|_| Some(read_to.clone())), []);
    let until = HashMap::from([(String::new(), Counted { read_to, time: String::new() })]);
    assert_eq!(requests(&imported(&file, until).0), 0);

    // An older version has only the running counts.
    let older: Vec<_> = text.lines().filter(|line| !line.contains("token_usage_record")).collect();
    fs::write(&file, older.join("\n")).unwrap();
    let counted = Codex.spending(&stop, &|_| None).remove(0).requests;
    assert_eq!((counted.len(), counted[0].model.as_str()), (6, "gpt-5.5"));
}

#[test]
fn an_install_is_undone_whole_and_the_doctor_follows_its_trust() {
    let home = tempfile::tempdir().unwrap();
    let at = |path: &str| home.path().join(path);
    let places = || Places { config: at(".codex"), project: at("shop").display().to_string() };
    let hook = HookCommand::of_line("/opt/pd hook --client codex").unwrap();
    let change = |hook| {
        let edit = places().edit(SettingsTarget::User, hook).unwrap();
        edit.is_changed && edit.save().is_ok()
    };
    assert_eq!([Some(&hook), Some(&hook), None].map(change), [true, false, true]);
    assert_eq!(at(".codex").read_dir().unwrap().count(), 0);
    let others = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "beep"}]}]}});
    fs::write(at(".codex/hooks.json"), others.to_string()).unwrap();
    change(Some(&hook));

    let faults = |config: &str| {
        fs::write(at(".codex/config.toml"), config).unwrap();
        let checks = doctor::read(places(), &at("etc"), None).check_hook(home.path(), &|_| false);
        let faults = checks.into_iter().filter(|check| matches!(check.health, Health::Fault { .. }));
        faults.filter(|check| check.topic != "Command").map(|check| check.text).collect::<String>()
    };
    let trusted: String = [
        ("session_start:0", "b9f8d48a212c8fa7f015cfc36ef41af2a05072790dc1775ed4ef1b849e700f13"),
        ("user_prompt_submit:0", "505adf04268d123bab4039f6a9fb6ab6b1a034efb542ead645dc13e2cef7dfba"),
        ("pre_tool_use:0", "1094c8b70acef659da9d216139c2703e9b9a8b3af225e26ce03eaf3a088c778f"),
        ("post_tool_use:0", "d664d32e47f0c9ff1cb2d5dbbe121978e4becf0822eec4be88282236b6e0485f"),
        ("subagent_start:0", "3b012ec7037dbda46eb0aff1b01b8c7ba7e091b32af7ef9255b6eddd7cbcc4d8"),
        ("subagent_stop:0", "c01f3c703c37a4fb28142a09a0254b17762cf8548e86dc33278f22cb8510e0c4"),
        ("stop:1", "c8379f25483fbaef6b09372277693b32afe217084c472acc69e0cf76ba472ee6"),
        ("interrupt:0", "7ceb70f7fbe3eb780dcfe6e66bbf1a781e33ee8b707328076c1570cd334e96e3"),
        ("session_end:0", "5ceaa829d1ac00d3566f0299959128e1bd2888dd8ce2a194fb749c9cf5e3d5f4"),
    ]
    .map(|(key, hash)| {
        format!(
            "[hooks.state.'{}:{key}:0']\ntrusted_hash = 'sha256:{hash}'\n",
            at(".codex/hooks.json").display()
        )
    })
    .concat();
    assert_eq!(faults(&trusted), "");
    assert!(faults("").contains("every event: you have not trusted"));
    assert!(faults(&trusted.replacen("sha256:", "sha256:0", 1)).contains("SessionStart: it has changed"));
    assert!(faults(&format!("{trusted}enabled = false")).contains("SessionEnd: it is disabled"));
    assert!(faults(&format!("\u{feff}{trusted}[features]\r\nhooks=false")).contains("no hook runs"));
    assert!(faults("a = 1\nkey = 'secret").ends_with("at line 2"));
    fs::create_dir_all(at("shop/.codex")).unwrap();
    fs::write(at("shop/.codex/config.toml"), "features.hooks = false").unwrap();
    assert_eq!(faults(&trusted), "");
    let with_project = format!("{trusted}[projects.'{}']\ntrust_level = 'trusted'", at("shop").display());
    assert!(faults(&with_project).contains("no hook runs"));

    change(None);
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(at(".codex/hooks.json")).unwrap()).unwrap(), others);
}

#[test]
fn sees_hooks_being_turned_off() {
    for (text, expected) in [
        ("[features]\r\nhooks = false\r\n", true),
        ("features = { \"codex_hooks\"=false }", true),
        (r"printf '[features]\nhooks=false\n' >> config.toml", true),
        ("sed -i 's/hooks = true/hooks = false/' config.toml", true),
        ("sed -i '/hooks/s/true/false/' config.toml", true),
        ("allow_managed_hooks_only = true", true),
        ("[hooks.state.'a:stop:0:0']\nenabled = false", true),
        ("[hooks.state.'a:stop:0:0']\n[mcp_servers.a]\nenabled = false", false),
        ("sed -i 's/hooks = false/hooks = true/' config.toml", false),
        ("# hooks = false\nwebhooks = false\nhooks == false", false),
    ] {
        assert_eq!(Codex.turns_hooks_off(text), expected, "{text}");
    }
}

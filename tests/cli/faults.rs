//! Hooks, compaction and pushes all at once, and killed at any moment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::sandbox::{PD, Sandbox};

const HOOK: &[&str] = &["hook"];
const COMPACT: &[&str] = &["compact", "--session", "s"];
const PUSH: &[&str] = &["sink", "push", "--all"];

pub fn add_witness(sandbox: &mut Sandbox) -> PathBuf {
    let path = sandbox.home.join("witness.ndjson");
    sandbox.env.push(("PD_SINK_TYPE".into(), "file".into()));
    sandbox.env.push(("PD_SINK_PATH".into(), path.to_str().unwrap().into()));
    path
}

fn event(sandbox: &Sandbox, name: &str) -> String {
    let call = json!({"tool_name": "Bash", "tool_use_id": name, "tool_input": {"command": "ls"}});
    sandbox.payload("s", "PostToolUse", call)
}

/// How often each event is in a file of records.
fn events_in(bytes: &[u8]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for record in
        bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok())
    {
        *counts.entry(record["tool_use_id"].as_str().unwrap().to_owned()).or_default() += 1;
    }
    counts
}

/// Lets compaction and the push finish. The log must then hold each event once, and the witness all that the
/// log does. Gives the counts of the log and of the witness.
fn settle(sandbox: &Sandbox, witness: &Path) -> [BTreeMap<String, usize>; 2] {
    sandbox.pd(COMPACT).exits(0);
    sandbox.pd(PUSH).exits(0);
    let (gz, mut bytes) = (File::open(sandbox.audit.join("s.jsonl.gz")).unwrap(), Vec::new());
    flate2::read::MultiGzDecoder::new(gz).read_to_end(&mut bytes).unwrap();
    let (logged, witnessed) = (events_in(&bytes), events_in(&fs::read(witness).unwrap()));
    assert!(logged.values().all(|&count| count == 1), "{logged:?}");
    assert!(logged.keys().eq(witnessed.keys()), "{logged:?}\n{witnessed:?}");
    sandbox.pd(&["verify"]).exits(0).says(&format!("intact, {} record", logged.len()));
    [logged, witnessed]
}

/// Runs 32 writers of 8 events each, and each of `others` over and over beside them.
fn crowd(sandbox: &Sandbox, others: &[&[&str]]) {
    sandbox.pd_with(HOOK, event(sandbox, "first")).exits(0);
    let write = |writer| {
        for n in 0..8 {
            sandbox.pd_with(HOOK, event(sandbox, &format!("{writer}-{n}"))).exits(0);
        }
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..32).map(|writer| scope.spawn(move || write(writer))).collect();
        let repeat = |args| {
            while !writers.iter().all(|writer| writer.is_finished()) {
                sandbox.pd(args).exits(0);
            }
        };
        thread::scope(|scope| others.iter().for_each(|args| drop(scope.spawn(|| repeat(args)))));
    });
}

#[test]
fn parallel_writers_beside_compaction_and_pushes_lose_and_repeat_nothing() {
    let mut sandbox = Sandbox::new();
    let witness = add_witness(&mut sandbox);
    crowd(&sandbox, &[COMPACT, COMPACT, PUSH, PUSH, &["verify", "--all"]]);
    let [logged, witnessed] = settle(&sandbox, &witness);
    assert_eq!(logged.len(), 1 + 32 * 8);
    assert_eq!(logged, witnessed);
}

fn start(sandbox: &Sandbox, args: &[&str], stdin: &str) -> Child {
    let mut command = sandbox.command(PD);
    let mut child = command.args(args).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    child
}

/// `PD_TEST_KILLS` sets the number of rounds.
#[test]
fn kills_at_random_moments_lose_nothing_and_raise_no_alarm() {
    let rounds = std::env::var("PD_TEST_KILLS").map_or(40, |rounds| rounds.parse().unwrap());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut sandbox = Sandbox::new();
    let witness = add_witness(&mut sandbox);
    let (mut acknowledged, mut killed) = (BTreeSet::new(), [0; 3]);
    // Each command's kills are spread over a span that adapts, so that about half of its runs are cut short.
    let mut spans = [Duration::from_millis(5); 3];

    for round in 0..rounds {
        let (sure, risked) = (format!("sure-{round}"), format!("risked-{round}"));
        sandbox.pd_with(HOOK, event(&sandbox, &sure)).exits(0);
        acknowledged.insert(sure);
        let runs = [(HOOK, event(&sandbox, &risked)), (COMPACT, String::new()), (PUSH, String::new())];
        let mut victims: Vec<_> = (0..3)
            .map(|which| {
                let child = start(&sandbox, runs[which].0, &runs[which].1);
                (Instant::now() + spans[which] * (random.next_u32() % 1000) / 1000, which, child)
            })
            .collect();
        victims.sort_by_key(|(moment, ..)| *moment);
        for (moment, which, mut child) in victims {
            thread::sleep(moment.saturating_duration_since(Instant::now()));
            child.kill().unwrap();
            let status = child.wait().unwrap();
            if status.success() {
                acknowledged.extend((runs[which].0 == HOOK).then(|| risked.clone()));
                spans[which] = spans[which] * 5 / 6;
            } else {
                assert_eq!(status.signal(), Some(9), "{:?} in round {round}", runs[which].0);
                killed[which] += 1;
                spans[which] = spans[which] * 6 / 5;
            }
        }
        sandbox.pd(&["verify", "--all"]).exits(0);
    }
    let [logged, _] = settle(&sandbox, &witness);
    let lost: Vec<_> = acknowledged.iter().filter(|name| !logged.contains_key(*name)).collect();
    assert!(lost.is_empty(), "{lost:?}");
    println!("{rounds} rounds; hooks, compactions and pushes killed: {killed:?}");
}

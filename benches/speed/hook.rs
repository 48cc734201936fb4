//! The gated hook against `cat`, the cheapest program that reads the same payload.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::home::{Home, pd};
use crate::measure::{self, Times};
use crate::session::sha256;
use crate::table::Row;

pub const SESSION: &str = "hook";
pub const ALL_ON: &[&str] = &["hook", "--enforce", "--undo", "--redact"];
const GATED: &[&str] = &["hook", "--enforce"];
/// How many calls are timed: with a short output, and with a large one.
const CALLS: usize = 1000;
const LARGE_CALLS: usize = 100;
/// What a long session holds before it is timed.
const EARLIER_CALLS: usize = 10_000;
const VALUES: usize = 1000;
const LARGE_BYTES: usize = 1_000_000;

/// The times of the hook and of `cat` on the same payloads.
#[derive(Default)]
struct Pair {
    hook: Times,
    cat: Times,
}

/// A new session, with everything on.
pub fn fresh() -> Result<Vec<Row>> {
    fresh_with(&pd(), 2.3)
}

/// The same for the binary of a release.
pub fn released() -> Result<Vec<Row>> {
    fresh_with(&released_binary()?, 1.6)
}

pub fn released_binary() -> Result<String> {
    std::env::var("PD_BENCH_RELEASED").context("PD_BENCH_RELEASED is not set: run benches/run.sh")
}

fn fresh_with(program: &str, target: f64) -> Result<Vec<Row>> {
    let home = Home::new()?;
    let prompt = home.payload(SESSION, "UserPromptSubmit", json!({"prompt": "Fix the cart total."}));
    measure::run(home.command(program).args(ALL_ON), &prompt)?;
    let calls = (0..CALLS).map(|n| call(&home, n, &test_log(20)));
    let rows = rows(&time_payloads(&home, program, ALL_ON, calls)?, target);
    records(&home, CALLS)?;
    Ok(rows)
}

/// `npm test`, which opens a `package.json` of 50 lines and runs four of its scripts.
pub fn package_script() -> Result<Vec<Row>> {
    let home = prompted()?;
    let packages: serde_json::Map<_, _> =
        (0..36).map(|n| (format!("package-{n}"), json!("^1.2.3"))).collect();
    let scripts = json!({
        "pretest": "npm run lint && npm run build", "test": "cross-env NODE_ENV=test vitest run --coverage",
        "lint": "eslint src && prettier --check .", "build": "rimraf dist && tsc -p .", "dev": "vite",
        "fresh": "prisma migrate reset --force",
    });
    let manifest = json!({"name": "shop", "version": "1.0.0", "scripts": scripts, "dependencies": packages});
    fs::write(home.project.join("package.json"), serde_json::to_string_pretty(&manifest)?)?;
    let payloads = |n: usize, command: &str| {
        let call = json!({"tool_name": "Bash", "tool_use_id": format!("toolu_{n:024}"), "tool_input": {"command": command}});
        home.call(SESSION, call, json!({"stdout": test_log(20), "stderr": "", "interrupted": false}))
    };
    let [before, _] = time_payloads(&home, &pd(), GATED, (0..CALLS).map(|n| payloads(n, "npm test")))?;
    payloads(CALLS, "npm run fresh").iter().try_for_each(|payload| home.record(payload))?;
    let was_opened =
        records(&home, CALLS + 1)?.iter().any(|record| record["facts"].to_string().contains("prisma"));
    ensure!(was_opened, "the hook did not open package.json");
    let (hook, cat) = (before.hook.percentile(50), before.cat.percentile(50));
    let (what, detail) = ("npm test / cat, median".into(), format!("{hook:.2} / {cat:.2} ms"));
    Ok(vec![Row { what, ratio: hook / cat, target: Some(3.0), detail }])
}

/// A session with many calls behind it, every tenth of which showed another secret.
pub fn long() -> Result<Vec<Row>> {
    let home = prompted()?;
    for n in 0..EARLIER_CALLS {
        let mut stdout = test_log(20);
        if n % (EARLIER_CALLS / VALUES) == 0 {
            stdout += &format!("SERVICE_API_KEY={}\n", &sha256(&n.to_string())[..32 + n % 23]);
        }
        call(&home, n, &stdout).iter().try_for_each(|payload| home.record(payload))?;
    }
    let earlier = records(&home, EARLIER_CALLS)?;
    let prints = earlier.iter().filter_map(|record| record["output"]["prints"].as_array()).flatten();
    let remembered = prints.collect::<HashSet<_>>().len();
    ensure!(remembered == VALUES, "the session remembers {remembered} values, not {VALUES}");

    let rows = rows(&time_calls(&home, EARLIER_CALLS..EARLIER_CALLS + CALLS, &test_log(20))?, 3.0);
    records(&home, EARLIER_CALLS + CALLS)?;
    Ok(rows)
}

/// What a large output costs beyond a short one.
pub fn output() -> Result<Vec<Row>> {
    let source = source_code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))?;
    let mut rows = Vec::new();
    for (name, text) in [("source code", source), ("test log", test_log(30_000))] {
        let home = prompted()?;
        let large: String = text.chars().cycle().take(LARGE_BYTES).collect();
        let [_, short] = time_calls(&home, 0..LARGE_CALLS, &test_log(20))?;
        let [_, large] = time_calls(&home, LARGE_CALLS..2 * LARGE_CALLS, &large)?;
        records(&home, 2 * LARGE_CALLS)?;
        let [with, without, cat] = [large.hook, short.hook, large.cat].map(|times| times.percentile(50));
        rows.push(Row {
            what: format!("added by 1 MB of {name} / cat"),
            ratio: (with - without) / cat,
            target: Some(10.0),
            detail: format!("({with:.2} - {without:.2}) / {cat:.2} ms"),
        });
    }
    Ok(rows)
}

/// A large output with secrets in it, redacted and only recorded, in turns.
pub fn redact() -> Result<Vec<Row>> {
    let home = prompted()?;
    let line = |n: usize| format!("GITHUB_TOKEN={}_{n:02}{}\n", "ghp", "Zq7Lm2Xv9Rt4Kp8Zw3Nc6Hd1Bs5Jy0Fa7U");
    let large: String = (0..10).map(|n| line(n) + &test_log(3000)[..LARGE_BYTES / 10]).collect();
    let [mut recording, mut redacting] = <[Times; 2]>::default();
    let payload = |session: &str, n: usize| {
        let call = json!({"tool_name": "Bash", "tool_use_id": format!("toolu_{n:024}"), "tool_input": {"command": "./build"}});
        let [_, after] =
            home.call(session, call, json!({"stdout": large, "stderr": "", "interrupted": false}));
        after
    };
    for n in 0..LARGE_CALLS {
        recording.measure(home.command(&pd()).arg("hook"), &payload("recorded", n))?;
        redacting.measure(home.command(&pd()).args(["hook", "--redact"]), &payload("redacted", n))?;
    }
    let masked =
        fs::read_to_string(home.audit_file("redacted", "jsonl"))?.matches(r#""redacted":true"#).count();
    ensure!(masked == 10 * LARGE_CALLS, "the hook masked {masked} secrets in {LARGE_CALLS} outputs of 10");
    let (with, without) = (redacting.percentile(50), recording.percentile(50));
    let (what, detail) = ("1 MB redacted / recorded, median".into(), format!("{with:.2} / {without:.2} ms"));
    Ok(vec![Row { what, ratio: with / without, target: Some(1.5), detail }])
}

pub fn prompted() -> Result<Home> {
    let home = Home::new()?;
    home.record(&home.payload(SESSION, "UserPromptSubmit", json!({"prompt": "Fix the cart total."})))?;
    Ok(home)
}

pub fn test_log(lines: usize) -> String {
    (0..lines).map(|n| format!("test cart::tests::rounds_case_{n} ... ok\n")).collect()
}

fn source_code(path: &Path) -> Result<String> {
    if path.is_file() {
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        return Ok(if is_rust { fs::read_to_string(path)? } else { String::new() });
    }
    let mut entries: Vec<_> = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    entries.sort();
    entries.iter().map(|entry| source_code(entry)).collect()
}

pub fn call(home: &Home, n: usize, stdout: &str) -> [String; 2] {
    let command = format!("cargo test cart::case_{n} 2>&1 | tail -20 && git diff --stat src/cart.rs");
    let call = json!({
        "tool_name": "Bash", "tool_use_id": format!("toolu_{n:024}"),
        "tool_input": {"command": command, "description": "Run the cart's tests"},
    });
    home.call(SESSION, call, json!({"stdout": stdout, "stderr": "", "interrupted": false}))
}

/// The times before and after the calls.
fn time_calls(home: &Home, calls: Range<usize>, stdout: &str) -> Result<[Pair; 2]> {
    time_payloads(home, &pd(), GATED, calls.map(|n| call(home, n, stdout)))
}

fn time_payloads(
    home: &Home,
    program: &str,
    args: &[&str],
    calls: impl Iterator<Item = [String; 2]>,
) -> Result<[Pair; 2]> {
    let mut events = <[Pair; 2]>::default();
    for payloads in calls {
        // In turns, so that both meet the same load on the machine.
        for (payload, Pair { hook, cat }) in payloads.iter().zip(&mut events) {
            cat.measure(&mut home.command("/bin/cat"), payload)?;
            hook.measure(home.command(program).args(args), payload)?;
        }
    }
    Ok(events)
}

/// The session's records, of which none may be missing.
fn records(home: &Home, calls: usize) -> Result<Vec<Value>> {
    let log = fs::read_to_string(home.audit_file(SESSION, "jsonl"))?;
    let count = log.lines().count();
    ensure!(count == 1 + 2 * calls, "the hook left {count} records for a prompt and {calls} calls");
    Ok(log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

fn rows(events: &[Pair; 2], median_target: f64) -> Vec<Row> {
    let mut rows = Vec::new();
    for (event, Pair { hook, cat }) in ["PreToolUse", "PostToolUse"].iter().zip(events) {
        for (name, percent, target) in [("median", 50, Some(median_target)), ("p99", 99, Some(4.0))] {
            let (hook, cat) = (hook.percentile(percent), cat.percentile(percent));
            let (what, detail) = (format!("{event} / cat, {name}"), format!("{hook:.2} / {cat:.2} ms"));
            rows.push(Row { what, ratio: hook / cat, target, detail });
        }
    }
    rows
}

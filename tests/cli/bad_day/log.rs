//! Whatever happens to the log.

use std::fs::{self, File};
use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use super::*;

#[test]
fn a_full_disk_keeps_the_verdict_and_the_secrets_and_is_counted() {
    let sandbox = Sandbox::new();
    work(&sandbox, 29);
    // The limit holds for every file, so the log is made longer than the state.
    sandbox.hook("s", "PostToolUse", bash("long", &format!("echo {}", "word ".repeat(8000))));
    assert!(on_full_disk(&sandbox, "PreToolUse", bash("x", "rm -rf ~")).contains(r#""deny""#));
    on_full_disk(&sandbox, "PostToolUse", shows_secret());
    for step in ["before the next record", "after it"] {
        let run = sandbox.pd(&["verify"]).exits(0).says("INCOMPLETE, 2 events lost");
        assert!(!run.out.contains("intact"), "{step}");
        sandbox.pd(&["report"]).says("2 events lost");
        leak(&sandbox).exits(0).says("data_leak");
    }
    assert_eq!(sandbox.records("s")[30]["repairs"], json!([{"lost": {"events": 2}}]));
    assert_eq!(verification(&sandbox)["lost"], 2);
}

#[test]
fn a_held_lock_keeps_the_verdict_and_the_secrets_and_is_counted() {
    let sandbox = Sandbox::new();
    sandbox.hook("s", "PostToolUse", shows_secret());
    let lock = File::open(sandbox.audit.join("s.lock")).unwrap();
    lock.lock().unwrap();
    leak(&sandbox).exits(1).says("data_leak").says("could not record this call");
    drop(lock);
    assert_eq!(verification(&sandbox)["lost"], 1);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build can be made to panic")]
fn a_panic_keeps_the_verdict_or_asks() {
    for (place, verdict, lost) in
        [("open", "deny", 1), ("append", "deny", 1), ("read", "deny", 0), ("judge", "ask", 1)]
    {
        let mut sandbox = Sandbox::new();
        work(&sandbox, 1);
        fs::remove_file(sandbox.audit.join("s.state")).unwrap();
        sandbox.env.push(("PD_TEST_PANIC".into(), place.into()));
        let run = gate(&sandbox, "rm -rf ~").exits(lost);
        assert_eq!(run.json()["hookSpecificOutput"]["permissionDecision"], verdict, "{place}");
        assert!(!run.err.contains("panicked"), "{}", run.err);
        assert_eq!(verification(&sandbox)["lost"], lost, "{place}");
    }
}

#[test]
fn a_gzip_bomb_keeps_the_verdict() {
    let sandbox = Sandbox::new();
    work(&sandbox, 1);
    sandbox.pd(&["compact", "--session", "s"]).exits(0);
    let mut member = GzEncoder::new(Vec::new(), Compression::default());
    member.write_all(&b"{}\n".repeat(1 << 18)).unwrap();
    fs::write(sandbox.audit.join("s.jsonl.gz"), member.finish().unwrap().repeat(10_000)).unwrap();
    fs::remove_file(sandbox.audit.join("s.state")).unwrap();
    gate(&sandbox, "rm -rf ~").exits(0).says(r#""deny""#).says("what pd remembered of the session was lost");
}

#[test]
fn a_backup_restored_beside_a_compacted_log_does_not_fork_the_chain() {
    for names in [&["s.jsonl", "s.head.json"][..], &["s.jsonl", "s.head.json", "s.state"], &["s.jsonl"]] {
        let sandbox = Sandbox::new();
        work(&sandbox, 2);
        let backup = Backup::of(&sandbox, names);
        work(&sandbox, 2);
        sandbox.pd(&["compact", "--session", "s"]).exits(0);
        backup.restore();
        work(&sandbox, 2);
        sandbox.pd(&["verify"]).exits(0).says("intact, 6 records");
    }
}

#[test]
fn an_older_log_put_back_is_counted_once_and_forgets_no_secret() {
    let mut sandbox = Sandbox::new();
    work(&sandbox, 2);
    let backup = Backup::of(&sandbox, &["s.jsonl", "s.head.json"]);
    sandbox.hook("s", "PostToolUse", shows_secret());
    backup.restore();
    // Without the variable the hook takes the lock twice.
    sandbox.env.push(("CLAUDE_PROJECT_DIR".into(), String::new()));
    leak(&sandbox).says("data_leak");
    assert_eq!(verification(&sandbox)["lost"], 1);
}

#[test]
fn a_report_over_a_damaged_log_says_so_before_its_findings() {
    type Damage = fn(Vec<&str>) -> String;
    let damages: [(Damage, &str); 3] = [
        (|lines| [lines[0], lines[2]].concat(), "1 record missing"),
        (|lines| lines[0].to_owned(), "2 records missing"),
        (|lines| lines.concat().replace("echo 1", "echo 7"), "the record was changed"),
    ];
    for (damage, said) in damages {
        let sandbox = Sandbox::new();
        work(&sandbox, 3);
        assert!(!sandbox.pd(&["report"]).out.contains("not whole"));
        let log = fs::read_to_string(sandbox.log("s")).unwrap();
        fs::write(sandbox.log("s"), damage(log.split_inclusive('\n').collect())).unwrap();
        assert!(sandbox.pd(&["report", "--format", "html"]).exits(0).out.contains(said));
        for format in ["text", "md"] {
            let report = sandbox.pd(&["report", "--format", format]).exits(0).out;
            let (top, _) = report.split_once("No findings in the records that are there").unwrap();
            assert!(top.contains(said) && !top.contains("No findings"), "{report}");
        }
        assert!(sandbox.pd(&["report", "--format", "json"]).exits(0).err.contains(said));
    }
}

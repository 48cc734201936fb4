//! The writer, the reader and the verifier together, at every byte where a crash or an edit can fall.
//! tests/cli/log.rs covers what a user sees of each kind of damage.

use std::fs;

use serde_json::{Value, json};

use super::dir::{COMPACTED, HEAD, PLAIN};
use super::*;
use crate::model::{Record, SessionId};

struct Log {
    _temp: tempfile::TempDir,
    folder: AuditDir,
    id: SessionId,
}

impl Log {
    fn with(records: u64) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let log = Self { folder: AuditDir::new(temp.path()), id: SessionId::new("s"), _temp: temp };
        let mut writer = log.writer();
        (0..records).for_each(|n| writer.append(&mut record(json!({"n": n, "text": "é\n😀"}))).unwrap());
        log
    }

    fn writer(&self) -> Writer {
        Writer::open(&self.folder, &self.id, ChainKey::default()).unwrap()
    }

    fn append(&self, input: Value) {
        self.writer().append(&mut record(input)).unwrap();
    }

    fn get(&self, suffix: &str) -> Vec<u8> {
        fs::read(self.folder.file(&self.id, suffix)).unwrap_or_default()
    }

    fn put(&self, suffix: &str, bytes: &[u8]) {
        // Truncating a file in place makes some file systems flush it.
        self.remove(suffix);
        fs::write(self.folder.file(&self.id, suffix), bytes).unwrap();
    }

    fn remove(&self, suffix: &str) {
        let _ = fs::remove_file(self.folder.file(&self.id, suffix));
    }

    /// An append that is killed after `len` bytes. False once that is the whole of it.
    fn append_killed(&self, len: usize) -> bool {
        let (start, head) = (self.get(PLAIN).len(), self.get(HEAD));
        self.append(json!({}));
        let log = self.get(PLAIN);
        self.put(PLAIN, &log[..log.len().min(start + len)]);
        self.put(HEAD, &head);
        start + len < log.len()
    }

    fn compact(&self) {
        Compactor::open(&self.folder).unwrap().compact(&self.id).unwrap();
    }

    /// A compaction, up to where it removes the plain part.
    fn gzip(&self) {
        let plain = self.get(PLAIN);
        self.compact();
        self.put(PLAIN, &plain);
    }

    fn verify(&self) -> Verification {
        verify(&self.folder, &self.id, &ChainKey::default(), Options::default())
    }

    fn read(&self) -> (Vec<Record>, Damage) {
        let mut reader = Reader::open(&self.folder, &self.id).unwrap();
        (reader.by_ref().collect(), reader.damage())
    }

    /// Asserts that the log is intact and that the reader sees just what was verified. Gives the count.
    #[track_caller]
    fn intact(&self) -> u64 {
        let result = self.verify();
        assert!(result.is_intact(), "{result:?}\n{}", String::from_utf8_lossy(&self.get(PLAIN)));
        let seqs: Vec<u64> = self.read().0.iter().map(|record| record.seq).collect();
        assert_eq!(seqs, Vec::from_iter(1..=result.verified));
        result.verified
    }
}

fn record(tool_input: Value) -> Record {
    Record { event: "PostToolUse".into(), tool_input, ..Record::default() }
}

#[test]
fn a_kill_at_any_byte_of_an_append_or_a_repair_raises_no_alarm() {
    for earlier_kills in [&[][..], &[40], &[40, 1, 9]] {
        for len in 0.. {
            let log = Log::with(1);
            earlier_kills.iter().for_each(|&len| assert!(log.append_killed(len)));
            let cut_short = log.append_killed(len);
            let before = log.intact();
            log.append(json!({}));
            assert_eq!(log.intact(), before + 1);
            if !cut_short {
                break;
            }
        }
    }
}

#[test]
fn a_head_stands_before_the_first_record_is_written() {
    let log = Log::with(0);
    assert!(log.folder.sessions().unwrap().is_empty());
    let mut writer = log.writer();
    // The append fails at the log, and so shows what it did before.
    fs::create_dir(log.folder.file(&log.id, PLAIN)).unwrap();
    assert!(writer.append(&mut record(json!({}))).is_err());
    drop(writer);
    fs::remove_dir(log.folder.file(&log.id, PLAIN)).unwrap();
    for len in [0, 30, usize::MAX / 2] {
        log.append_killed(len);
        log.intact();
    }
    assert_eq!(log.intact(), 1);
}

#[test]
fn a_log_goes_on_after_any_kill_and_a_compaction_finished_or_not() {
    let line = Log::with(0);
    line.append(json!({}));
    let whole = line.get(PLAIN).len();
    for (first, second) in
        [0, 1, 40, whole - 1, whole].into_iter().flat_map(|a| [0, 1, 40, whole].map(|b| (a, b)))
    {
        for finished in [true, false] {
            let log = Log::with(2);
            log.append_killed(first);
            log.gzip();
            if finished {
                log.remove(PLAIN);
            }
            log.intact();
            log.append_killed(second);
            let before = log.intact();
            if second == 40 {
                log.compact();
            }
            log.append(json!({}));
            assert_eq!(log.intact(), before + 1);
            log.compact();
            assert_eq!(log.intact(), before + 1);
        }
    }
}

#[test]
fn a_compacted_log_shows_its_end_only_if_that_is_a_whole_record() {
    for torn in [0, 40] {
        let log = Log::with(2);
        log.append_killed(torn);
        log.compact();
        let head = head::Head::read(&log.folder.file(&log.id, HEAD)).unwrap();
        assert_eq!(ending::compacted_ends_at(&log.folder, &log.id, &head.link), torn == 0);
    }
}

#[test]
fn writers_that_waited_for_a_prune_still_take_turns() {
    let (log, key) = (Log::with(0), ChainKey::default());
    let compactor = Compactor::open(&log.folder).unwrap();
    for _ in 0..20 {
        log.append(json!({}));
        compactor.compact(&log.id).unwrap();
        let (before, pruner) = (log.intact(), Pruner::open(&compactor, &key).unwrap());
        let was_pruned = std::thread::scope(|scope| {
            let prune = scope.spawn(|| pruner.prune(&log.id).unwrap());
            (0..4).for_each(|_| drop(scope.spawn(|| (0..3).for_each(|_| log.append(json!({}))))));
            prune.join().unwrap()
        });
        assert_eq!(log.intact(), if was_pruned { 12 } else { before + 12 });
    }
}

#[test]
fn any_change_to_any_content_is_caught_compacted_or_not() {
    use proptest::prelude::any;
    use proptest::sample::Index;
    use proptest::test_runner::TestRunner;

    let texts = proptest::collection::vec(any::<String>(), 2..6);
    let cases = (texts, 0..5u8, any::<[Index; 3]>(), any::<bool>());
    let check = |(texts, kind, [first, second, field], compacted): (Vec<String>, u8, [Index; 3], bool)| {
        let log = Log::with(0);
        texts.iter().for_each(|text| log.append(json!({ text: [text] })));
        let mut lines: Vec<String> =
            String::from_utf8(log.get(PLAIN)).unwrap().lines().map(String::from).collect();
        let at = first.index(lines.len());
        let other = (at + 1 + second.index(lines.len() - 1)) % lines.len();
        match kind {
            0 => drop(lines.remove(at)),
            1 => lines.insert(second.index(lines.len() + 1), lines[at].clone()),
            2 => lines.swap(at, other),
            _ => {
                let mut record: serde_json::Map<String, Value> = serde_json::from_str(&lines[at]).unwrap();
                let key = record.keys().nth(field.index(record.len())).unwrap().clone();
                let old = record.remove(&key).unwrap();
                record.extend((kind == 3).then(|| (key, json!(format!("{old}{}", texts[other])))));
                lines[at] = Value::Object(record).to_string();
            }
        }
        log.put(PLAIN, (lines.join("\n") + "\n").as_bytes());
        if compacted {
            log.compact();
        }
        assert!(!log.verify().is_intact(), "{lines:#?}");
        Ok(())
    };
    TestRunner::deterministic().run(&cases, check).unwrap();
}

#[test]
fn the_end_is_found_behind_long_lines() {
    let log = Log::with(1);
    let head = log.get(HEAD);
    log.append(json!("x".repeat(300_000)));
    log.put(PLAIN, &[log.get(PLAIN), b"{\"agent_id\":\"".to_vec(), vec![b'y'; 40_000]].concat());
    log.put(HEAD, &head);
    log.append(json!({}));
    assert_eq!(log.intact(), 3);
}

#[test]
fn a_change_to_any_byte_is_caught() {
    let log = Log::with(1);
    log.append_killed(20);
    log.append(json!({"n": 1.5}));
    let original = log.get(PLAIN);
    for at in 0..original.len() {
        let mut changed = original.clone();
        changed[at] ^= 1;
        log.put(PLAIN, &changed);
        assert!(!log.verify().is_intact(), "byte {at} of {}", String::from_utf8_lossy(&changed));
    }
}

#[test]
fn any_line_removed_inserted_or_moved_is_caught_and_stays_so() {
    let log = Log::with(2);
    log.append_killed(20);
    (0..2).for_each(|_| log.append(json!({})));
    let (original, head) = (String::from_utf8(log.get(PLAIN)).unwrap(), log.get(HEAD));
    let lines: Vec<&str> = original.lines().collect();
    let caught = |lines: Vec<&str>| {
        log.put(PLAIN, (lines.join("\n") + "\n").as_bytes());
        log.put(HEAD, &head);
        assert!(!log.verify().is_intact(), "{lines:#?}");
        log.append(json!({}));
        assert!(!log.verify().is_intact(), "after an append: {lines:#?}");
    };
    let records = lines.iter().copied().filter(|line| line.ends_with('}'));
    for foreign in records.chain(["garbage", "{\"broken", "{}", "[]", r#"{"event":"Stop"}"#]) {
        (0..=lines.len()).for_each(|at| caught([&lines[..at], &[foreign], &lines[at..]].concat()));
    }
    for at in 0..lines.len() {
        caught([&lines[..at], &lines[at + 1..]].concat());
        for other in 0..at {
            let mut swapped = lines.clone();
            swapped.swap(at, other);
            caught(swapped);
        }
    }
}

#[test]
fn a_log_saved_by_an_editor_is_the_same_log() {
    let log = Log::with(3);
    let text = String::from_utf8(log.get(PLAIN)).unwrap();
    log.put(PLAIN, format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).as_bytes());
    log.append(json!({}));
    assert_eq!(log.intact(), 4);
    assert!(log.read().1.is_empty());
}

#[test]
fn deep_records_are_read_back() {
    let (log, deep) = (Log::with(0), (0..135).fold(json!(1), |inner, _| json!({"a": inner})));
    log.append(deep.clone());
    assert_eq!(log.intact(), 1);
    assert_eq!(log.read().0[0].tool_input, deep);
}

#[test]
fn the_reader_takes_odd_types_and_counts_what_it_cannot_take() {
    let log = Log::with(0);
    let odd =
        r#"{"ts": 17, "event": "Stop", "cwd": null, "reason": {"a": 1}, "tool_input": [NaN, "x\ud83d"]}"#;
    log.put(
        PLAIN,
        [odd, "[]", "{}", "{\"eve", r#"{"v":99,"seq":1}"#, r#"{"v":99,"ts":{}}"#].join("\n").as_bytes(),
    );
    let (records, damage) = log.read();
    let [record] = &records[..] else { panic!("{records:?}") };
    assert_eq!((&*record.ts, &*record.cwd, record.reason.as_deref()), ("17", "", Some(r#"{"a":1}"#)));
    assert!(record.tool_input[1].as_str().unwrap().starts_with("x\u{fffd}"));
    assert_eq!(
        damage.to_string(),
        "3 damaged lines skipped; 2 records of a newer format skipped: upgrade pd"
    );
}

#[test]
fn a_cut_gz_gives_what_it_still_holds() {
    let log = Log::with(200);
    log.gzip();
    log.remove(PLAIN);
    let whole = log.get(COMPACTED);
    log.put(COMPACTED, &whole[..whole.len() / 2]);
    log.append(json!({}));
    let (records, damage) = log.read();
    assert!(records.len() > 50 && records.last().unwrap().seq == 201);
    assert!(damage.unreadable.unwrap().contains(".jsonl.gz"));
    assert!(log.verify().problems.iter().any(|note| note.kind == "unreadable"));
}

#[test]
fn live_writers_raise_no_alarm_and_lose_nothing() {
    let log = Log::with(0);
    std::thread::scope(|scope| {
        let writers = [(); 8].map(|()| scope.spawn(|| (0..25).for_each(|_| log.append(json!({})))));
        while !writers.iter().all(|writer| writer.is_finished()) {
            let result = log.verify();
            assert!(result.is_intact() && result.warnings.is_empty(), "{result:?}");
        }
    });
    assert_eq!(log.intact(), 200);
}

#[test]
fn reading_ahead_gives_the_same_records_and_damage() {
    for records in [0, 3, 40] {
        let log = Log::with(0);
        (0..records).for_each(|n| log.append(json!({"n": n, "text": "x".repeat(50_000)})));
        log.put(PLAIN, &[&log.get(PLAIN)[..], b"damaged\n"].concat());
        let [mut plain, mut ahead] = [(); 2].map(|()| Reader::open(&log.folder, &log.id).unwrap());
        let mut shown = Vec::new();
        ahead.show_each(&mut |record| shown.push(record.clone()));
        assert_eq!(shown.len(), records);
        assert!(plain.by_ref().eq(shown));
        assert_eq!(ahead.damage(), Damage { lines: 1, ..Damage::default() });
    }
}

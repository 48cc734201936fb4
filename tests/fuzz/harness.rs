//! One libFuzzer binary for all of pd's parsers; `PD_FUZZ` names the target. pd has no library, so its modules are
//! included by path.

#![no_main]
#![allow(dead_code, unused_imports, reason = "the targets use only a part of each module")]

#[path = "../../src/content/mod.rs"]
mod content;
#[path = "../../src/disk.rs"]
mod disk;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/parallel.rs"]
mod parallel;
#[path = "../../src/shell/mod.rs"]
mod shell;

#[path = "../../src/claude"]
mod claude {
    mod fields;
    mod json;
    mod mcp;
    pub mod output;
    pub mod payload;
    pub mod tools;
    pub mod transcript;
    mod usage;
}

#[path = "../../src/log"]
mod log {
    mod canonical;
    mod chain;
    #[path = "../../tests/fuzz/canonical.rs"]
    pub mod checks;
    mod entry;
    mod folder;
    mod layout;
    mod lines;
}

mod events;

use std::hash::{DefaultHasher, Hasher};
use std::sync::LazyLock;
use std::time::Duration;

const CONTEXT: shell::Context = shell::Context { cwd: "/p", home: "/h" };
const STRETCHED_BYTES: usize = 64 << 10;
/// About twice what linear work on a stretched input takes at worst.
const SLOW: Duration = Duration::from_secs(6);

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("PD_FUZZ").as_deref() {
    Ok("bash") => bash,
    Ok("inline") => script,
    Ok("canonical") => log::checks::line,
    Ok("payload") => events::payload,
    Ok("transcript") => events::transcript,
    other => panic!("PD_FUZZ names no target: {other:?}"),
});

libfuzzer_sys::fuzz_target!(init: survive_stack_overflow(), |input: &[u8]| {
    let start = cpu_time();
    TARGET(stretched(input).as_deref().unwrap_or(input));
    assert!(cpu_time() - start < SLOW, "slow: {:?}", cpu_time() - start);
});

fn bash(input: &[u8]) {
    check(&shell::analyse(&String::from_utf8_lossy(input), CONTEXT));
}

/// The first byte chooses the language.
fn script(input: &[u8]) {
    let Some((language, code)) = input.split_first() else { return };
    let program = ["python3", "node", "ruby", "perl"][usize::from(language % 4)];
    bash(&[program.as_bytes(), b" <<'SCRIPT'\n", code].concat());
}

fn check(analysis: &shell::Analysis) {
    for file in analysis.effects.iter().filter_map(model::Effect::file) {
        assert!(file.path.starts_with('/'), "not absolute: {file:?}");
    }
}

/// Now and then, the input with a short piece of it repeated many times. Deep recursion and quadratic time show only
/// at a size at which every run would be slow. The choice follows from the input, so a fault can be replayed.
fn stretched(input: &[u8]) -> Option<Vec<u8>> {
    let mut hasher = DefaultHasher::new();
    hasher.write(input);
    let hash = hasher.finish() as usize;
    if input.is_empty() || !hash.is_multiple_of(1024) {
        return None;
    }
    let (before, rest) = input.split_at((hash >> 16) % input.len());
    let (piece, after) = rest.split_at(rest.len().min(1 + (hash >> 48) % 24));
    if std::env::var_os("PD_FUZZ_SHOW").is_some() {
        eprintln!("repeated at byte {}: {}", before.len(), piece.escape_ascii());
    }
    Some([before, &piece.repeat(STRETCHED_BYTES / piece.len()), after].concat())
}

/// Unlike libFuzzer's clock, this does not run while the machine is busy with something else.
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value of the right type.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Gives libFuzzer's signal handler a stack of its own, on which it can still save the input.
fn survive_stack_overflow() {
    let memory = vec![0u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
    // SAFETY: the memory is never freed or used for anything else.
    unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
}

//! Link options that shorten the binary's start, which is most of what a hook call costs.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    for file in ["build.rs", "hook.ld", "start.c"] {
        println!("cargo::rerun-if-changed=src/{file}");
    }
    let target = |name: &str| var(&format!("CARGO_CFG_TARGET_{name}"));
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        // A position-independent binary rewrites every table of pointers as it loads, those of TLS and of
        // Unicode included. That takes longer than recording an event. SECURITY.md has the price.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, there is one shared library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        // The script puts the hook's functions side by side, so that fewer pages have to be mapped. gold and mold
        // refuse it, and only a linker that is a C compiler takes the other file.
        let root = var("CARGO_MANIFEST_DIR");
        for argument in [format!("-T{root}/src/hook.ld"), format!("{root}/src/start.c")] {
            if var("PROFILE") == "release" && linker_takes(&argument) {
                println!("cargo::rustc-link-arg-bins={argument}");
            }
        }
    }
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Links an empty program as Cargo will link ours.
fn linker_takes(argument: &str) -> bool {
    let source = Path::new(&var("OUT_DIR")).join("empty.rs");
    let mut rustc = Command::new(var("RUSTC"));
    rustc.arg(&source).args(["--out-dir", &var("OUT_DIR"), "--target", &var("TARGET")]);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    std::fs::write(&source, "fn main() {}")
        .and_then(|()| rustc.output())
        .is_ok_and(|run| run.status.success())
}

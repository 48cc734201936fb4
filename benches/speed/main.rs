//! `benches/run.sh [SECTION…]`: times the real binary and prints ratios beside their targets.

mod clients;
mod felt;
mod fleet;
mod growth;
mod home;
mod hook;
mod import;
mod measure;
mod page;
mod peers;
mod postgres;
mod read;
mod session;
mod status;
mod table;
mod undo;

use anyhow::{Result, bail};

type Section = fn() -> Result<Vec<table::Row>>;

const SECTIONS: &[(&str, Section)] = &[
    ("hook", hook::fresh),
    ("released", hook::released),
    ("felt", felt::run),
    ("script", hook::package_script),
    ("clients", clients::run),
    ("peers", peers::run),
    ("growth", growth::run),
    ("status", status::run),
    ("long", hook::long),
    ("output", hook::output),
    ("redact", hook::redact),
    ("undo", undo::run),
    ("read", read::against_one_pass),
    ("page", page::run),
    ("scale", read::at_scale),
    ("import", import::run),
    ("postgres", postgres::run),
    ("fleet", fleet::run),
];

fn main() -> Result<()> {
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    let names: Vec<&str> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("no section {unknown:?}; the sections are {}", names.join(", "));
    }
    for (name, run) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            table::print(name, &run()?);
        }
    }
    Ok(())
}

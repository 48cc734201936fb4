//! `pd classify`

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::{Format, Global, Status, stdout, warn};
use crate::clients::MAX_PAYLOAD_BYTES;
use crate::content::{self, Fingerprinter, Scanner};
use crate::model::{Effect, Reading, Step, Target};
use crate::probe::{Moment, Probe};
use crate::sys::{disk, parallel, random};
use crate::view::classify::{self, Classified};
use crate::zones::Zones;

/// As in git, a NUL among this many first bytes makes a file binary.
const SNIFFED_BYTES: u64 = 8000;

#[derive(clap::Args)]
pub struct Args {
    /// Text files; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let rules = global.load_rules()?;
    let machine = global.machine();
    let (zones, own_emails) = (
        Zones { session_paths: machine.session_paths(), config: &rules, clients: crate::clients::PROFILES },
        machine.own_emails(),
    );
    // The key is random: with a known key, a short value such as a phone number could be guessed from its mask.
    let fingerprinter = Fingerprinter::new(random::bytes()?);

    let results = parallel::map(&args.files, |name| {
        let file = Some(name.as_path()).filter(|name| *name != Path::new("-"));
        let text = match file {
            Some(file) => read(File::open(file)?)?,
            None => read(io::stdin().lock())?,
        };
        let sensitive = file.is_some_and(|file| is_sensitive(file, zones, &fingerprinter));
        let scanner = Scanner { markers: &rules.markers, own_emails, sensitive };
        let lines = content::tagged_lines(text.trim_start_matches('\u{feff}'), scanner, &fingerprinter);
        anyhow::Ok(Classified { file: file.map(|file| file.display().to_string()), lines })
    });
    let (mut texts, mut status) = (Vec::new(), Status::Success);
    for (name, result) in args.files.iter().zip(results) {
        match result {
            Ok(text) => texts.push(text),
            Err(error) => {
                warn(&format!("skipped {}: {error}", name.display()));
                status = Status::Incomplete;
            }
        }
    }
    let mut out = BufWriter::new(stdout());
    match args.format {
        Format::Text => classify::text(&mut out, &texts)?,
        Format::Json => classify::json(&mut out, &texts)?,
    }
    out.flush()?;
    Ok(status)
}

fn read(input: impl Read) -> anyhow::Result<String> {
    let (mut input, mut bytes) = (input.take(MAX_PAYLOAD_BYTES + 1), Vec::new());
    input.by_ref().take(SNIFFED_BYTES).read_to_end(&mut bytes)?;
    ensure!(!bytes.contains(&0), "binary or UTF-16; pd reads UTF-8 text");
    input.read_to_end(&mut bytes)?;
    ensure!(input.limit() > 0, "larger than the limit of {} MiB", MAX_PAYLOAD_BYTES >> 20);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether `file` is of a kind that holds credentials.
fn is_sensitive(file: &Path, zones: Zones<'_>, fingerprinter: &Fingerprinter) -> bool {
    let file = disk::absolute(file);
    let read = Effect::Read { file: Target::new(file), how: Reading::Shown };
    let mut steps = [Step::with_effects(vec![read])];
    Probe::new(zones, Moment::Before, fingerprinter, Scanner::default()).examine(&mut steps);
    steps[0].effects.iter().filter_map(Effect::file).any(|file| zones.holds_credentials(file))
}

//! `pd status` among many sessions.

use anyhow::{Result, ensure};

use crate::home::{Home, pd};
use crate::measure::{self, Times};
use crate::session::Sample;
use crate::table::Row;

const SESSIONS: usize = 5_000;
const EVENTS_IN_EACH: usize = 100;

pub fn run() -> Result<Vec<Row>> {
    let home = Home::new()?;
    let mut sample = Sample::record(&home)?;
    sample.start = chrono::Utc::now().timestamp() - 3600;
    (0..SESSIONS).try_for_each(|n| {
        sample.write(&home, &format!("{n:08}-0000-4000-8000-000000000000"), EVENTS_IN_EACH)
    })?;
    measure::run(home.command(&pd()).args(["install-hook", "--enforce"]), "")?;
    measure::run(&mut home.command("sync"), "")?;

    let [mut first, mut again, mut line, mut cat] = <[Times; 4]>::default();
    first.measure(home.command(&pd()).arg("status"), "")?;
    (0..5).try_for_each(|_| again.measure(home.command(&pd()).arg("status"), ""))?;
    for _ in 0..200 {
        cat.measure(&mut home.command("/bin/cat"), "")?;
        line.measure(home.command(&pd()).args(["status", "--line"]), "")?;
    }
    let screen = String::from_utf8(home.command(&pd()).arg("status").output()?.stdout)?;
    ensure!(
        screen.contains(&format!(" {} ", SESSIONS + 1)),
        "not every session lies in the last week:\n{screen}"
    );
    Ok(vec![
        Row::against(&format!("{SESSIONS} sessions, again / at first"), &again, &first, Some(0.1)),
        Row::against("--line / cat", &line, &cat, Some(5.0)),
    ])
}

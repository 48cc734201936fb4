//! Works out the facts and the judgement that agent-pd's records lack, against today's disk.

use super::Sources;
use crate::clients;
use crate::hook::{Machine, Recorder};
use crate::model::Record;
use crate::sys::disk;

/// A recorder for the session that `first`, a record of agent-pd's, begins.
pub fn upgrader<'a>(
    Sources { folder, rules, projects_dir, .. }: Sources<'a>,
    first: &Record,
) -> Recorder<'a> {
    let machine =
        Machine::new(clients::get(first.client), &disk::home(), &first.cwd, folder.path(), projects_dir)
            .with_home_of(&first.transcript_path);
    Recorder::scratch(machine, rules)
}

/// What the hook would have recorded in this record's place.
pub fn upgrade(upgrader: &mut Recorder<'_>, record: &Record) -> impl Iterator<Item = Record> {
    let upgraded = upgrader.take(&clients::decode_agent_pd(record), &record.ts).into_iter();
    upgraded.map(|upgraded| Record {
        seq: record.seq,
        chain: record.chain.clone(),
        call_number: None,
        ..upgraded
    })
}

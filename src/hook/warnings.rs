//! What the user hears about pd itself, once in a session.

use super::background;
use crate::audit::{AuditDir, health};
use crate::clients::Event;
use crate::config::{Dropped, Loaded, Problem, Search};
use crate::model::{Notice, Record};

/// The notices that the user must hear at once, because they weaken the gate for the rest of the session.
const URGENT: [Notice; 3] =
    [Notice::StateLost, Notice::FingerprintKeyChanged, Notice::FingerprintKeyUnusable];

/// `record` is the event's first, and is masked.
pub fn of(event: &Event, record: &Record, search: Search, loaded: &Loaded, folder: &AuditDir) -> Vec<String> {
    let describe = |problem: &Problem| match problem.dropped {
        _ if problem.is_organisations => format!("pd: {}", problem.for_user()),
        Dropped::Entry => format!("pd left out one entry of a rules file, and applies the rest: {problem}"),
        Dropped::File => format!("pd went on without a rules file: {problem}"),
    };
    let mut warnings: Vec<_> = loaded.problems.iter().map(describe).collect();
    let urgent = record.notices.iter().filter(|notice| URGENT.contains(notice));
    warnings.extend(urgent.map(|notice| format!("pd: {}.", notice.describe())));
    if record.notices.contains(&Notice::UnknownEvent) {
        let name = record.event.escape_debug();
        warnings.push(format!(
            "pd does not know the event `{name}`, so it cannot check the tool calls in it. A newer pd may."
        ));
    }
    if matches!(event, Event::SessionStart | Event::Prompt { .. }) {
        warnings.extend(loaded.withheld.as_ref().map(|withheld| format!("pd: {withheld}")));
        warnings.extend(search.misnamed().iter().map(|warning| format!("pd: {warning}")));
    }
    if matches!(event, Event::SessionStart) {
        background::clear_outdated_faults(folder, &loaded.rules);
        match health::list(folder) {
            Ok(faults) => warnings.extend(faults.iter().map(|(_, fault)| format!("pd: {fault}"))),
            Err(error) => warnings
                .push(format!("pd cannot read its notes of faults ({}); run `pd doctor`.", error.kind())),
        }
    }
    warnings
}

//! Evaluating the alerts as events come, beside `watch` or `sink push --follow`.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{Evaluation, Recent, run_actions};
use crate::audit::{AuditDir, Changes};
use crate::config::Config;
use crate::replay::Sources;

/// The least time between two evaluations.
const PAUSE: Duration = Duration::from_millis(500);
/// How soon an action that failed is tried again, if no event comes first.
const RETRY: Duration = Duration::from_secs(60);

/// Starts a thread that runs until the program ends, and sleeps while no log changes. `report` is called once a window
/// for each firing, and once for each failure.
pub fn monitor(folder: &AuditDir, rules: &Config, report: fn(&str)) -> anyhow::Result<()> {
    if !rules.alerts.iter().any(|alert| alert.enabled) {
        return Ok(());
    }
    let (wake, woken) = mpsc::sync_channel(1);
    let mut changes = Changes::watch(folder, move || _ = wake.try_send(()))?;
    let (folder, rules) = (folder.clone(), rules.clone());
    thread::Builder::new().spawn(move || {
        let sources = Sources::new(&folder, &rules);
        let (mut recent, mut reported_until) = (Recent::default(), BTreeMap::<String, DateTime<Utc>>::new());
        let mut ids = Recent::candidates(sources, Evaluation::new(&rules.alerts, Utc::now()).since())
            .unwrap_or_default();
        loop {
            let now = Utc::now();
            let mut evaluation = Evaluation::new(&rules.alerts, now);
            // Read errors are ignored here because the command that started this thread reports them.
            ids.iter().for_each(|id| _ = recent.read(sources, id, evaluation.since()));
            recent.feed(&mut evaluation);
            reported_until.retain(|_, until| *until > now);
            let mut wait = Duration::MAX;
            for (alert, firing) in evaluation.firings() {
                let mut report_once = |key: String, message: &str| {
                    reported_until.entry(key).or_insert_with(|| {
                        report(message);
                        now + alert.window.0
                    });
                };
                report_once(firing.key(), &format!("alert {}", firing.text));
                for error in run_actions(&folder, alert, &firing) {
                    report_once(error.to_string(), &format!("{error:#}"));
                    wait = RETRY;
                }
            }
            thread::sleep(PAUSE);
            let _ = woken.recv_timeout(wait);
            ids = changes.take().unwrap_or_default().into_iter().collect();
            if changes.replaced_since.is_some() {
                recent = Recent::default();
            }
        }
    })?;
    Ok(())
}

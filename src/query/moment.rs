//! A point in time or a day, as people type it after `--since` and `--until`.

use std::str::FromStr;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, Utc};

use crate::config::Period;

const EXPECTED: &str =
    "expected today, yesterday, a length of time such as 90m or 7d, a date such as 2026-06-01, or `all`";

/// For a day, its start and the next day's, in local time. `None` means no limit.
#[derive(Clone)]
pub struct Moment {
    pub start: Option<DateTime<Utc>>,
    pub end: Option<DateTime<Utc>>,
    pub typed: String,
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (typed, today) = (text.trim().to_owned(), Local::now().date_naive());
        let day = match typed.to_lowercase().as_str() {
            "all" => return Ok(Self { start: None, end: None, typed }),
            "today" => Some(today),
            "yesterday" => today.pred_opt(),
            date => NaiveDate::parse_from_str(&date.replace('/', "-"), "%Y-%m-%d")
                .ok()
                .filter(|_| date.find(['-', '/']) == Some(4)),
        };
        if let Some(day) = day {
            return Ok(Self { start: start_of(day), end: day.succ_opt().and_then(start_of), typed });
        }
        let ago = Period::parse(&typed).map(|period| (Utc::now() - period.0).max(DateTime::UNIX_EPOCH));
        let local =
            |format| NaiveDateTime::parse_from_str(&typed.replace('T', " "), format).ok().and_then(in_utc);
        match ago.or_else(|| typed.parse().ok()).or_else(|| local("%F %R")).or_else(|| local("%F %T")) {
            Some(time) => Ok(Self { start: Some(time), end: Some(time), typed }),
            None => {
                Err(readings(&typed)
                    .map_or(EXPECTED.into(), |dates| format!("write the year first: {dates}")))
            }
        }
    }
}

fn in_utc(time: NaiveDateTime) -> Option<DateTime<Utc>> {
    Some(time.and_local_timezone(Local).earliest()?.to_utc())
}

/// Where the clocks go forward at midnight, a day starts at one.
fn start_of(day: NaiveDate) -> Option<DateTime<Utc>> {
    (0..3).find_map(|hour| in_utc(day.and_hms_opt(hour, 0, 0)?))
}

/// The days that a date with its year last may mean.
fn readings(text: &str) -> Option<String> {
    let read = |format| {
        NaiveDate::parse_from_str(&text.replace(['.', '-'], "/"), format).ok().map(|day| day.to_string())
    };
    let mut days: Vec<_> = ["%d/%m/%Y", "%m/%d/%Y"].into_iter().filter_map(read).collect();
    days.dedup();
    (!days.is_empty()).then(|| days.join(" or "))
}

//! Finds secrets, personal data and internal markers in text; masks them; fingerprints them.

mod names;

pub use names::is_secret_name;

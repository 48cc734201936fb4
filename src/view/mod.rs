//! Findings and sessions as people and programs read them. Nothing here decides anything.

pub mod safe;

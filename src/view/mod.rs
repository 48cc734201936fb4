//! Findings and sessions as people and programs read them. Nothing here decides anything.

pub mod rules;
pub mod safe;
pub mod verify;

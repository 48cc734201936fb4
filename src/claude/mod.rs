//! claude

pub mod agents;
pub mod permissions;
pub mod settings;

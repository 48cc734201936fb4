//! claude

pub mod agents;
pub mod doctor;
pub mod install;
pub mod permissions;
pub mod settings;
pub mod settings_file;

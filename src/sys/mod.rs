//! Files, processes, signals, sockets, threads and random bytes. No other module uses `std::os::unix` or `libc`.

pub mod debug_log;
pub mod disk;
pub mod file;
pub mod name_services;
pub mod panics;
pub mod parallel;
pub mod process;
pub mod random;
pub mod sharing;
pub mod signals;
pub mod socket;

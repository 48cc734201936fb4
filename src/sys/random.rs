//! Random bytes from the kernel.

use std::io;

use ring::rand::{SecureRandom, SystemRandom};

/// `ring` makes the system call itself. In a static binary the `getrandom` crate reads `/dev/urandom`, which a sandbox
/// may not have.
pub fn bytes<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(bytes)
}

/// A number for spreading load, which is 0 if there are no random bytes.
pub fn number() -> u32 {
    bytes().map_or(0, u32::from_ne_bytes)
}

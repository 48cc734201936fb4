//! What the push loop needs of a destination.

use std::time::Duration;

use crate::model::SessionId;

pub trait Sink {
    /// The ending of this sink's cursor files. Each sink has its own.
    fn cursor_suffix(&self) -> &str;

    /// Delivers chained records as they lie in the log, each ended by a newline. `Ok` means that all of them are
    /// safely stored. After a failure or a crash the same records come again.
    fn send(&mut self, session: &SessionId, lines: &[u8]) -> Result<(), Failure>;
}

#[derive(Debug)]
pub struct Failure {
    /// Holds no token or password.
    pub message: String,
    /// Whether to try at once with another session would only add to the wait, or to the server's load.
    pub is_busy: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_busy: false, retry_after: None }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

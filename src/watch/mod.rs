//! What goes on beside the app: the stop file, its ports and their traffic, and the OOM killer.

pub mod answers;
pub mod oom;
pub mod ports;
pub mod quiet;
pub mod replies;
pub mod stop_file;

use std::time::Instant;

/// What a sample of the traffic says of a drain.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Drained,
    /// Sample again at this time.
    NotYet(Instant),
    Unknown,
}

//! `--probe`.

use super::client;
use crate::base::signal::{Signal, SignalSet};
use crate::base::status::Status;
use crate::config::request::Request;
use crate::log::Seconds;
use crate::sys::process::{self, Wait};
use crate::sys::signals;
use std::time::{Duration, Instant};

/// The request runs in a child, so that one limit covers the name lookup too.
pub fn probe(request: &Request, limit: Duration) -> u8 {
    let failed = |cause: &dyn std::fmt::Display| {
        error!("probe failed: {cause}");
        1
    };
    let child = match process::fork(&mut || client::send(request).map_or_else(|cause| failed(&cause), |()| 0))
    {
        Ok(child) => child,
        Err(error) => return failed(&crate::log::cause(error)),
    };
    let deadline = Instant::now() + limit;
    let awaited = SignalSet::of(Signal::CHLD).with(Signal::INT).with(Signal::TERM);
    let cause = loop {
        let left = deadline.saturating_duration_since(Instant::now());
        match (signals::take(awaited, Some(left)), process::wait_any()) {
            (_, Wait::Ended(pid, status)) if pid == child => return (status != Status::SUCCESS).into(),
            (Some(received), _) if received.signal != Signal::CHLD => {
                break format!("ended by {}", received.signal);
            }
            _ if left.is_zero() => break format!("no answer within {}", Seconds(limit)),
            _ => {}
        }
    };
    let _ = signals::send(child, Signal::KILL, None);
    failed(&cause)
}

//! Sleeping until the next signal, descriptor or deadline.

use crate::base::signal::SignalSet;
use crate::sys::signals::{self, Received};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::time::TimeSpec;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

/// How often to look at what the kernel cannot wake us for.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Woken {
    /// The first of those pending.
    pub signal: Option<Received>,
    /// Some descriptor may be readable.
    pub readable: bool,
    pub alarm: bool,
}

#[derive(Default)]
pub struct Waiter {
    /// Made when there is first something to wait for beside signals.
    pending: Option<OwnedFd>,
}

impl Waiter {
    pub fn wait(
        &mut self,
        descriptors: Vec<BorrowedFd>,
        alarm: Option<(BorrowedFd, PollFlags)>,
        until: Option<Instant>,
    ) -> Woken {
        let mut limit = until.map(|until| until.saturating_duration_since(Instant::now()));
        let mut woken = Woken { readable: !descriptors.is_empty(), ..Woken::default() };
        if woken.readable || alarm.is_some() {
            match self.poll(descriptors, alarm, limit) {
                Ok(polled) => (woken, limit) = (polled, Some(Duration::ZERO)),
                Err(_) if woken.readable => {
                    limit = Some(limit.map_or(POLL_INTERVAL, |limit| limit.min(POLL_INTERVAL)))
                }
                Err(_) => {}
            }
        }
        Woken { signal: signals::take(SignalSet::ALL, limit), ..woken }
    }

    fn poll(
        &mut self,
        descriptors: Vec<BorrowedFd>,
        alarm: Option<(BorrowedFd, PollFlags)>,
        limit: Option<Duration>,
    ) -> nix::Result<Woken> {
        let (pending, count) = (self.pending.take().map_or_else(signals::pending_fd, Ok)?, descriptors.len());
        let readers = descriptors
            .into_iter()
            .chain([AsFd::as_fd(self.pending.insert(pending))])
            .map(|fd| (fd, PollFlags::POLLIN));
        let mut all: Vec<PollFd> = readers.chain(alarm).map(|(fd, flags)| PollFd::new(fd, flags)).collect();
        ppoll(&mut all, limit.map(TimeSpec::from_duration), None)?;
        let is_ready = |fd: &PollFd| fd.any() != Some(false);
        Ok(Woken {
            signal: None,
            readable: all.iter().take(count).any(is_ready),
            alarm: all.get(count + 1).is_some_and(is_ready),
        })
    }
}

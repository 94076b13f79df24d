//! Whether the OOM killer is behind a SIGKILL. The cgroup only counts its victims, so the count is
//! kept fresh: an old kill must not be blamed for a new one.

use crate::inspect::oom::OomCount;
use nix::poll::PollFlags;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

/// A victim is gone this soon after the kernel's alarm.
const AFTERMATH: Duration = Duration::from_millis(500);

pub enum Blame {
    Oom,
    /// It has struck since the last look, but the kernel does not say when.
    MaybeOom,
    NotOom,
}

pub struct OomWatch {
    count: OomCount,
    known: Option<u64>,
    /// When the kills so far become old ones.
    pub due: Option<Instant>,
}

impl OomWatch {
    pub fn new() -> Option<Self> {
        OomCount::open().map(|count| Self { known: count.kills(), count, due: None })
    }

    pub fn alarm(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        self.count.alarm().filter(|_| self.due.is_none())
    }

    pub fn on_alarm(&mut self) {
        self.due = Some(Instant::now() + AFTERMATH);
    }

    pub fn forget_old_kills(&mut self) {
        (self.known, self.due) = (self.count.kills(), None);
    }

    pub fn blame(&self) -> Blame {
        match self.known.zip(self.count.kills()) {
            Some((before, now)) if now > before && self.count.alarm().is_some() => Blame::Oom,
            Some((before, now)) if now > before => Blame::MaybeOom,
            _ => Blame::NotOom,
        }
    }
}

//! The restart policy and its back-off.

use crate::config::Restart;
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A run this long resets the back-off.
const HEALTHY_RUN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Restarts {
    pub starts: u32,
    started: Option<Instant>,
    backoff: Duration,
}

impl Restarts {
    pub fn started(&mut self, now: Instant) {
        (self.starts, self.started) = (self.starts.saturating_add(1), Some(now));
    }

    pub fn ended(&mut self, now: Instant) {
        if self.started.take().is_some_and(|started| now >= started + HEALTHY_RUN) {
            self.forgive();
        }
    }

    pub fn forgive(&mut self) {
        self.backoff = Duration::ZERO;
    }

    pub fn are_used_up(&self, policy: Restart) -> bool {
        matches!(policy, Restart::OnFailure { limit: Some(limit) } if self.starts > limit)
    }

    pub fn next_backoff(&mut self) -> Duration {
        self.backoff = (self.backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        self.backoff
    }
}

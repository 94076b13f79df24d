//! What a stop is to do, and by when.

use crate::base::signal::Signal;
use crate::config::hook::Hook;
use crate::config::{Config, budget};
use std::time::Instant;

/// How the app learns of the stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Means {
    /// The stop signal, or a known server's own.
    Signal,
    /// `--stop-with signal:SIG`.
    Substitute(Signal),
    /// Any other `--stop-with`.
    Hook,
    /// Ctrl-C has reached its process group already.
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The stop signal as it came.
    pub received: Signal,
    pub means: Means,
    /// When waiting for what may never happen ends.
    pub patience: Instant,
    /// When the real signal follows one that was sent in its place.
    pub last_call: Option<Instant>,
}

impl Terms {
    /// For a stop that `began` with `received`, is to tell the app `now`, and ends in SIGKILL at `deadline`.
    pub fn new(
        config: &Config,
        received: Signal,
        began: Instant,
        now: Instant,
        deadline: Option<Instant>,
    ) -> Self {
        let means = match config.hooks.stop_with() {
            None => Means::Signal,
            Some(Hook::Signal(signal)) => Means::Substitute(*signal),
            Some(_) => Means::Hook,
        };
        let left = deadline.map(|deadline| deadline.saturating_duration_since(now));
        let patience = now
            + budget::patience(
                left.filter(|&left| config.grace.is_some() || left <= budget::LEFTOVERS_LIMIT),
            );
        let limit = budget::default_last_call(config);
        let last_call = match left {
            Some(left) => now + left.saturating_sub(budget::LAST_CALL_LEAD).max(left / 2),
            // After so long a drain, the platform's limit cannot be its default one.
            None if now + budget::LAST_CALL_LEAD > began + limit => now + limit,
            None => began + limit,
        };
        // A stop command may rightly take minutes, and only --grace says how many.
        let last_call = (means == Means::Signal || config.grace.is_some()).then_some(last_call);
        Self { received, means, patience, last_call }
    }

    /// For what the app has left behind.
    pub fn for_leftovers(config: &Config, began: Instant, now: Instant, deadline: Option<Instant>) -> Self {
        let terms = Self::new(config, Signal::TERM, began, now, deadline);
        Self { means: Means::Signal, last_call: terms.last_call.or(Some(terms.patience)), ..terms }
    }
}

//! Where the life cycle can be.

use super::hooks::HookRun;
use super::{Outcome, Stage};
use crate::base::signal::{Signal, SignalSet};
use std::time::{Duration, Instant};

/// Early enough to be in the log before Docker's default 10 s are over.
pub const NOTICE_AFTER: Duration = Duration::from_secs(5);
pub const LAST_NOTICE: Duration = Duration::from_secs(9);
/// The survey is over long before the deadline, however much there is to see.
const SURVEY_LEAD: Duration = Duration::from_millis(500);

/// Within one run of the app, states only advance, in this order.
#[derive(Clone, Copy, Debug)]
pub enum State {
    /// With the last signal that was passed on, and when.
    Running(Option<(Signal, Instant)>),
    PreStop(Stop, HookRun),
    /// Until that time at the latest.
    Draining(Stop, Instant),
    /// With the `--stop-with` hook, while that runs.
    Told(Stop, Option<HookRun>),
    /// The app has ended, and what it left is being stopped.
    Leftovers(Stop, Ending),
    /// SIGKILL has been sent to all, and is waited for until that time.
    Killed(Ending, Instant),
    PostStop(Ending, HookRun),
    /// No app: paused, held offline by the stop file, or waiting to restart at that time.
    Down(Option<Ending>, Option<Instant>),
    Done,
}

/// A stop that is under way.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub began: Instant,
    /// What the app is to be told with.
    pub signal: Signal,
    /// The stop signals that have come.
    pub seen: SignalSet,
    /// It came as the server's own signal, so no other is owed.
    pub is_servers_own: bool,
    /// With no `--grace`, SIGKILL is left to someone else.
    pub is_open_ended: bool,
    pub deadline: Option<Instant>,
    pub survey_at: Option<Instant>,
    pub notice_at: Option<Instant>,
}

/// How a run of the app has ended.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub outcome: Outcome,
    pub in_a_stop: bool,
    pub hooks_have_run: bool,
}

impl Stop {
    pub fn new(now: Instant, signal: Signal, grace: Option<Duration>) -> Self {
        let seen = SignalSet::of(signal);
        let stop = Self {
            began: now,
            signal,
            seen,
            is_servers_own: false,
            is_open_ended: false,
            deadline: None,
            survey_at: None,
            notice_at: None,
        };
        grace.map_or(stop, |grace| stop.ending_within(grace, now))
    }

    /// Takes in a further stop signal, and returns whether it is new.
    pub fn add(&mut self, signal: Signal) -> bool {
        let is_new = !self.seen.has(signal);
        self.seen = self.seen.with(signal);
        // An app that is yet to be told may be one that survives INT.
        if is_new && signal != Signal::INT {
            self.signal = signal;
        }
        is_new
    }

    /// The only way to set the deadline, so that nothing moves it.
    pub fn ending_within(self, limit: Duration, now: Instant) -> Self {
        let survey_at = (limit >= 2 * SURVEY_LEAD).then(|| now + (limit - SURVEY_LEAD));
        if self.deadline.is_some() { self } else { Self { deadline: Some(now + limit), survey_at, ..self } }
    }
}

impl State {
    pub fn stop(&mut self) -> Option<&mut Stop> {
        match self {
            Self::PreStop(stop, _)
            | Self::Draining(stop, _)
            | Self::Told(stop, _)
            | Self::Leftovers(stop, _) => Some(stop),
            Self::Running(_) | Self::Killed(..) | Self::PostStop(..) | Self::Down(..) | Self::Done => None,
        }
    }

    /// `None` once nothing of the app can be signalled.
    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::Running(_) => Some(Stage::Running),
            Self::PreStop(..) => Some(Stage::PreStop),
            Self::Draining(..) => Some(Stage::Draining),
            Self::Told(..) => Some(Stage::Told),
            Self::Leftovers(..) => Some(Stage::Leftovers),
            Self::Killed(..) | Self::PostStop(..) | Self::Down(..) | Self::Done => None,
        }
    }

    /// When it next needs a tick.
    pub fn due(mut self) -> Option<Instant> {
        let own = match self {
            Self::PreStop(_, hooks) | Self::Told(_, Some(hooks)) | Self::PostStop(_, hooks) => hooks.due,
            Self::Draining(_, until) | Self::Killed(_, until) => Some(until),
            Self::Down(_, restart_at) => restart_at,
            Self::Running(_) | Self::Told(_, None) | Self::Leftovers(..) | Self::Done => None,
        };
        let stops =
            self.stop().map(|stop| [stop.deadline, stop.survey_at, stop.notice_at]).unwrap_or_default();
        stops.into_iter().chain([own]).flatten().min()
    }
}

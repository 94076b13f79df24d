//! What the life cycle hears, and what it answers.

use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::budget::Drain;
use crate::config::hook::HookId;
use crate::rule::Terms;
use crate::sys::signals::Payload;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub signal: Signal,
    pub payload: Option<Payload>,
    /// It came from a container runtime, which will follow it with its own SIGKILL.
    pub from_platform: bool,
    /// The app is a known server, and this is its graceful signal.
    pub servers_own: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Signal(Arrival),
    StopFile {
        present: bool,
    },
    /// Ctrl-C went from the terminal straight to the app, whose launcher has died of it.
    Interrupted,
    /// The time that `Lifecycle::due` named has come.
    Tick,
    /// With the exit code that says why.
    StartFailed(u8),
    HookEnded {
        ok: bool,
    },
    /// The drain can end before its time.
    Drained,
    AppEnded {
        status: Status,
        we_sent_kill: bool,
    },
    AllGone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Start,
    Forward(Signal, Option<Payload>),
    /// Stop this process too, as dumb-init does.
    Suspend,
    /// Answered with `HookEnded`. A post-stop hook learns the outcome.
    RunHook(HookId, Option<Outcome>),
    /// Kill the running hook and its children.
    EndHook,
    /// Answered with `Drained`, unless `EndDrain` comes first.
    WatchTraffic(Drain),
    EndDrain,
    /// Run the stop rule. Answered with `AppEnded`.
    Tell(Terms),
    /// Tell the app with this signal too.
    Retell(Signal),
    /// The `--stop-with` hook has failed, so the signal takes its place.
    HookFailed,
    /// Answered with `AllGone`. Outsiders are spared by an app that will start again.
    StopLeftovers {
        terms: Terms,
        outsiders: bool,
    },
    /// Gather now what the SIGKILL line will say, since nothing may delay the SIGKILL.
    Survey,
    /// Answered with `AppEnded` if it has not been, and then with `AllGone`.
    KillAll {
        stage: Stage,
        outsiders: bool,
    },
    Report(Report),
    Exit(u8),
}

/// Where a stop stands, for messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Running,
    PreStop,
    Draining,
    Told,
    Leftovers,
}

/// What is worth a line in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    StopBegan(Cause, Instant),
    Draining,
    DrainEnded,
    SkippedAhead,
    HookTimedOut(HookId, Duration),
    StillWaiting { stage: Stage, has_deadline: bool },
    AppEnded(Status),
    ForeignKill(Stage),
    StagesSkipped(Signal),
    Unkillable,
    Offline,
    Restarting { count: u32, after: Duration, code: u8 },
    BackOnline,
    GaveUp { restarts: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Signal(Signal),
    StopFile,
    Terminal,
}

/// Why a run of the app ended, as post-stop hooks are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// By itself.
    Exited,
    /// By itself, of a signal.
    Crashed,
    /// In a stop, in time.
    Stopped,
    /// Of our SIGKILL.
    Deadline,
    /// Of someone else's.
    Killed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// After `--ok-exit`.
    pub code: u8,
    pub reason: Reason,
}

impl Outcome {
    pub fn new(status: Status, we_sent_kill: bool, in_a_stop: bool, ok_exit: &[u8]) -> Self {
        let reason = match status {
            _ if status.is(Signal::KILL) && we_sent_kill => Reason::Deadline,
            _ if status.is(Signal::KILL) => Reason::Killed,
            _ if in_a_stop => Reason::Stopped,
            Status::Killed(_) => Reason::Crashed,
            Status::Exited(_) => Reason::Exited,
        };
        let is_excused = reason != Reason::Deadline && ok_exit.contains(&status.code());
        Self { code: if is_excused { 0 } else { status.code() }, reason }
    }
}

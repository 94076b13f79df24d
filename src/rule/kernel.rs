//! All that the rule can see and do. The supervisor gives it the real kernel, and `--explain` and
//! the tests give it a model.

use crate::base::secret::Secret;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::inspect::descriptors::Stdio;
use crate::inspect::process::{Masks, Stat};
use crate::inspect::sockets::{Socket, States};
use nix::unistd::Pid;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A fact that cannot be read is `None`: unknown, not false.
pub trait Kernel {
    fn now(&self) -> Instant;
    /// On the clock of `Stat::born`.
    fn uptime(&self) -> Duration;
    fn init(&self) -> Pid;
    fn stat(&self, pid: Pid) -> Option<Stat>;
    fn masks(&self, pid: Pid) -> Option<Masks>;
    fn command_line(&self, pid: Pid) -> Vec<Secret>;
    /// The text of the file that a shell runs.
    fn script(&self, pid: Pid) -> Option<Secret>;
    fn stdio(&self, pid: Pid) -> Option<Stdio>;
    /// Oldest first.
    fn children(&self, pid: Pid) -> Vec<Pid>;
    /// Those that entered the namespace from outside, as with `docker exec`.
    fn outsiders(&self) -> Vec<Pid>;
    /// The namespace's TCP sockets.
    fn sockets(&self, states: States) -> Rc<[Socket]>;
    /// Those of them that a process holds.
    fn held(&self, pid: Pid, states: States) -> Option<Vec<Socket>>;
    /// Whether any child of ours is in the group.
    fn has_child_in(&self, group: Pid) -> bool;

    /// Returns whether it was sent.
    fn send(&self, pid: Pid, signal: Signal) -> bool;
    fn send_group(&self, group: Pid, signal: Signal) -> bool;
    /// Keeps the pipe that is the process's stdin from ending, until the result is dropped.
    fn hold_input(&self, pid: Pid) -> Option<Box<dyn HeldPipe>>;
    /// Asks that `status` should know how the process ends, even if another reaps it.
    fn remember(&self, pid: Pid);
    fn status(&self, pid: Pid) -> Option<Status>;
    fn note(&self, note: Note, name: &str);
}

pub trait HeldPipe {
    fn is_empty(&self) -> bool;
}

/// What is worth a line in the log, about a process or a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    Telling(Signal),
    HadSignal,
    MayHaveSignal,
    LastCall(Signal),
    Escalating(Signal),
    /// A script has lines that will not run.
    CutShort,
    /// A leftover that ignores TERM was killed.
    Deaf,
    /// `--app` matches nothing.
    NoSuchApp,
}

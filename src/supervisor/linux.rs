//! The real kernel, as the stop rule sees it.

use super::report;
use crate::base::secret::Secret;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::inspect::descriptors::{self, Allowance, Stdio};
use crate::inspect::process::{self, Masks, Stat};
use crate::inspect::sockets::{self, Socket, States};
use crate::rule::kernel::{HeldPipe, Kernel, Note};
use crate::sys::process::{PidFd, has_child_in};
use crate::sys::signals::{self, Namespace, Payload};
use nix::errno::Errno;
use nix::unistd::{Pid, getpid};
use std::cell::{Cell, OnceCell, RefCell};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

const PIDFD_LIMIT: u64 = 64;
/// Descriptors that pidfds leave free, for reading /proc.
const SPARE_DESCRIPTORS: u64 = 64;

/// What is read at most once in a turn of the loop.
#[derive(Default)]
struct Turn {
    sockets: Vec<(States, Rc<[Socket]>)>,
    allowance: Allowance,
}

#[derive(Default)]
pub struct Linux {
    is_visible: OnceCell<bool>,
    /// From then on nothing is read, so that no look delays SIGKILL.
    deadline: Cell<Option<Instant>>,
    turn: RefCell<Turn>,
    pidfds: RefCell<Vec<(Pid, PidFd)>>,
    said_cut_short: Cell<bool>,
    said_not_permitted: Cell<bool>,
}

impl Linux {
    pub fn begin_turn(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
        self.turn.take();
    }

    pub fn is_late(&self) -> bool {
        self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn may_read(&self) -> Option<()> {
        (!self.is_late() && *self.is_visible.get_or_init(process::is_visible)).then_some(())
    }

    /// The caller has just seen that `pid` is a descendant, or is its parent and has not reaped it.
    pub fn queue(&self, pid: Pid, signal: Signal, payload: Option<Payload>) -> bool {
        self.noted(pid, signal, signals::send(pid, signal, payload))
    }

    pub fn descendants(&self, root: Pid) -> Vec<Pid> {
        self.may_read()
            .into_iter()
            .flat_map(|()| process::descendants(root))
            .take_while(|_| !self.is_late())
            .collect()
    }

    fn noted(&self, pid: Pid, signal: Signal, outcome: nix::Result<()>) -> bool {
        match outcome {
            Ok(()) => debug!("sent {signal} to pid {pid}"),
            Err(Errno::EPERM) if !self.said_not_permitted.replace(true) => {
                warn!(
                    "not permitted to send {signal} to pid {pid}, which runs as another user; give the container CAP_KILL"
                );
            }
            Err(error) => debug!("cannot send {signal} to pid {pid}: {}", crate::log::cause(error)),
        }
        outcome.is_ok()
    }
}

impl Kernel for Linux {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn uptime(&self) -> Duration {
        process::uptime()
    }

    fn init(&self) -> Pid {
        getpid()
    }

    fn stat(&self, pid: Pid) -> Option<Stat> {
        self.may_read().and_then(|()| process::stat(pid))
    }

    fn masks(&self, pid: Pid) -> Option<Masks> {
        self.may_read().and_then(|()| process::masks(pid))
    }

    fn command_line(&self, pid: Pid) -> Vec<Secret> {
        self.may_read().map(|()| process::command_line(pid)).unwrap_or_default()
    }

    fn script(&self, pid: Pid) -> Option<Secret> {
        self.may_read().and_then(|()| descriptors::script(pid))
    }

    fn stdio(&self, pid: Pid) -> Option<Stdio> {
        self.may_read().and_then(|()| descriptors::stdio(pid))
    }

    fn children(&self, pid: Pid) -> Vec<Pid> {
        self.may_read().map(|()| process::children(pid)).unwrap_or_default()
    }

    fn outsiders(&self) -> Vec<Pid> {
        let mut found = if Namespace::owned().is_some_and(Namespace::has_others) {
            self.children(Pid::from_raw(0))
        } else {
            Vec::new()
        };
        found.retain(|&pid| pid != getpid());
        found
    }

    fn sockets(&self, states: States) -> Rc<[Socket]> {
        let tables = &mut self.turn.borrow_mut().sockets;
        let known = tables.iter().find(|(other, _)| *other == states).map(|(_, table)| table.clone());
        known.unwrap_or_else(|| {
            let table: Rc<[Socket]> =
                self.may_read().and_then(|()| sockets::list(states)).unwrap_or_default().into();
            tables.push((states, table.clone()));
            table
        })
    }

    fn held(&self, pid: Pid, states: States) -> Option<Vec<Socket>> {
        let sockets = self.may_read().map(|()| self.sockets(states))?;
        descriptors::held(pid, &sockets, &self.turn.borrow().allowance)
    }

    fn has_child_in(&self, group: Pid) -> bool {
        has_child_in(group)
    }

    fn send(&self, pid: Pid, signal: Signal) -> bool {
        self.queue(pid, signal, None)
    }

    fn send_group(&self, group: Pid, signal: Signal) -> bool {
        has_child_in(group) && self.noted(group, signal, signals::send_group(group, signal))
    }

    fn hold_input(&self, pid: Pid) -> Option<Box<dyn HeldPipe>> {
        Some(Box::new(descriptors::open_input(pid)?))
    }

    fn remember(&self, pid: Pid) {
        let mut pidfds = self.pidfds.borrow_mut();
        let has_room = || {
            (pidfds.len() as u64) < PIDFD_LIMIT.min(crate::sys::fd::limit().saturating_sub(SPARE_DESCRIPTORS))
        };
        if pidfds.iter().all(|(other, _)| *other != pid) && has_room() {
            pidfds.extend(PidFd::open(pid).map(|fd| (pid, fd)));
        }
    }

    fn status(&self, pid: Pid) -> Option<Status> {
        self.pidfds.borrow().iter().find(|(other, _)| *other == pid)?.1.status()
    }

    fn note(&self, note: Note, name: &str) {
        if note != Note::CutShort || !self.said_cut_short.replace(true) {
            report::note(note, name);
        }
    }
}

impl HeldPipe for OwnedFd {
    fn is_empty(&self) -> bool {
        crate::sys::fd::unread(self.as_fd()) == 0
    }
}

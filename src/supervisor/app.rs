//! The running app: starting it, and noticing when it stops or ends.

use super::delivery;
use super::forwarding::View;
use super::stopping::Stopping;
use crate::config::{Config, Target};
use crate::lifecycle::{Event, Lifecycle};
use crate::process::Spawner;
use crate::process::terminal::Terminal;
use crate::signal::Signal;
use crate::status::Status;
use crate::sys::signals::Namespace;
use crate::tree::{Farewell, Peephole};
use nix::unistd::{Pid, getpgid, getpgrp, getpid};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

pub struct App<'a> {
    pub(super) config: &'a Config,
    pub(super) init: Pid,
    pub(super) namespace: Option<Namespace>,
    pub(super) terminal: Option<Terminal>,
    /// Until it is reaped.
    pub(super) child: Option<Pid>,
    pub(super) run: Option<Run>,
    /// Whether the last `wait` found that we have no children at all.
    pub(super) childless: bool,
    /// The graceful signal of the server that the app was last seen to be.
    pub(super) server: Option<Signal>,
    /// The process group of the latest hook, which is no part of the app.
    pub(super) hook_group: Option<Pid>,
    pub(super) view: Option<View>,
}

/// One start of the app.
pub(super) struct Run {
    pub group: Pid,
    pub started: Instant,
    peephole: Option<Peephole>,
    pub stopped: bool,
    /// The child's, if it ended before any walk of the tree began.
    pub status: Option<Status>,
    pub last_orphan: Option<Status>,
    /// What the child or its group was told with, where no walk of the tree did the telling.
    pub told_directly: Option<Farewell>,
    pub stopping: Option<Stopping>,
    pub sweep_begins: bool,
    /// The child was told for want of /proc, and may be only a launcher.
    pub blind: bool,
}

impl Run {
    /// The app's status, if nothing more ends. Under `--wait-all`, a parent's clean exit only
    /// says that its daemon has started.
    pub fn standing_status(&self) -> Option<Status> {
        self.status.map(|status| self.last_orphan.filter(|_| status == Status::SUCCESS).unwrap_or(status))
    }
}

impl<'a> App<'a> {
    pub fn new(config: &'a Config, namespace: Option<Namespace>) -> Self {
        Self {
            config,
            init: namespace.map_or_else(getpid, Namespace::init),
            namespace,
            terminal: Terminal::find(),
            child: None,
            run: None,
            childless: false,
            server: None,
            hook_group: None,
            view: None,
        }
    }

    pub fn start(&mut self, spawner: &Spawner) -> Result<(), u8> {
        // Ctrl-C has to reach us to end a series of restarts, so such an app has to ask for the terminal.
        let mut terminal =
            self.terminal.as_mut().filter(|terminal| !self.config.restarts() && terminal.is_ours_to_lend());
        let started = spawner.start_app(&self.config.command, terminal.as_deref());
        match (&mut terminal, started) {
            (Some(terminal), Ok(child)) => terminal.lend(child),
            (Some(terminal), Err(_)) => terminal.give_to(getpgrp()),
            (None, _) => {}
        }
        (self.childless, self.hook_group, self.run) = (false, None, None);
        let child = started?;
        // The app may be on this CPU, and what is left of our own start can wait.
        std::thread::yield_now();
        info!("started pid {child}");
        let needed = self.config.target == Target::App || self.config.knows_servers();
        let peephole = needed.then(|| Peephole::open(child)).flatten();
        self.child = Some(child);
        self.run = Some(Run {
            group: child,
            started: Instant::now(),
            peephole,
            stopped: false,
            status: None,
            last_orphan: None,
            told_directly: None,
            stopping: None,
            sweep_begins: false,
            blind: false,
        });
        Ok(())
    }

    pub fn own_descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.peephole()
            .into_iter()
            .flat_map(Peephole::descriptors)
            .chain(self.terminal.as_ref().map(|terminal| terminal.fd.as_fd()))
    }

    pub fn take_terminal_back(&mut self) {
        self.terminal.iter_mut().for_each(Terminal::take_back);
    }

    pub fn hook_started(&mut self, group: Option<Pid>) {
        (self.childless, self.hook_group) = (self.childless && group.is_none(), group);
    }

    pub(super) fn stopping(&self) -> Option<&Stopping> {
        self.run.as_ref()?.stopping.as_ref()
    }

    pub(super) fn peephole(&self) -> Option<&Peephole> {
        self.run.as_ref()?.peephole.as_ref()
    }

    pub fn stopped(&mut self, pid: Pid, signal: Signal) {
        let Some(run) = &mut self.run else { return };
        run.stopped |= self.child == Some(pid);
        let in_group = getpgid(Some(pid)) == Ok(run.group);
        if in_group && self.terminal.as_mut().is_some_and(|terminal| terminal.app_stopped(run.group, signal))
        {
            let _ = delivery::to_group(run.group, Signal::CONT);
        }
    }

    /// Any child of ours has been reaped.
    pub fn ended(&mut self, pid: Pid, status: Status, life: &Lifecycle) -> Option<Event> {
        let was_child = self.child.take_if(|child| *child == pid).is_some();
        if !was_child && self.config.log_reaped {
            warn!("reaped pid {pid}, which {status}");
        }
        let run = self.run.as_mut()?;
        if let Some(stopping) = &mut run.stopping {
            stopping.ended(pid, status);
        } else if was_child {
            return self.child_ended(status, life);
        } else if self.hook_group.is_none_or(|hook| hook != pid && status != Status::Killed(Signal::KILL)) {
            // Neither a hook, nor one of the children that a hook is killed with.
            run.last_orphan = Some(status);
        }
        None
    }
}

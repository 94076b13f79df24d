//! One run of the app: passing signals on, driving the stop rule, and SIGKILL.

use super::linux::Linux;
use super::wait::POLL_INTERVAL;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::{Config, Target};
use crate::inspect::sockets::{State, States};
use crate::lifecycle::Event;
use crate::rule::kernel::Kernel;
use crate::rule::process::Process;
use crate::rule::tree::{Processes, Tree};
use crate::rule::{self, Stop, Terms, exit_code, forward};
use crate::sys::signals::{Namespace, Payload};
use nix::unistd::{Pid, getpid};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A clean exit this soon after the start, with processes left, looks like a daemon's.
const DAEMONISING: Duration = Duration::from_secs(10);
/// A request that comes this long after the app was told was not already on its way.
const SETTLING: Duration = Duration::from_millis(250);

/// What the life cycle has asked for, and is yet to hear the end of.
enum Work<'a> {
    Running,
    StoppingApp(Stop<'a>),
    StoppingLeftovers(Stop<'a>),
    Killing,
    Nothing,
}

/// How far the reaping has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Children {
    /// Zombies may be waiting, though no SIGCHLD is.
    ToReap,
    Alive,
    None,
}

/// What a stop is waiting for, in words that are safe to log.
#[derive(Clone, Default)]
pub struct Survey {
    pub names: Vec<String>,
    /// One that may be the app and has not been told: as a process, and as `--app` would name it.
    pub untold: Option<(String, String)>,
    /// Connections that have brought requests since the app was told.
    pub kept_alive: usize,
}

pub struct App<'a> {
    linux: Rc<Linux>,
    pub tree: Rc<Tree<'a>>,
    started: Instant,
    told: Option<Instant>,
    work: Work<'a>,
    pub due: Option<Instant>,
    /// The last that was taken before the deadline.
    pub survey: Survey,
}

impl<'a> App<'a> {
    pub fn new(config: &'a Config, child: Pid) -> Self {
        let linux = Rc::new(Linux::default());
        let tree = Rc::new(Tree::new(linux.clone(), config, child));
        Self {
            linux,
            tree,
            started: Instant::now(),
            told: None,
            work: Work::Running,
            due: None,
            survey: Survey::default(),
        }
    }

    pub fn begin_turn(&self, deadline: Option<Instant>) {
        self.linux.begin_turn(deadline);
    }

    /// A look that leaves no trace, from `pid` down.
    pub fn glance_at(&self, pid: Pid) -> Tree<'a> {
        let tree = Tree::new(self.linux.clone(), self.tree.config, pid);
        tree.child.ended.set(pid == self.tree.child.pid && self.tree.child.ended.get());
        tree.hook.set(self.tree.hook.get());
        tree
    }

    pub fn forward(&self, signal: Signal, payload: Option<Payload>) {
        let (tree, linux) = (self.glance_at(self.tree.child.pid), &self.linux);
        let (group, child) = (tree.child.pid, (!tree.child.ended.get()).then_some(tree.child.pid));
        self.tree.sent_kill.set(self.tree.sent_kill.get() || signal == Signal::KILL);
        let recipients: Vec<Pid> = match tree.config.target {
            Target::App => forward::recipients(&tree, signal).iter().map(|process| process.pid).collect(),
            Target::Child => child.into_iter().collect(),
            // No call sends a value to a group, so each member gets its own.
            Target::Group if payload.is_some() => linux
                .descendants(getpid())
                .into_iter()
                .filter(|&pid| linux.stat(pid).is_some_and(|stat| stat.group == group))
                .collect(),
            Target::Group => Vec::new(),
        };
        // An app may leave the group that we made for it.
        let recipients = if recipients.is_empty() && !linux.send_group(group, signal) {
            child.into_iter().collect()
        } else {
            recipients
        };
        for pid in recipients {
            linux.queue(pid, signal, payload);
        }
    }

    /// Whether the app is a known server that stops on `signal`.
    pub fn stops_on(&self, signal: Signal) -> bool {
        let tree = self.glance_at(self.tree.child.pid);
        forward::recipients(&tree, signal)
            .iter()
            .any(|process| tree.facts(process).own_stop_signal() == Some(signal))
    }

    /// Until now every orphan was the app's own.
    pub fn hook_begins(&self, start: &dyn Fn() -> Option<Pid>) -> Option<Pid> {
        if self.tree.hook.get().is_none() && !self.tree.at_leftovers.get() {
            self.tree.orphans(false);
        }
        start().inspect(|&hook| self.tree.hook.set(Some(hook)))
    }

    /// With its children, those that have left its process group too.
    pub fn kill_hook(&self, hook: Pid) {
        let below = self.linux.descendants(hook);
        self.linux.send_group(hook, Signal::KILL);
        below.into_iter().for_each(|pid| _ = self.linux.send(pid, Signal::KILL));
    }

    pub fn tell(&mut self, terms: Terms) {
        self.told = Some(Instant::now());
        self.begin(Work::StoppingApp(Stop::of_app(self.tree.clone(), terms)));
    }

    pub fn stop_leftovers(&mut self, terms: Terms, outsiders: bool) {
        self.work = Work::Nothing;
        self.begin(Work::StoppingLeftovers(Stop::of_leftovers(self.tree.clone(), terms, outsiders)));
    }

    /// What an app that exited cleanly has left, if that looks like a daemon.
    pub fn daemon(&self) -> Option<Rc<Process>> {
        let is_daemon = |orphan: &Rc<Process>| {
            self.started.elapsed() < DAEMONISING
                || orphan.seen().stat.as_ref().is_some_and(|stat| stat.session == orphan.pid)
        };
        let has_exited = self.tree.child.status.get() == Some(Status::SUCCESS)
            && self.told.is_none()
            && self.tree.hook.get().is_none()
            && !self.tree.at_leftovers.get();
        has_exited.then(|| self.tree.orphans(false).into_iter().find(is_daemon)).flatten()
    }

    /// Returns the app's end, unless that has been reported.
    pub fn kill_all(&mut self, outsiders: bool) -> Option<Event> {
        match Namespace::owned().filter(|_| outsiders) {
            Some(namespace) => namespace.kill_others(),
            None => {
                self.linux.send_group(self.tree.child.pid, Signal::KILL);
                self.tree.send(&self.tree.child, Signal::KILL);
                // Before anything is resumed, or a script could start its next command.
                self.begin_turn(None);
                self.kill_descendants();
            }
        }
        self.tree.all_killed.set(true);
        let was_open = matches!(self.work, Work::Running | Work::StoppingApp(_));
        self.begin(Work::Killing);
        was_open.then(|| self.ended())
    }

    fn kill_descendants(&self) {
        self.linux.descendants(getpid()).into_iter().for_each(|pid| _ = self.linux.send(pid, Signal::KILL));
    }

    fn begin(&mut self, work: Work<'a>) {
        (self.work, self.due) = (work, Some(Instant::now()));
    }

    fn ended(&self) -> Event {
        Event::AppEnded {
            status: exit_code::of_container(&self.tree),
            we_sent_kill: self.tree.sent_kill.get(),
        }
    }

    pub fn wake(&mut self) {
        self.due = self.due.map(|_| Instant::now());
    }

    /// Moves the work on, and says when it is over. Only a reaped child's status is certain.
    pub fn advance(&mut self, children: Children, has_terminal: bool) -> Option<Event> {
        let (began, config) = (Instant::now(), self.tree.config);
        let is_due = self.due.is_some_and(|due| due <= began);
        let event = match &mut self.work {
            Work::Running if self.tree.child.ended.get() => {
                let by_ctrl_c = has_terminal
                    && config.target != Target::Child
                    && self.tree.child.status.get()?.is(Signal::INT);
                if by_ctrl_c {
                    return Some(Event::Interrupted);
                }
                (!config.wait_all || children == Children::None).then(|| self.ended())?
            }
            Work::StoppingApp(stop) | Work::StoppingLeftovers(stop) if is_due => {
                // A long look is followed by a rest as long, which bounds their share of a CPU.
                if let Some(wait) = stop.advance() {
                    self.due = Some(Instant::now() + wait.max(began.elapsed() / 4));
                    return None;
                }
                let is_over = children != Children::ToReap && !self.linux.is_late();
                is_over.then(|| if self.tree.at_leftovers.get() { Event::AllGone } else { self.ended() })?
            }
            Work::Killing if children == Children::None => Event::AllGone,
            Work::Killing if is_due => {
                // Those that were being forked, or are in no group of ours.
                self.kill_descendants();
                self.due = Some(Instant::now() + POLL_INTERVAL);
                return None;
            }
            Work::Running
            | Work::StoppingApp(_)
            | Work::StoppingLeftovers(_)
            | Work::Killing
            | Work::Nothing => return None,
        };
        (self.work, self.due) = (Work::Nothing, None);
        Some(event)
    }

    /// Those that were told and have not been seen to end. It reads nothing.
    pub fn awaited(&self) -> Vec<String> {
        let mut told: Processes = rule::outstanding(&self.tree);
        told.extend((told.is_empty() && !self.tree.child.ended.get()).then(|| self.tree.child.clone()));
        told.iter().map(ToString::to_string).collect()
    }

    pub fn take_survey(&mut self) -> &Survey {
        let tree = &self.tree;
        tree.facts(&tree.child);
        let waiting = rule::waiting_for(tree);
        let untold = waiting
            .untold
            .map(|process| (process.to_string(), process.seen().names.last().cloned().unwrap_or_default()));
        let ports: Vec<u16> =
            tree.told.borrow().iter().flat_map(|process| process.ports.borrow().clone()).collect();
        let since = self.told.map(|told| told.elapsed().saturating_sub(SETTLING)).unwrap_or_default();
        let open = if ports.is_empty() { Rc::default() } else { self.linux.sockets(States::OPEN) };
        let is_closed =
            |port| !open.iter().any(|socket| socket.state == State::Listen && socket.port == port);
        let closed: Vec<u16> = ports.into_iter().filter(|&port| is_closed(port)).collect();
        let is_used = |socket: &&crate::inspect::sockets::Socket| {
            socket.exchange.is_some_and(|exchange| exchange.since_received.max(exchange.since_sent) < since)
        };
        let kept_alive = crate::watch::answers::connections(&open, &closed).filter(is_used).count();
        self.survey = Survey { names: self.awaited(), untold, kept_alive };
        &self.survey
    }
}

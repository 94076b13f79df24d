//! The processes of one run of the app, as far as the rule has had to look at them.

use super::kernel::{Kernel, Note};
use super::known::{self, Kind};
use super::process::{Facts, Fate, Named, Process};
use super::terms::Terms;
use crate::base::signal::{Signal, SignalSet};
use crate::base::status::Status;
use crate::config::Config;
use crate::inspect::process::{Stat, State};
use crate::inspect::sockets::States;
use nix::unistd::Pid;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

/// How long a process gets to do what it does at once.
pub const GLANCE: Duration = Duration::from_millis(250);
/// No more of a family than this is looked at before a signal, so that looking never makes it late.
pub const CROWD: usize = 32;

pub type Processes = Vec<Rc<Process>>;

pub struct Tree<'a> {
    pub kernel: Rc<dyn Kernel + 'a>,
    pub config: &'a Config,
    /// The one that we started. Its pid is its process group's too.
    pub child: Rc<Process>,
    pub terms: Cell<Terms>,
    /// Whether the stop is past the app, and at what it left.
    pub at_leftovers: Cell<bool>,
    /// The signal that the child's whole group has had.
    pub group_told: Cell<Option<Signal>>,
    /// Those that have had a signal, in that order.
    pub told: RefCell<Processes>,
    /// Scripts that have had it, and are yet to be followed.
    pub trapping: RefCell<Processes>,
    /// The orphans that may be the app, and the status of the last that ended unseen.
    pub daemons: RefCell<Processes>,
    pub last_daemon: Cell<Option<Status>>,
    /// The process group of the latest hook. Once there has been one, a new orphan may be its.
    pub hook: Cell<Option<Pid>>,
    pub sent_kill: Cell<bool>,
    /// The deadline has come.
    pub all_killed: Cell<bool>,
    pub last_sent: Cell<Instant>,
    /// By pid.
    all: RefCell<Processes>,
}

impl<'a> Tree<'a> {
    pub fn new(kernel: Rc<dyn Kernel + 'a>, config: &'a Config, child: Pid) -> Self {
        let (now, child) = (kernel.now(), Rc::new(Process::new(child, Duration::MAX, Weak::new())));
        Self {
            kernel,
            config,
            all: RefCell::new(vec![child.clone()]),
            child,
            terms: Cell::new(Terms::for_leftovers(config, now, now, None)),
            at_leftovers: Cell::default(),
            group_told: Cell::default(),
            told: RefCell::default(),
            trapping: RefCell::default(),
            daemons: RefCell::default(),
            last_daemon: Cell::default(),
            hook: Cell::default(),
            sent_kill: Cell::default(),
            all_killed: Cell::default(),
            last_sent: Cell::new(now),
        }
    }

    // ---- Who is there

    pub fn all(&self) -> Processes {
        self.all.borrow().clone()
    }

    pub fn find(&self, pid: Pid) -> Option<Rc<Process>> {
        let all = self.all.borrow();
        all.get(all.binary_search_by_key(&pid, |process| process.pid).ok()?).cloned()
    }

    /// The record of `pid`, and whether it is new.
    fn record(&self, pid: Pid, parent: Weak<Process>, found: Duration) -> (Rc<Process>, bool) {
        if let Some(known) = self.find(pid).filter(|known| !known.ended.get() || !self.is_reused(known)) {
            return (known, false);
        }
        let (process, mut all) = (Rc::new(Process::new(pid, found, parent)), self.all.borrow_mut());
        let place = all.partition_point(|other| other.pid < pid);
        if all.get(place).is_some_and(|other| other.pid == pid) {
            all.remove(place);
        }
        all.insert(place, process.clone());
        (process, true)
    }

    /// All that it has had, those that have gone included: they may have left children.
    pub fn children(&self, parent: &Rc<Process>) -> Processes {
        if self.is_alive(parent) {
            let (pids, found) = (self.kernel.children(parent.pid), self.kernel.uptime());
            let records = pids.into_iter().map(|pid| self.record(pid, Rc::downgrade(parent), found));
            let new: Processes = records.filter_map(|(child, is_new)| is_new.then_some(child)).collect();
            parent.children.borrow_mut().extend(new);
        }
        parent.known_children()
    }

    /// Each has been looked at.
    pub fn live_children(&self, parent: &Rc<Process>) -> Processes {
        self.live(self.children(parent))
    }

    /// Those that are still there, each looked at.
    pub fn live(&self, mut processes: Processes) -> Processes {
        processes.retain(|process| self.is_alive(process));
        processes.iter().for_each(|process| _ = self.facts(process));
        processes
    }

    /// `roots` and what is alive beneath them, nearest first, up to `limit`.
    pub fn families(&self, roots: Processes, limit: usize) -> Processes {
        let (mut open, mut found) = (roots, Vec::new());
        open.truncate(4 * limit);
        while !open.is_empty() && found.len() < limit {
            let process = open.remove(0);
            if open.len() < limit {
                open.extend(self.children(&process));
            }
            found.extend(self.live(vec![process]));
        }
        found
    }

    /// The programs that it stands for, through any shells and launchers.
    pub fn front(&self, process: &Rc<Process>) -> Processes {
        if self.facts(process).kind != Kind::Shell && !self.is_launcher(process) {
            return vec![process.clone()];
        }
        self.live_children(process).iter().flat_map(|child| self.front(child)).collect()
    }

    /// Our living children but the one that we started, and on request those that entered from outside.
    pub fn orphans(&self, outsiders: bool) -> Processes {
        let mut pids = self.kernel.children(self.kernel.init());
        pids.extend(outsiders.then(|| self.kernel.outsiders()).into_iter().flatten());
        let (mut orphans, found) = (Vec::new(), self.kernel.uptime());
        for (orphan, is_new) in pids.into_iter().map(|pid| self.record(pid, Weak::new(), found)) {
            if is_new && self.hook.get().is_none() && !self.at_leftovers.get() {
                self.daemons.borrow_mut().push(orphan.clone());
            }
            orphans.push(orphan);
        }
        orphans.retain(|orphan| !self.is_child(orphan) && orphan.fate.get() != Fate::Abandoned);
        let is_hooks = |orphan: &Process| {
            !self.at_leftovers.get()
                && self.hook.get().is_some_and(|hook| orphan.seen().group() == Some(hook))
        };
        self.live(orphans).into_iter().filter(|orphan| !is_hooks(orphan)).collect()
    }

    /// One of our children has been reaped.
    pub fn reaped(&self, pid: Pid, status: Status) {
        // With no /proc, one that ends on the group's signal is taken for the app, hook or no hook.
        let may_be_app = self.hook.get().is_none()
            || (self.group_told.get().is_some() && self.child.seen().stat.is_none());
        match self.find(pid).filter(|process| process.status.get().is_none()) {
            Some(process) => {
                process.ended.set(true);
                process.status.set(Some(status));
            }
            None if may_be_app && self.child.ended.get() => self.last_daemon.set(Some(status)),
            None => {}
        }
    }

    // ---- What they are

    pub fn is_child(&self, process: &Process) -> bool {
        std::ptr::eq(process, &*self.child)
    }

    /// `None` if the pid is not this process's any more.
    pub fn stat(&self, process: &Process) -> Option<Stat> {
        self.kernel.stat(process.pid).filter(|stat| process.is(stat))
    }

    fn is_reused(&self, process: &Process) -> bool {
        self.kernel.stat(process.pid).is_some_and(|stat| !process.is(&stat))
    }

    /// `None` once it has ended. A child of ours lasts until we reap it, which gives its status for certain.
    pub fn state(&self, process: &Process) -> Option<State> {
        if process.ended.get() {
            return None;
        }
        let stat = self.stat(process);
        let is_ours =
            self.is_child(process) || stat.as_ref().is_some_and(|stat| stat.parent == self.kernel.init());
        match stat.map(|stat| stat.state) {
            Some(State::Zombie(_)) | None if is_ours => return Some(State::Blocked),
            Some(State::Zombie(status)) => process.status.set(status),
            None => {}
            state => return state,
        }
        process.ended.set(true);
        None
    }

    pub fn is_alive(&self, process: &Process) -> bool {
        if self.is_child(process) { !process.ended.get() } else { self.state(process).is_some() }
    }

    pub fn status(&self, process: &Process) -> Option<Status> {
        process
            .status
            .get()
            .or_else(|| self.kernel.status(process.pid))
            .or(self.all_killed.get().then_some(Status::Killed(Signal::KILL)))
    }

    /// Reads its facts anew, unless it has been told: those from before say what the signal met.
    pub fn look(&self, process: &Process) -> Rc<Facts> {
        let is_open =
            !process.ended.get() && (process.told_with().is_none() || process.facts.borrow().is_none());
        if let Some(stat) = is_open
            .then(|| self.stat(process))
            .flatten()
            .filter(|stat| !matches!(stat.state, State::Zombie(_)))
        {
            let (kernel, pid) = (&self.kernel, process.pid);
            let command = kernel.command_line(pid);
            let (kind, names) = (known::classify(&command), known::names(&command, &stat.name));
            let facts = Facts {
                stat: Some(stat),
                command,
                names,
                kind,
                masks: kernel.masks(pid),
                stdio: kernel.stdio(pid),
            };
            process.facts.replace(Some(Rc::new(facts)));
        }
        process.seen()
    }

    pub fn facts(&self, process: &Process) -> Rc<Facts> {
        let known = process.facts.borrow().clone();
        known.unwrap_or_else(|| self.look(process))
    }

    /// Whether it is seen to listen on TCP now.
    pub fn listens(&self, process: &Process) -> bool {
        let listeners =
            (!process.ended.get()).then(|| self.kernel.held(process.pid, States::LISTENING)).flatten();
        let ports: Vec<u16> = listeners.iter().flatten().map(|socket| socket.port).collect();
        let listens = !ports.is_empty();
        if listens {
            process.ports.replace(ports);
        }
        listens
    }

    /// gVisor shows every process as born at 0.
    pub fn age(&self, process: &Process) -> Option<Duration> {
        let born = self.facts(process).stat.as_ref()?.born;
        (!born.is_zero()).then(|| self.kernel.uptime().saturating_sub(born))
    }

    /// It is one only while it runs something.
    pub fn is_launcher(&self, process: &Rc<Process>) -> bool {
        let is_listed = match (self.facts(process).kind, process.marks.named.get()) {
            (Kind::Shell, _) | (_, Named::App) => false,
            (kind, named) => kind == Kind::Launcher || named == Named::AboveApp,
        };
        is_listed && !self.live_children(process).is_empty()
    }

    /// Whether tini would have exited by now, and so had the kernel kill it.
    pub fn is_doomed(&self, process: &Process) -> bool {
        let is_gone = |above: Rc<Process>| {
            let is_orphan = above.parent.upgrade().is_none() && !self.is_child(&above);
            is_orphan
                || above.ended.get()
                || (above.fate.get() == Fate::Dismissed && above.seen().kind == Kind::Shell)
        };
        !self.is_child(process) && (process.ancestors().next().is_none() || process.ancestors().any(is_gone))
    }

    // ---- Signals

    /// Returns whether it was sent.
    pub fn send(&self, process: &Process, signal: Signal) -> bool {
        self.last_sent.set(self.kernel.now());
        self.is_alive(process) && self.kernel.send(process.pid, signal)
    }

    /// Sends a signal that it has to act on, even if it is stopped.
    pub fn deliver(&self, process: &Process, signal: Signal) -> bool {
        let sent = self.send(process, signal);
        let was_paused = process.paused.take();
        if was_paused || (sent && self.needs_cont(process, signal)) {
            self.kernel.send(process.pid, Signal::CONT);
        }
        sent
    }

    /// The peers send no CONT, so under their names only a process that is stopped gets one.
    pub fn needs_cont(&self, process: &Process, signal: Signal) -> bool {
        let is_moot =
            SignalSet::JOB_CONTROL.with(Signal::STOP).with(Signal::CONT).with(Signal::KILL).has(signal);
        !is_moot
            && (!self.config.dialect.is_peer()
                || self.stat(process).is_none_or(|stat| stat.state == State::Stopped))
    }

    /// Returns once they have stopped, and can neither start nor reap anything. Where no masks are shown,
    /// nothing is paused: gVisor may hang up a group that has a stopped member.
    pub async fn pause(&self, processes: &[Rc<Process>]) {
        for process in
            processes.iter().filter(|process| !process.paused.get() && self.facts(process).masks.is_some())
        {
            process.paused.set(self.send(process, Signal::STOP));
        }
        let is_moving = |process: &Rc<Process>| {
            process.paused.get() && matches!(self.state(process), Some(State::Running | State::Sleeping))
        };
        self.until(self.within(GLANCE), &mut || !processes.iter().any(is_moving)).await;
    }

    pub fn resume(&self, process: &Process) {
        // Even if it cannot be seen any more: a CONT harms nobody, and a pause lasts for ever.
        if process.paused.take() && process.status.get().is_none() && !self.is_reused(process) {
            self.kernel.send(process.pid, Signal::CONT);
        }
    }

    /// Resumes one that has stopped itself, as su and sudo do when they see their child paused.
    /// Returns whether it is alive.
    pub fn keep_going(&self, process: &Process) -> bool {
        let state = self.state(process);
        if state == Some(State::Stopped) && !process.paused.get() {
            self.send(process, Signal::CONT);
        }
        state.is_some()
    }

    /// Records that it has had `signal`.
    pub fn mark_told(&self, process: &Rc<Process>, signal: Signal) {
        process.fate.set(Fate::Told(signal, self.kernel.now()));
        self.told.borrow_mut().push(process.clone());
    }

    pub fn note(&self, note: Note, process: &Process) {
        self.kernel.note(note, &process.to_string());
    }

    // ---- Waiting

    pub fn within(&self, time: Duration) -> Option<Instant> {
        Some(self.kernel.now() + time)
    }

    pub fn is_past(&self, time: Option<Instant>) -> bool {
        time.is_some_and(|time| self.kernel.now() >= time)
    }

    /// The end of patience, but never so soon that what has only now become possible has no time.
    pub fn patience(&self) -> Option<Instant> {
        Some(self.terms.get().patience).max(self.within(Duration::from_secs(1)))
    }

    /// Asks `done` at each turn of the loop, until it says yes or `limit` has come.
    pub async fn until(&self, limit: Option<Instant>, done: &mut dyn FnMut() -> bool) {
        std::future::poll_fn(|_| if done() || self.is_past(limit) { Poll::Ready(()) } else { Poll::Pending })
            .await;
    }

    pub async fn until_ended(&self, process: &Process, limit: Option<Instant>) {
        self.until(limit, &mut || !self.is_alive(process)).await;
    }

    pub async fn next_turn(&self) {
        let mut asked = false;
        self.until(None, &mut || std::mem::replace(&mut asked, true)).await;
    }
}

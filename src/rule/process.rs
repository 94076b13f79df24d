//! What the rule knows of one process.

use super::kernel::HeldPipe;
use super::known::Kind;
use crate::base::secret::Secret;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::inspect::descriptors::{Stdio, Stream};
use crate::inspect::process::{Masks, Stat};
use nix::unistd::Pid;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

/// Birth times are whole clock ticks.
const TICK: Duration = Duration::from_millis(20);

/// What was seen at one look. They outlast the process.
#[derive(Default)]
pub struct Facts {
    pub stat: Option<Stat>,
    pub command: Vec<Secret>,
    /// Its program's, and its script's if it has one.
    pub names: Vec<String>,
    pub kind: Kind,
    pub masks: Option<Masks>,
    pub stdio: Option<Stdio>,
}

impl Facts {
    pub fn catches(&self, signal: Signal) -> bool {
        self.masks.is_some_and(|masks| masks.caught.has(signal))
    }

    pub fn ignores(&self, signal: Signal) -> bool {
        self.masks.is_some_and(|masks| masks.ignored.has(signal))
    }

    /// Whether it is seen that the signal would simply end it.
    pub fn would_die_of(&self, signal: Signal) -> bool {
        self.masks.is_some_and(|masks| !masks.handle(signal) && !masks.ignored.has(signal))
    }

    /// Whether it is known not to finish its requests once it has the signal.
    pub fn drops_requests(&self, signal: Signal) -> bool {
        matches!(self.kind, Kind::AbruptServer(_)) || self.would_die_of(signal)
    }

    pub fn group(&self) -> Option<Pid> {
        self.stat.as_ref().map(|stat| stat.group)
    }

    pub fn input(&self) -> Option<Stream> {
        self.stdio.map(|[input, ..]| input)
    }

    pub fn writes_to(&self, stream: Stream) -> bool {
        self.stdio.is_some_and(|[_, outputs @ ..]| outputs.contains(&stream))
    }

    /// A shell with job control, where someone types.
    pub fn is_interactive(&self) -> bool {
        self.kind == Kind::Shell && self.ignores(Signal::TTOU)
    }

    /// The graceful signal of a known server. busybox has an httpd too, which does not catch it.
    pub fn own_stop_signal(&self) -> Option<Signal> {
        self.kind
            .own_stop_signal()
            .filter(|&signal| self.masks.map_or(signal != Signal::WINCH, |masks| masks.handle(signal)))
    }
}

/// What the stop has done to a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Untouched,
    /// Its parent has gone, and may have passed the signal on unseen.
    InDoubt,
    /// It has had this signal, from us or from its parent.
    Told(Signal, Instant),
    /// A shell or a launcher that ends once its children have.
    Dismissed,
    /// It was killed for ignoring TERM, or cannot be signalled. It is not waited for, and its code does not count.
    Abandoned,
}

/// Where it stands to a process that `--app` names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Named {
    #[default]
    No,
    App,
    AboveApp,
}

#[derive(Default)]
pub struct Marks {
    pub named: Cell<Named>,
    /// It was paused while its parent was told.
    pub watched: Cell<bool>,
    /// It exited while its children were watched.
    pub ended_in_sight: Cell<bool>,
    /// It was still there when its parent had gone.
    pub outlived_parent: Cell<bool>,
    /// It was stopped before the end of its input.
    pub cut_off: Cell<bool>,
    /// A script with commands after the one that was stopped.
    pub lines_left: Cell<bool>,
    /// The real stop signal, where it was told with another.
    pub last_call: Cell<Option<Signal>>,
    pub escalations: Cell<usize>,
}

pub struct Process {
    pub pid: Pid,
    /// When it was first listed. Anything born later with this pid is another process.
    pub found: Duration,
    /// The first that it was seen with. There is none for a child of ours.
    pub parent: Weak<Process>,
    /// All that it was ever seen with, oldest first.
    pub children: RefCell<Vec<Rc<Process>>>,
    pub facts: RefCell<Option<Rc<Facts>>>,
    /// The TCP ports that it was last seen to listen on.
    pub ports: RefCell<Vec<u16>>,
    pub held_input: RefCell<Option<Box<dyn HeldPipe>>>,
    pub fate: Cell<Fate>,
    pub paused: Cell<bool>,
    pub ended: Cell<bool>,
    pub status: Cell<Option<Status>>,
    pub marks: Marks,
}

impl Process {
    pub fn new(pid: Pid, found: Duration, parent: Weak<Self>) -> Self {
        Self {
            pid,
            found,
            parent,
            children: RefCell::default(),
            facts: RefCell::default(),
            ports: RefCell::default(),
            held_input: RefCell::default(),
            fate: Cell::default(),
            paused: Cell::default(),
            ended: Cell::default(),
            status: Cell::default(),
            marks: Marks::default(),
        }
    }

    /// Whether `stat` is this process's, and not that of a later one with its pid.
    pub fn is(&self, stat: &Stat) -> bool {
        let born = self.facts.borrow().as_ref().and_then(|facts| facts.stat.as_ref().map(|stat| stat.born));
        born.map_or(stat.born <= self.found.saturating_add(TICK), |born| born == stat.born)
    }

    /// As last seen. `Tree::facts` looks if nobody has.
    pub fn seen(&self) -> Rc<Facts> {
        self.facts.borrow().clone().unwrap_or_default()
    }

    pub fn known_children(&self) -> Vec<Rc<Self>> {
        self.children.borrow().clone()
    }

    pub fn ancestors(&self) -> impl Iterator<Item = Rc<Self>> {
        std::iter::successors(self.parent.upgrade(), |above| above.parent.upgrade())
    }

    pub fn told_with(&self) -> Option<Signal> {
        if let Fate::Told(signal, _) = self.fate.get() { Some(signal) } else { None }
    }

    pub fn is_untold(&self) -> bool {
        matches!(self.fate.get(), Fate::Untouched | Fate::InDoubt)
    }

    pub fn listened(&self) -> bool {
        !self.ports.borrow().is_empty()
    }

    /// Whether this or anything that was seen beneath it passes the test.
    pub fn any_in_family(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.children.borrow().iter().any(|child| child.any_in_family(test))
    }

    /// Whether a shell started it with `&`, or it is an orphan.
    pub fn is_background(&self) -> bool {
        let (facts, Some(parent)) = (self.seen(), self.parent.upgrade()) else { return true };
        // A shell has such a command ignore INT and QUIT, which shows even if its input is redirected.
        // Many programs take INT back, and bash ignores QUIT for itself.
        let is_marked =
            facts.ignores(Signal::QUIT) && (facts.ignores(Signal::INT) || facts.kind != Kind::Shell);
        let above = parent.seen();
        let is_inherited =
            above.ignores(Signal::INT) || (above.kind != Kind::Shell && above.ignores(Signal::QUIT));
        let shielded = is_marked && !is_inherited;
        let inherits = above.kind != Kind::Shell && above.input() == Some(Stream::Nothing);
        (facts.input() == Some(Stream::Nothing) && !inherits) || shielded
    }

    /// Whether its stdin is a pipe from `writer`.
    pub fn reads(&self, writer: &Self) -> bool {
        matches!(self.seen().input(), Some(pipe @ Stream::Pipe(_)) if self.pid != writer.pid && writer.seen().writes_to(pipe))
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.seen().names.join(" ");
        write!(f, "{} (pid {})", if names.is_empty() { "the app" } else { &names }, self.pid)
    }
}

//! A kernel on paper. Its processes do the plain thing: one with no handler dies, one with a handler
//! winds up and exits 0, a trap runs once the foreground command has ended and passes nothing on.

use crate::base::secret::Secret;
use crate::base::signal::{Signal, SignalSet};
use crate::base::status::Status;
use crate::config::Dialect;
use crate::inspect::descriptors::{Stdio, Stream};
use crate::inspect::process::{Masks, Stat, State};
use crate::inspect::sockets::{self, Socket, States};
use crate::rule::kernel::{HeldPipe, Kernel, Note};
use crate::rule::known::{self, Kind};
use nix::unistd::Pid;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A process as it was found.
#[derive(Clone)]
pub struct Entry {
    pub pid: Pid,
    pub stat: Stat,
    pub masks: Option<Masks>,
    pub command: Rc<[Secret]>,
    pub script: Option<Secret>,
    pub stdio: Option<Stdio>,
    pub held: Option<Vec<Socket>>,
}

impl Entry {
    pub fn names(&self) -> Vec<String> {
        known::names(&self.command, &self.stat.name)
    }

    pub fn ports(&self) -> Vec<u32> {
        sockets::sorted(
            self.held
                .iter()
                .flatten()
                .filter(|socket| socket.state == sockets::State::Listen)
                .map(|socket| socket.port.into()),
        )
    }
}

/// A container at one moment.
pub struct World {
    pub init: (Pid, Stat),
    /// Each after its parent. The first is the init's child.
    pub entries: Vec<Entry>,
    pub kinds: Vec<Kind>,
    /// By place in `entries`.
    pub children: Vec<Vec<usize>>,
    /// Pids and places, sorted.
    index: Vec<(u64, u64, usize)>,
    sockets: Rc<[Socket]>,
    uptime: Duration,
}

impl World {
    pub fn new(
        init: (Pid, Stat),
        entries: Vec<Entry>,
        sockets: Vec<Socket>,
        uptime: Duration,
    ) -> Option<Self> {
        let mut index: Vec<_> =
            entries.iter().zip(0..).map(|(entry, place)| (entry.pid.as_raw() as u64, 0, place)).collect();
        index.sort_unstable();
        let kinds = entries.iter().map(|entry| known::classify(&entry.command)).collect();
        let mut world = Self {
            init,
            children: vec![Vec::new(); entries.len()],
            entries,
            kinds,
            index,
            sockets: sockets.into(),
            uptime,
        };
        for place in 0..world.entries.len() {
            world
                .parent(place)
                .and_then(|parent| world.children.get_mut(parent))
                .into_iter()
                .for_each(|siblings| siblings.push(place));
        }
        (!world.entries.is_empty()).then_some(world)
    }

    pub fn place(&self, pid: Pid) -> Option<usize> {
        Some(
            self.index
                .get(self.index.binary_search_by_key(&(pid.as_raw() as u64), |(pid, ..)| *pid).ok()?)?
                .2,
        )
    }

    pub fn parent(&self, place: usize) -> Option<usize> {
        self.place(self.entries.get(place)?.stat.parent)
    }

    pub fn ancestors(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(place), |&above| self.parent(above))
    }

    pub fn name(&self, place: usize) -> String {
        self.entries.get(place).map(|entry| entry.names().join(" ")).unwrap_or_default()
    }

    pub fn kind(&self, place: usize) -> Kind {
        self.kinds.get(place).copied().unwrap_or_default()
    }

    pub fn below(&self, place: usize) -> &[usize] {
        self.children.get(place).map_or(&[], Vec::as_slice)
    }
}

/// How a process of the model ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Of a signal that it had no handler for.
    Abruptly(Signal),
    /// On a signal that it handles.
    Gracefully,
    /// Its master stopped it.
    WithParent,
    /// Its input, or the command that it was waiting for, came to an end.
    ByItself,
}

/// What has become of a process.
#[derive(Clone, Default)]
pub struct Life {
    pub end: Option<End>,
    /// What the init has sent it, and at which step. CONT is left out.
    pub got: Vec<(Signal, u32)>,
    /// It has taken a signal, and is winding up.
    pub is_winding_up: bool,
    pub is_paused: bool,
    pending: SignalSet,
    is_reaped: bool,
    input_holds: Rc<()>,
}

pub struct Model<'a> {
    pub world: &'a World,
    pub lives: RefCell<Vec<Life>>,
    pub notes: RefCell<Vec<(Note, String)>>,
    began: Instant,
    elapsed: Cell<Duration>,
    steps: Cell<u32>,
}

impl<'a> Model<'a> {
    pub fn new(world: &'a World) -> Self {
        let lives = RefCell::new(world.entries.iter().map(|_| Life::default()).collect());
        Self {
            world,
            lives,
            notes: RefCell::default(),
            began: Instant::now(),
            elapsed: Cell::default(),
            steps: Cell::default(),
        }
    }

    pub fn life<T: Default>(&self, place: usize, ask: impl FnOnce(&mut Life) -> T) -> T {
        self.lives.borrow_mut().get_mut(place).map(ask).unwrap_or_default()
    }

    pub fn is_alive(&self, place: usize) -> bool {
        self.life(place, |life| life.end.is_none())
    }

    fn entry(&self, pid: Pid) -> Option<&Entry> {
        self.world.entries.get(self.world.place(pid).filter(|&place| self.is_alive(place))?)
    }

    fn is_orphan(&self, place: usize) -> bool {
        self.world.parent(place).is_none_or(|parent| !self.is_alive(parent))
    }

    pub fn end(&self, place: usize, end: End) {
        self.life(place, |life| _ = life.end.get_or_insert(end));
    }

    /// As a signal from any process.
    pub fn raise(&self, place: usize, signal: Signal) {
        match signal {
            Signal::STOP | Signal::CONT => self.life(place, |life| life.is_paused = signal == Signal::STOP),
            Signal::KILL => self.end(place, End::Abruptly(signal)),
            _ => self.life(place, |life| life.pending = life.pending.with(signal)),
        }
    }

    /// Lets every process move once, and `time` pass. Returns whether anything happened, and what the init reaps.
    pub fn step(&self, time: Duration) -> (bool, Vec<(Pid, Status)>) {
        self.steps.set(self.steps.get() + 1);
        self.elapsed.set(self.elapsed.get() + time);
        let moved =
            self.world.entries.iter().zip(0..).filter(|&(entry, place)| self.act(entry, place)).count();
        let mut reaped = Vec::new();
        for (entry, place) in self.world.entries.iter().zip(0..) {
            if !self.is_alive(place)
                && self.is_orphan(place)
                && !self.life(place, |life| std::mem::replace(&mut life.is_reaped, true))
            {
                reaped.extend(self.status(entry.pid).map(|status| (entry.pid, status)));
            }
        }
        (moved + reaped.len() > 0, reaped)
    }

    fn act(&self, entry: &Entry, place: usize) -> bool {
        if self.life(place, |life| life.end.is_some() || life.is_paused) {
            return false;
        }
        let (kind, below) = (self.world.kind(place), self.world.below(place));
        let pending = self.life(place, |life| std::mem::take(&mut life.pending));
        if let Some(signal) =
            Signal::all().take_while(|_| pending != SignalSet::EMPTY).find(|&signal| pending.has(signal))
        {
            // Another init waits for signals, and so shows no handler.
            let is_init =
                Dialect::named(entry.stat.name.as_bytes()).is_peer() || entry.stat.name == "drainit";
            let handles = entry.masks.map_or(!kind.only_waits(), |masks| masks.handle(signal)) || is_init;
            let ignores = entry.masks.is_some_and(|masks| masks.ignored.has(signal));
            if handles && matches!(kind, Kind::Launcher | Kind::Wrapper) {
                let is_in_group = |other: usize| {
                    self.world
                        .entries
                        .get(other)
                        .is_some_and(|other| entry.stat.name == "timeout" && other.stat.group == entry.pid)
                };
                let others =
                    (0..self.world.entries.len()).filter(|&other| other != place && is_in_group(other));
                below.iter().copied().chain(others).for_each(|other| self.raise(other, signal));
            }
            if handles {
                self.life(place, |life| life.is_winding_up = true)
            } else if !ignores {
                self.end(place, End::Abruptly(signal))
            }
            return true;
        }
        let is_waited_for = |&child: &usize| {
            kind != Kind::Shell
                || self.world.entries.get(child).is_some_and(|child| is_foreground(child, entry))
        };
        let mut commands = below.iter().copied().filter(is_waited_for);
        let end = match (kind, self.life(place, |life| life.is_winding_up)) {
            (Kind::Shell | Kind::Launcher | Kind::Wrapper, true) => {
                commands.all(|child| !self.is_alive(child)).then_some(End::Gracefully)
            }
            (Kind::Shell | Kind::Wrapper, false) if !below.is_empty() => {
                below.iter().all(|&child| !self.is_alive(child)).then_some(End::ByItself)
            }
            (_, true) => Some(End::Gracefully),
            (Kind::Sleep, false) => self
                .world
                .parent(place)
                .is_some_and(|shell| self.life(shell, |life| life.is_winding_up))
                .then_some(End::ByItself),
            (_, false) => self.has_read_all(place).then_some(End::ByItself),
        };
        if end == Some(End::Gracefully) && kind != Kind::Shell {
            self.end_workers(place, !entry.ports().is_empty());
        }
        end.inspect(|&end| self.end(place, end)).is_some()
    }

    fn end_workers(&self, master: usize, all: bool) {
        for &child in self
            .world
            .below(master)
            .iter()
            .filter(|&&child| all || self.world.entries.get(child).is_some_and(|child| child.stat.forked))
        {
            self.end(child, End::WithParent);
            self.end_workers(child, true);
        }
    }

    /// The siblings, or the parent, whose output is its input.
    pub fn writers(&self, place: usize) -> Vec<usize> {
        let stdio = |place: usize| self.world.entries.get(place).and_then(|entry| entry.stdio);
        let (Some([input @ Stream::Pipe(_), ..]), Some(parent)) = (stdio(place), self.world.parent(place))
        else {
            return Vec::new();
        };
        if stdio(parent).is_some_and(|[parents, ..]| parents == input) {
            return self.writers(parent);
        }
        let writes = |&other: &usize| {
            other != place && stdio(other).is_some_and(|[_, outputs @ ..]| outputs.contains(&input))
        };
        self.world.below(parent).iter().copied().chain([parent]).filter(writes).collect()
    }

    fn has_read_all(&self, place: usize) -> bool {
        let writers = self.writers(place);
        !writers.is_empty()
            && !writers.iter().any(|&writer| self.is_alive(writer))
            && self
                .world
                .ancestors(place)
                .chain([place])
                .all(|reader| self.life(reader, |life| Rc::strong_count(&life.input_holds) == 1))
    }
}

/// Whether the shell's trap has to wait for this command.
pub fn is_foreground(command: &Entry, shell: &Entry) -> bool {
    let ignores_int = |entry: &Entry| entry.masks.is_some_and(|masks| masks.ignored.has(Signal::INT));
    let is_logger = command.stdio.zip(shell.stdio).is_some_and(|([input, ..], [_, outputs @ ..])| {
        matches!(input, Stream::Pipe(_)) && outputs.contains(&input)
    });
    // With an EXIT trap bash catches every fatal signal, and waits for nothing unless it traps that one too.
    let has_exit_trap = shell.masks.is_some_and(|masks| masks.caught.has(Signal::SEGV));
    !(matches!(command.stdio, Some([Stream::Nothing, ..]))
        || (ignores_int(command) && !ignores_int(shell))
        || is_logger
        || has_exit_trap)
}

impl HeldPipe for Rc<()> {
    fn is_empty(&self) -> bool {
        true
    }
}

impl Kernel for Model<'_> {
    fn now(&self) -> Instant {
        self.began + self.elapsed.get()
    }

    fn uptime(&self) -> Duration {
        self.world.uptime + self.elapsed.get()
    }

    fn init(&self) -> Pid {
        self.world.init.0
    }

    fn stat(&self, pid: Pid) -> Option<Stat> {
        if pid == self.init() {
            return Some(self.world.init.1.clone());
        }
        let place = self.world.place(pid).filter(|&place| !self.life(place, |life| life.is_reaped))?;
        let stat = self.world.entries.get(place)?.stat.clone();
        let live = if self.life(place, |life| life.is_paused) { State::Stopped } else { State::Sleeping };
        let state = if self.is_alive(place) { live } else { State::Zombie(self.status(pid)) };
        Some(Stat { state, parent: if self.is_orphan(place) { self.init() } else { stat.parent }, ..stat })
    }

    fn masks(&self, pid: Pid) -> Option<Masks> {
        Some(Masks {
            pending: self.life(self.world.place(pid)?, |life| life.pending),
            ..self.entry(pid)?.masks?
        })
    }

    fn command_line(&self, pid: Pid) -> Vec<Secret> {
        self.entry(pid).map(|entry| entry.command.to_vec()).unwrap_or_default()
    }

    fn script(&self, pid: Pid) -> Option<Secret> {
        self.entry(pid)?.script.clone()
    }

    fn stdio(&self, pid: Pid) -> Option<Stdio> {
        self.entry(pid)?.stdio
    }

    fn children(&self, pid: Pid) -> Vec<Pid> {
        let places = match self.world.place(pid) {
            Some(parent) => self.world.below(parent).to_vec(),
            None => (0..self.world.entries.len())
                .filter(|&place| self.is_orphan(place) && !self.life(place, |life| life.is_reaped))
                .collect(),
        };
        places.into_iter().filter_map(|place| Some(self.world.entries.get(place)?.pid)).collect()
    }

    fn outsiders(&self) -> Vec<Pid> {
        Vec::new()
    }

    fn sockets(&self, states: States) -> Rc<[Socket]> {
        self.world.sockets.iter().filter(|socket| is_in(socket, states)).copied().collect()
    }

    fn held(&self, pid: Pid, states: States) -> Option<Vec<Socket>> {
        Some(self.entry(pid)?.held.as_ref()?.iter().filter(|socket| is_in(socket, states)).copied().collect())
    }

    fn has_child_in(&self, group: Pid) -> bool {
        self.children(self.init())
            .into_iter()
            .any(|pid| self.stat(pid).is_some_and(|stat| stat.group == group))
    }

    fn send(&self, pid: Pid, signal: Signal) -> bool {
        let Some(place) = self.world.place(pid) else { return false };
        self.life(place, |life| {
            life.got
                .extend((signal != Signal::CONT && life.end.is_none()).then_some((signal, self.steps.get())))
        });
        self.raise(place, signal);
        true
    }

    fn send_group(&self, group: Pid, signal: Signal) -> bool {
        self.world
            .entries
            .iter()
            .filter(|entry| entry.stat.group == group && self.send(entry.pid, signal))
            .count()
            > 0
    }

    fn hold_input(&self, pid: Pid) -> Option<Box<dyn HeldPipe>> {
        Some(Box::new(self.life(self.world.place(pid)?, |life| life.input_holds.clone())))
    }

    fn remember(&self, _: Pid) {}

    fn status(&self, pid: Pid) -> Option<Status> {
        Some(match self.life(self.world.place(pid)?, |life| life.end)? {
            End::Abruptly(signal) => Status::Killed(signal),
            End::Gracefully | End::WithParent | End::ByItself => Status::SUCCESS,
        })
    }

    fn note(&self, note: Note, name: &str) {
        self.notes.borrow_mut().push((note, name.into()));
    }
}

fn is_in(socket: &Socket, states: States) -> bool {
    states != States::LISTENING || socket.state == sockets::State::Listen
}

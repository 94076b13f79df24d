//! What the stop rule does to the model: each process's part, the exit code, and the risks.

use super::model::{End, Entry, Model, World};
use super::stages::Stages;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::{Config, Target};
use crate::rule::kernel::{Kernel, Note};
use crate::rule::known::Kind;
use crate::rule::process::{Fate, Process};
use crate::rule::tree::Tree;
use crate::rule::{Means, Stop, Terms, exit_code, scripts};
use std::rc::Rc;
use std::time::Duration;

const SHORT_STEP: Duration = Duration::from_millis(1);
const LONG_STEP: Duration = Duration::from_millis(300);
/// A status that no process of the model has by itself.
const MARKER: Status = Status::Exited(99);
/// So many processes are tried for whether their code counts.
const CODES_TRIED: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    App,
    Wrapper,
    Launcher,
    Script,
    Sidecar,
    Job,
    Worker,
    Placeholder,
}

/// A process, or several like siblings.
pub struct Row {
    pub place: usize,
    pub depth: usize,
    pub name: String,
    pub count: usize,
    pub role: Role,
    pub ports: Vec<u32>,
    /// STOP is a pause.
    pub gets: Vec<Signal>,
    pub last_call: Option<Signal>,
    /// The step at which it is told.
    pub step: Option<u32>,
    /// The trap or wrapper above it, which may tell it first.
    pub depends_on: Option<String>,
}

pub struct Risk {
    pub kind: &'static str,
    pub place: usize,
    pub loses_work: bool,
    pub problem: String,
    pub cure: String,
}

pub struct Forecast<'a> {
    pub world: &'a World,
    pub rows: Vec<Row>,
    pub stages: Stages,
    /// The rows whose exit code counts, and the code if all goes well.
    pub code_of: Vec<usize>,
    pub clean_code: u8,
    pub risks: Vec<Risk>,
}

/// Runs `stop` to its end. Whenever it is stuck, the jobs that it waits for finish; those are returned.
pub fn run(model: &Model, tree: &Tree, mut stop: Stop) -> Vec<usize> {
    let (mut jobs, mut is_moving) = (Vec::new(), true);
    let mut stuck_at = tree.terms.get().patience;
    while stop.advance().is_some() {
        // A long patience is passed over in a few steps.
        let long_step = LONG_STEP.max(stuck_at.saturating_duration_since(model.now()) / 2);
        let (has_moved, reaped) = model.step(if is_moving { SHORT_STEP } else { long_step });
        reaped.into_iter().for_each(|(pid, status)| tree.reaped(pid, status));
        is_moving = has_moved || model.now() <= tree.last_sent.get() + SHORT_STEP;
        stuck_at = if is_moving { stuck_at.max(model.now() + 4 * LONG_STEP) } else { stuck_at };
        if model.now() > stuck_at + LONG_STEP {
            let finishing = awaited_jobs(model, tree);
            if finishing.is_empty() {
                break;
            }
            finishing.iter().for_each(|&place| model.end(place, End::ByItself));
            jobs.extend(finishing);
            (is_moving, stuck_at) = (true, model.now() + 4 * LONG_STEP);
        }
    }
    jobs
}

/// Of those that a signalled process waits for, the ones that would end first.
fn awaited_jobs(model: &Model, tree: &Tree) -> Vec<usize> {
    let world = model.world;
    let waits = |place: usize| {
        model.life(place, |life| {
            life.end.is_none() && (life.is_winding_up || (!life.got.is_empty() && !life.is_paused))
        })
    };
    let mut jobs: Vec<usize> = (0..world.entries.len())
        .filter(|&place| model.is_alive(place) && (waits(place) || world.ancestors(place).any(waits)))
        .collect();
    let mut prefer = |test: &dyn Fn(usize) -> bool| {
        if jobs.iter().any(|&place| test(place)) {
            jobs.retain(|&place| test(place));
        }
    };
    prefer(&|place| {
        world.kind(place) == Kind::Other || !world.below(place).iter().any(|&child| model.is_alive(child))
    });
    prefer(&|place| !model.writers(place).iter().any(|&writer| model.is_alive(writer)));
    prefer(&|place| {
        world
            .entries
            .get(place)
            .and_then(|entry| tree.find(entry.pid))
            .is_none_or(|process| !process.is_background() || tree.is_child(&process))
    });
    jobs
}

impl<'a> Forecast<'a> {
    pub fn of(world: &'a World, config: &'a Config, sees_variables: bool) -> Self {
        let model = Rc::new(Model::new(world));
        let child = world.entries.first().map_or(world.init.0, |entry| entry.pid);
        let (tree, now) = (Rc::new(Tree::new(model.clone(), config, child)), model.now());
        let deadline = config.grace.map(|grace| now + grace);
        let terms = Terms::new(config, Signal::TERM, now, now, deadline);
        // What a hook does cannot be known, so this is what follows if it fails.
        let terms = if terms.means == Means::Hook { Terms { means: Means::Signal, ..terms } } else { terms };
        let mut jobs = run(&model, &tree, Stop::of_app(tree.clone(), terms));
        let clean_code = exit_code::of_container(&tree).code();
        let counts = |process: &Rc<Process>| {
            let own = process.status.replace(Some(MARKER));
            let counts = exit_code::of_container(&tree) == MARKER;
            process.status.set(own);
            counts && (own == Some(Status::SUCCESS) || process.known_children().is_empty())
        };
        let told = [tree.child.clone()]
            .into_iter()
            .chain(tree.told.borrow().clone().into_iter().filter(|process| !tree.is_child(process)));
        let counted: Vec<usize> =
            told.take(CODES_TRIED).filter(counts).filter_map(|process| world.place(process.pid)).collect();
        if config.target != Target::Child {
            jobs.extend(run(
                &model,
                &tree,
                Stop::of_leftovers(
                    tree.clone(),
                    Terms::for_leftovers(config, now, model.now(), deadline),
                    false,
                ),
            ));
        }

        let seen = Seen { model: &model, tree: &tree, jobs };
        let rows = seen.rows();
        let mut risks: Vec<Risk> = rows.iter().filter_map(|row| seen.risk(row)).collect();
        if model.notes.borrow().iter().any(|(note, _)| *note == Note::NoSuchApp) {
            let (problem, cure) = (
                "No process has the name that --app gives.".into(),
                "Use a name from the list above.".into(),
            );
            risks.push(Risk { kind: "no-such-app", place: 0, loses_work: false, problem, cure });
        }
        if !sees_variables {
            let (problem, cure) = (
                "drainit's own variables cannot be read here, so this uses those of this session.".into(),
                "Run this as the user that drainit runs as.".into(),
            );
            risks.push(Risk { kind: "unknown", place: 0, loses_work: false, problem, cure });
        }
        let listens = rows.iter().any(|row| !row.ports.is_empty());
        let code_of = (0..rows.len())
            .filter(|&row| rows.get(row).is_some_and(|row| counted.contains(&row.place)))
            .collect();
        let clean_code = if config.ok_exit.contains(&clean_code) { 0 } else { clean_code };
        Self { world, stages: Stages::of(config, Some(listens)), rows, code_of, clean_code, risks }
    }

    pub fn loses_work(&self) -> bool {
        self.risks.iter().any(|risk| risk.loses_work)
    }
}

/// The model and the rule's own record, once the stop has run.
struct Seen<'a> {
    model: &'a Model<'a>,
    tree: &'a Tree<'a>,
    jobs: Vec<usize>,
}

impl Seen<'_> {
    fn entry(&self, place: usize) -> Option<&Entry> {
        self.model.world.entries.get(place)
    }

    fn process(&self, place: usize) -> Option<Rc<Process>> {
        self.tree.find(self.entry(place)?.pid)
    }

    fn told_at(&self, place: usize) -> Option<u32> {
        self.model.life(place, |life| {
            life.got.iter().find(|(signal, _)| *signal != Signal::STOP).map(|(_, step)| *step)
        })
    }

    /// The tree from the top down, with like siblings that have no children folded into one row.
    fn rows(&self) -> Vec<Row> {
        let world = self.model.world;
        let mut open: Vec<(usize, usize)> = (0..world.entries.len())
            .rev()
            .filter(|&place| world.parent(place).is_none())
            .map(|place| (place, 0))
            .collect();
        let is_program = |&place: &usize| matches!(self.role(place, None), Role::App | Role::Job);
        let step = |place: usize| if self.jobs.contains(&place) { Some(0) } else { self.told_at(place) };
        let first = (0..world.entries.len()).filter(is_program).filter_map(step).min();
        let mut rows: Vec<Row> = Vec::new();
        while let Some((place, depth)) = open.pop() {
            open.extend(world.below(place).iter().rev().map(|&child| (child, depth + 1)));
            let row = self.row(place, depth, first);
            let is_alike = |other: &&mut Row| {
                (other.role, &other.name, &other.gets, &other.ports)
                    == (row.role, &row.name, &row.gets, &row.ports)
            };
            let mut leaves = rows
                .iter_mut()
                .rev()
                .take(16)
                .take_while(|other| other.depth == depth && world.below(place).is_empty() && place != 0);
            match leaves
                .find(is_alike)
                .filter(|other| other.place != 0 && world.below(other.place).is_empty())
            {
                Some(other) => other.count += 1,
                None => rows.push(row),
            }
        }
        rows
    }

    fn row(&self, place: usize, depth: usize, first: Option<u32>) -> Row {
        let mut gets: Vec<Signal> =
            self.model.life(place, |life| life.got.iter().map(|(signal, _)| *signal).collect());
        gets.dedup();
        let role = self.role(place, first);
        let may_forward = |&above: &usize| {
            let is_told_first =
                self.told_at(above).is_some_and(|step| self.told_at(place).is_none_or(|own| step <= own));
            is_told_first
                && self.model.life(above, |life| life.is_winding_up)
                && self.process(above).is_some_and(|above| above.fate.get() != Fate::Dismissed)
        };
        let depends_on = self
            .model
            .world
            .ancestors(place)
            .filter(|_| !matches!(role, Role::Worker | Role::Job))
            .find(may_forward);
        let last_call = self.process(place).and_then(|process| process.marks.last_call.get());
        let ports = self.entry(place).map(Entry::ports).unwrap_or_default();
        Row {
            place,
            depth,
            name: self.model.world.name(place),
            count: 1,
            role,
            ports,
            gets,
            last_call,
            step: self.told_at(place),
            depends_on: depends_on.map(|above| self.model.world.name(above)),
        }
    }

    /// `first` is the step at which the first program is told.
    fn role(&self, place: usize, first: Option<u32>) -> Role {
        let (world, process) = (self.model.world, self.process(place));
        let end = self.model.life(place, |life| life.end);
        let is_command = |&child: &usize| {
            self.model.life(child, |life| life.end != Some(End::WithParent))
                && self.process(child).is_some_and(|child| !child.is_background())
        };
        let serves = |place| self.entry(place).is_some_and(|entry| !entry.ports().is_empty());
        let wraps = || {
            world.below(place).iter().any(|child| {
                is_command(child)
                    && (serves(*child) || world.kind(*child) == Kind::Shell || end != Some(End::Gracefully))
            })
        };
        match world.kind(place) {
            _ if end == Some(End::WithParent) => Role::Worker,
            Kind::Shell => Role::Script,
            _ if process.as_ref().is_some_and(|process| process.fate.get() == Fate::Dismissed) => {
                Role::Launcher
            }
            Kind::Launcher if !world.below(place).is_empty() => Role::Launcher,
            Kind::Placeholder | Kind::Sleep => Role::Placeholder,
            Kind::Wrapper => Role::Wrapper,
            _ if !serves(place) && wraps() => Role::Wrapper,
            _ if !serves(place) && !self.model.writers(place).is_empty() => Role::Sidecar,
            _ if self.jobs.contains(&place) && self.told_at(place).is_none() => Role::Job,
            _ if first.is_some()
                && place != 0
                && self.told_at(place).map_or(end == Some(End::ByItself), |step| Some(step) > first) =>
            {
                Role::Sidecar
            }
            _ => Role::App,
        }
    }

    fn risk(&self, row: &Row) -> Option<Risk> {
        let (entry, process, name) = (self.entry(row.place)?, self.process(row.place), &row.name);
        let short = entry.names().pop().unwrap_or_default();
        let catches = entry.masks.is_some_and(|masks| masks.caught.has(Signal::TERM));
        let end = self.model.life(row.place, |life| life.end);
        let is_program = matches!(row.role, Role::App | Role::Sidecar | Role::Job);
        let is_cut_short = |process: &Rc<Process>| {
            self.model.notes.borrow().contains(&(Note::CutShort, process.to_string()))
        };
        let (kind, loses_work, problem, cure) = match (row.role, end) {
            (Role::Job, _)
                if catches
                    && process
                        .as_ref()
                        .is_some_and(|process| scripts::is_main_command(self.tree, process)) =>
            {
                (
                    "never-told",
                    true,
                    format!(
                        "{name} would never be told: its script waits for it, and until it is a minute old it is taken for a job."
                    ),
                    format!("Add --app {short}, or start it with exec."),
                )
            }
            (Role::Job, _) => (
                "job",
                false,
                format!("{name} is left to finish, and is killed if that outlasts the time limit."),
                format!("If it never ends by itself, add --app {short}."),
            ),
            (_, None) if is_program => (
                "never-told",
                true,
                format!("{name} is killed without being told, when the child exits."),
                "Use --target app, which is the default under drainit's own name.".into(),
            ),
            _ if is_program
                && (end == Some(End::Abruptly(Signal::KILL)) || self.jobs.contains(&row.place)) =>
            {
                (
                    "killed",
                    true,
                    format!("{name} ignores the signal, and is killed."),
                    "Have it handle SIGTERM, or name its own signal with --stop-with.".into(),
                )
            }
            (Role::App, Some(End::Abruptly(signal))) => {
                let spared = if row.ports.is_empty() {
                    "in the middle of its work"
                } else {
                    "with any request that outlasts the drain"
                };
                (
                    "no-handler",
                    true,
                    format!("{name} has no handler for {signal}, and dies at once, {spared}."),
                    "Have it handle the signal, or tell it another way with --stop-with.".into(),
                )
            }
            _ if entry.masks.is_none() || entry.stdio.is_none() => {
                let what = if entry.masks.is_none() { "signal handlers" } else { "descriptors" };
                (
                    "unknown",
                    false,
                    format!(
                        "The {what} of {name} cannot be read here. Where drainit cannot see them either, it does what tini does."
                    ),
                    "Run this as root, or start the app with exec.".into(),
                )
            }
            (Role::Script, _) if process.as_ref().is_some_and(is_cut_short) => (
                "lines-left",
                false,
                format!("The remaining lines of {name} will not run."),
                "Put clean-up in a trap or a --post-stop hook.".into(),
            ),
            (Role::App, _) => {
                let above = row.depends_on.as_ref()?;
                (
                    "depends",
                    false,
                    format!(
                        "{name} depends on what {above} does with the signal. drainit tells it only if {above} exits without doing so."
                    ),
                    format!("To have it told first, add --app {short}."),
                )
            }
            _ => return None,
        };
        Some(Risk { kind, place: row.place, loses_work, problem, cure })
    }
}

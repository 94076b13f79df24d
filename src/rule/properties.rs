//! The rule over random trees, with calls that fail and stops that are cut short.

use super::kernel::{HeldPipe, Kernel, Note};
use super::*;
use crate::base::secret::Secret;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::tests::read;
use crate::explain::forecast;
use crate::explain::model::Model;
use crate::inspect::descriptors::Stdio;
use crate::inspect::process::{Masks, Stat};
use crate::inspect::sockets::{Socket, States};
use nix::unistd::Pid;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use std::cell::Cell;
use std::time::Instant;

const COMMANDS: &[&str] = &[
    "sh x",
    "sh -c a",
    "bash x",
    "npm start",
    "timeout 9",
    "flock",
    "a",
    "b",
    "nginx",
    "tail -f",
    "sleep 1",
];
const TRAITS: &[&str] = &[
    "catch",
    "catch=QUIT",
    "catch=INT",
    "ignore",
    "unseen",
    "&",
    "in=1",
    "out=1",
    "closed",
    "port=80",
    "busy",
    "calls=80",
    "age=90",
    "forked",
    "group=9",
];
const OPTIONS: &[&str] = &["--app a", "--stop-with x", "--escalate 1:USR1", "--wait-all", "-r TERM:QUIT"];

fn tree_text() -> impl Strategy<Value = String> {
    prop::collection::vec((0..5usize, select(COMMANDS), subsequence(TRAITS, 0..4)), 1..9).prop_map(|lines| {
        let line = |(place, (depth, command, traits)): (usize, (usize, &str, Vec<&str>))| {
            format!("{:depth$}{command} # {}\n", "", traits.join(" "), depth = depth.min(place))
        };
        lines.into_iter().enumerate().map(|numbered| line(numbered).replace(" # \n", "\n")).collect()
    })
}

/// Every so many calls, one fails. A CONT that fails is beyond any rule.
struct Flaky<'a> {
    model: Rc<Model<'a>>,
    every: u32,
    calls: Cell<u32>,
}

impl Flaky<'_> {
    fn works(&self) -> bool {
        self.calls.set(self.calls.get() + 1);
        !self.calls.get().is_multiple_of(self.every)
    }
}

macro_rules! delegate {
    (reliably $($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> $result { self.model.$name($($argument),*) })*
    };
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> $result { if self.works() { self.model.$name($($argument),*) } else { Default::default() } })*
    };
}

impl Kernel for Flaky<'_> {
    delegate! { reliably
        now() -> Instant; uptime() -> Duration; init() -> Pid; has_child_in(group: Pid) -> bool;
        remember(pid: Pid) -> (); note(note: Note, name: &str) -> ();
    }
    delegate! {
        stat(pid: Pid) -> Option<Stat>; masks(pid: Pid) -> Option<Masks>; command_line(pid: Pid) -> Vec<Secret>;
        script(pid: Pid) -> Option<Secret>; stdio(pid: Pid) -> Option<Stdio>; children(pid: Pid) -> Vec<Pid>;
        outsiders() -> Vec<Pid>; sockets(states: States) -> Rc<[Socket]>; held(pid: Pid, states: States) -> Option<Vec<Socket>>;
        send_group(group: Pid, signal: Signal) -> bool; hold_input(pid: Pid) -> Option<Box<dyn HeldPipe>>; status(pid: Pid) -> Option<Status>;
    }

    fn send(&self, pid: Pid, signal: Signal) -> bool {
        (signal == Signal::CONT || self.works()) && self.model.send(pid, signal)
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// The deadline and a restart both end a stop by dropping it.
    #[test]
    fn nothing_is_left_paused(text in tree_text(), options in subsequence(OPTIONS, 0..3), turns in 0..40, every in 2..200u32, signal in select(vec![Signal::TERM, Signal::INT])) {
        let (world, config) = (tests::world(&text), read(&format!("drainit {} app", options.join(" "))).unwrap());
        let model = Rc::new(Model::new(&world));
        let kernel = Rc::new(Flaky { model: model.clone(), every, calls: Cell::new(0) });
        let (tree, now) = (Rc::new(Tree::new(kernel, &config, world.entries[0].pid)), model.now());
        let mut stop = Stop::of_app(tree.clone(), Terms::new(&config, signal, now, now, None));
        for _ in 0..turns {
            stop.advance();
            model.step(Duration::from_millis(200)).1.into_iter().for_each(|(pid, status)| tree.reaped(pid, status));
        }
        drop(stop);
        prop_assert!(model.lives.borrow().iter().all(|life| life.end.is_some() || !life.is_paused), "{text}");
    }

    #[test]
    fn every_stop_ends_and_no_process_is_told_twice(text in tree_text()) {
        let (world, config) = (tests::world(&text), read("drainit -r TERM:TERM app").unwrap());
        let model = Rc::new(Model::new(&world));
        let (tree, now) = (Rc::new(Tree::new(model.clone(), &config, world.entries[0].pid)), model.now());
        forecast::run(&model, &tree, Stop::of_app(tree.clone(), Terms::new(&config, Signal::TERM, now, now, None)));
        forecast::run(&model, &tree, Stop::of_leftovers(tree.clone(), Terms::for_leftovers(&config, now, now, None), false));
        for life in model.lives.borrow().iter() {
            prop_assert!(life.end.is_some() && life.got.iter().filter(|(signal, _)| *signal == Signal::TERM).count() <= 1, "{text}");
        }
    }
}

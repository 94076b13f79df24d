//! What a stop does under another init, or under none: TERM goes to one process or one group, and
//! once that process has gone the kernel kills the rest.

use super::model::{End, Model, World, is_foreground};
use crate::base::signal::Signal;
use crate::config::{Config, Target};
use crate::rule::kernel::Kernel;
use crate::rule::known::Kind;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Told,
    EndsAtOnce,
    KilledUntold,
    KilledEarly,
    NeverTold,
    Depends,
}

impl Outcome {
    pub fn loses_work(self) -> bool {
        !matches!(self, Self::Told | Self::Depends)
    }
}

/// Of one program, and of its like siblings.
pub struct Fate {
    pub place: usize,
    pub name: String,
    pub outcome: Outcome,
    pub text: String,
}

/// `peer` has the options of the init. With none, the first of `world` is PID 1 itself.
pub fn fates(world: &World, peer: Option<&Config>, init: &str) -> Vec<Fate> {
    let (model, Some(first)) = (Model::new(world), world.entries.first()) else { return Vec::new() };
    let signal = peer.map_or(Some(Signal::TERM), |config| config.rewritten(Signal::TERM));
    // The kernel drops a signal that PID 1 has no handler for.
    let signal =
        signal.filter(|&signal| peer.is_some() || first.masks.is_none_or(|masks| masks.handle(signal)));
    match (signal, peer.map(|config| config.target)) {
        (Some(signal), Some(Target::Group)) => _ = model.send_group(first.pid, signal),
        (Some(signal), _) => _ = model.send(first.pid, signal),
        (None, _) => {}
    }
    while model.is_alive(0) && model.step(Duration::ZERO).0 {}

    let is_program = |place: usize| {
        !matches!(
            world.kind(place),
            Kind::Shell | Kind::Launcher | Kind::Wrapper | Kind::Placeholder | Kind::Sleep
        )
    };
    let serves = |place: usize| world.entries.get(place).is_some_and(|entry| !entry.ports().is_empty());
    let mut fates: Vec<Fate> = Vec::new();
    for (entry, place) in world.entries.iter().zip(0..).filter(|&(_, place)| is_program(place)) {
        let (name, end) = (world.name(place), model.life(place, |life| life.end));
        let is_worker = end == Some(End::WithParent)
            || world.ancestors(place).any(|above| serves(above) || (entry.stat.forked && is_program(above)));
        let is_wrapper = !serves(place)
            && end != Some(End::Gracefully)
            && world.below(place).iter().any(|&child| serves(child));
        if is_worker
            || is_wrapper
            || end == Some(End::ByItself)
            || fates.last().is_some_and(|last| last.name == name)
        {
            continue;
        }
        let (outcome, text) = judge(&model, place, signal, init);
        fates.push(Fate { place, name, outcome, text });
    }
    fates
}

/// `signal` is what reached the first process, if anything did.
fn judge(model: &Model, place: usize, signal: Option<Signal>, init: &str) -> (Outcome, String) {
    let (world, name) = (model.world, model.world.name(place));
    let end = |place| model.life(place, |life| life.end);
    let is_told = |place| model.life(place, |life| life.is_winding_up);
    let died = world.ancestors(place).filter(|&above| matches!(end(above), Some(End::Abruptly(_)))).last();
    // Only a launcher, a wrapper and a script with it in the foreground are known to wait.
    let waits = |(child, parent): (usize, usize)| match (
        world.kind(parent),
        world.entries.get(child),
        world.entries.get(parent),
    ) {
        (Kind::Shell, Some(command), Some(shell)) => !is_told(parent) || is_foreground(command, shell),
        (kind, ..) => !is_told(parent) || matches!(kind, Kind::Launcher | Kind::Wrapper),
    };
    let decider = [place]
        .into_iter()
        .chain(world.ancestors(place))
        .zip(world.ancestors(place))
        .find(|&pair| !waits(pair));
    let ended = world.name(died.unwrap_or(0));
    match (end(place), decider) {
        (Some(End::Abruptly(_)), _) => {
            (Outcome::EndsAtOnce, format!("TERM ends {name} at once, since it has no handler."))
        }
        _ if is_told(place) && world.kind(place).own_stop_signal().is_some_and(|own| Some(own) != signal) => {
            (Outcome::EndsAtOnce, format!("{name} gets TERM, and drops its requests on that signal."))
        }
        _ if is_told(place) && died.is_some() => (
            Outcome::KilledEarly,
            format!("TERM ends {ended}, and {name} is told, but is killed before it has finished."),
        ),
        (_, Some((_, decider))) if died.is_none() => (
            Outcome::Depends,
            format!("{name} is killed unless {} has it told and waits for it.", world.name(decider)),
        ),
        _ if is_told(place) => (Outcome::Told, format!("{name} gets the signal, and is waited for.")),
        _ if !model.is_alive(0) => {
            (Outcome::KilledUntold, format!("TERM ends {ended}, and {name} is killed without being told."))
        }
        _ => {
            let cause = match world
                .ancestors(place)
                .find(|&above| is_told(above) && world.kind(above) == Kind::Shell)
            {
                Some(script) => format!("{} runs no trap while it waits for a command", world.name(script)),
                None => format!("TERM has no effect on {init} as PID 1"),
            };
            (
                Outcome::NeverTold,
                format!("{cause}, so {name} is never told, and is killed at the time limit."),
            )
        }
    }
}

//! What a stop does under another init, or under none: TERM goes to one process or one group, and
//! once that process has gone the kernel kills the rest.

use super::model::{End, Model, World};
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

    let name_of =
        |place: usize| world.entries.get(place).map(|entry| entry.names().join(" ")).unwrap_or_default();
    let is_program = |place: usize| {
        !matches!(
            world.kind(place),
            Kind::Shell | Kind::Launcher | Kind::Wrapper | Kind::Placeholder | Kind::Sleep
        )
    };
    let serves = |place: usize| world.entries.get(place).is_some_and(|entry| !entry.ports().is_empty());
    let mut fates: Vec<Fate> = Vec::new();
    for (entry, place) in world.entries.iter().zip(0..).filter(|&(_, place)| is_program(place)) {
        let (name, end) = (name_of(place), model.life(place, |life| life.end));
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
        let above = |test: &dyn Fn(Option<End>, bool) -> bool| {
            world
                .ancestors(place)
                .filter(|&above| model.life(above, |life| test(life.end, life.is_winding_up)))
                .last()
                .map(|above| (world.kind(above), name_of(above)))
        };
        let died = above(&|end, _| matches!(end, Some(End::Abruptly(_))))
            .map_or_else(|| name_of(0), |(_, name)| name);
        let decider = world.ancestors(place).find(|&above| {
            model.life(above, |life| life.end == Some(End::Gracefully))
                && !matches!(world.kind(above), Kind::Launcher | Kind::Wrapper)
        });
        let deaf = above(&|end, is_winding_up| end.is_none() && is_winding_up)
            .filter(|(kind, _)| *kind == Kind::Shell);
        let drops_requests = world.kind(place).own_stop_signal().is_some_and(|own| Some(own) != signal);
        let is_told = model.life(place, |life| life.is_winding_up);
        let (outcome, text) = match (end, decider) {
            (Some(End::Abruptly(_)), _) => {
                (Outcome::EndsAtOnce, format!("TERM ends {name} at once, since it has no handler."))
            }
            _ if is_told && drops_requests => {
                (Outcome::EndsAtOnce, format!("{name} gets TERM, and drops its requests on that signal."))
            }
            (Some(_), _) => (Outcome::Told, format!("{name} gets the signal, and is waited for.")),
            _ if is_told => (
                Outcome::KilledEarly,
                format!("TERM ends {died}, and {name} is told, but is killed before it has finished."),
            ),
            (_, Some(decider)) => (
                Outcome::Depends,
                format!(
                    "{name} is killed unless {} passes the signal on and waits for it.",
                    name_of(decider)
                ),
            ),
            _ if !model.is_alive(0) => {
                (Outcome::KilledUntold, format!("TERM ends {died}, and {name} is killed without being told."))
            }
            _ => {
                let cause = match (deaf, signal) {
                    (Some((_, script)), _) => format!("{script} runs no trap while it waits for a command"),
                    (None, None) if peer.is_none() => format!(
                        "{} has no handler for TERM, which the kernel then drops for PID 1",
                        name_of(0)
                    ),
                    (None, _) => format!("The signal from {init} has no effect"),
                };
                (
                    Outcome::NeverTold,
                    format!("{cause}, so {name} is never told, and is killed at the time limit."),
                )
            }
        };
        fates.push(Fate { place, name, outcome, text });
    }
    fates
}

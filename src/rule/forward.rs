//! Who gets a signal that is only passed on, such as HUP.

use super::known::Kind;
use super::order;
use super::process::{Facts, Process};
use super::tree::{CROWD, Processes, Tree};
use crate::base::signal::Signal;
use std::rc::Rc;

/// The app. Once the child has gone, as under `--wait-all`, it is among our orphans.
pub fn recipients(tree: &Tree, signal: Signal) -> Processes {
    super::container::mark_named_apps(tree);
    let start = if tree.child.ended.get() {
        foremost(tree, tree.orphans(false), signal)
    } else {
        Some(tree.child.clone())
    };
    start.map(|process| beneath(tree, process, signal)).unwrap_or_default()
}

pub fn is_untrapped_shell(facts: &Facts, signal: Signal) -> bool {
    // With an EXIT trap bash catches every fatal signal, SEGV among them, only to die of it. Any shell catches INT.
    let only_to_die = facts.catches(Signal::SEGV) && !facts.is_interactive() && signal != Signal::TERM;
    let by_habit = signal == Signal::INT && !facts.catches(Signal::TERM);
    facts.kind == Kind::Shell && facts.masks.is_some() && (!facts.catches(signal) || only_to_die || by_habit)
}

fn beneath(tree: &Tree, process: Rc<Process>, signal: Signal) -> Processes {
    let facts = tree.facts(&process);
    if tree.is_launcher(&process) {
        return tree
            .live_children(&process)
            .into_iter()
            .flat_map(|child| beneath(tree, child, signal))
            .collect();
    }
    // A wrapper on no list would only die of it.
    let wraps_a_server = || {
        !tree.listens(&process)
            && tree.families(tree.children(&process), CROWD).iter().any(|member| tree.listens(member))
    };
    let passes = is_untrapped_shell(&facts, signal) || (facts.would_die_of(signal) && wraps_a_server());
    let next = passes.then(|| foremost(tree, tree.live_children(&process), signal)).flatten();
    next.map_or_else(|| vec![process], |next| beneath(tree, next, signal))
}

/// Whoever has a handler for `signal` is more likely to be meant than a `sleep` that it would kill.
fn foremost(tree: &Tree, siblings: Processes, signal: Signal) -> Option<Rc<Process>> {
    let hears = |sibling: &Rc<Process>| {
        tree.families(vec![sibling.clone()], CROWD).iter().any(|member| member.seen().catches(signal))
    };
    let hearing: Processes =
        siblings.iter().filter(|sibling| siblings.len() > 1 && hears(sibling)).cloned().collect();
    let mut candidates = if hearing.is_empty() { siblings } else { hearing };
    let all = candidates.clone();
    order::take_next(tree, &mut candidates, &all, order::Ahead::AnyServer).pop()
}

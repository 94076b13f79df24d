//! A launcher is paused, its children are stopped, and then it is killed: it would drop, repeat or
//! cut short the signal, or run the next script.

use super::process::{Fate, Process};
use super::tree::{GLANCE, Tree};
use super::{Task, order, run, scripts};
use crate::base::signal::Signal;
use crate::inspect::descriptors::Stream;
use std::rc::Rc;

pub async fn stop(tree: &Tree<'_>, launcher: &Rc<Process>) {
    launcher.fate.set(Fate::Dismissed);
    pause_unless_relay(tree, launcher).await;
    let mut apps = tree.children(launcher);
    apps.retain(|child| !is_watchdog(tree, child));
    let mut stopping = order::stop_all(tree, apps);
    tree.until(None, &mut || {
        tree.keep_going(launcher);
        !run(&mut stopping)
    })
    .await;
    if !is_kept_paused(launcher) {
        end(tree, launcher.clone()).await;
    }
}

/// One that the app's output passes through has to go on reading it.
pub async fn pause_unless_relay(tree: &Tree<'_>, launcher: &Rc<Process>) {
    let own = tree.facts(launcher);
    let is_relayed = |output: &Stream| {
        matches!(output, Stream::Pipe(_) | Stream::Socket(_) | Stream::Terminal(_)) && !own.writes_to(*output)
    };
    let relays = |child: &Rc<Process>| {
        child.seen().stdio.is_none_or(|[_, outputs @ ..]| outputs.iter().any(is_relayed))
    };
    if !tree.live_children(launcher).iter().any(relays) {
        tree.pause(std::slice::from_ref(launcher)).await;
    }
}

/// pnpm leaves a script that ignores TERM, waits for pnpm's pipe to end, and then kills the app.
fn is_watchdog(tree: &Tree, child: &Rc<Process>) -> bool {
    let facts = tree.facts(child);
    let only_listens = matches!(facts.stdio, Some([Stream::Pipe(_), Stream::Other, Stream::Other]));
    scripts::is_script(child)
        && facts.ignores(Signal::TERM)
        && only_listens
        && child.is_untold()
        && tree.live_children(child).is_empty()
}

/// Under a launcher, shells and launchers stay until all its apps are done: pnpm and concurrently
/// end the rest when one dies.
pub fn is_kept_paused(process: &Process) -> bool {
    let is_launching = |parent: Rc<Process>| {
        parent.fate.get() == Fate::Dismissed && !parent.ended.get() && !scripts::is_script(&parent)
    };
    process.fate.get() == Fate::Dismissed && process.parent.upgrade().is_some_and(is_launching)
}

fn end<'a>(tree: &'a Tree, launcher: Rc<Process>) -> Task<'a> {
    Box::pin(async move {
        for child in launcher.known_children().into_iter().filter(|child| is_kept_paused(child)) {
            if scripts::is_script(&child) { scripts::end(tree, &child) } else { end(tree, child).await }
        }
        for watchdog in launcher.known_children().iter().filter(|child| is_watchdog(tree, child)) {
            tree.deliver(watchdog, Signal::KILL);
            watchdog.fate.set(Fate::Abandoned);
        }
        let is_relay = !launcher.paused.get();
        if is_relay {
            // It has the last lines to pass on, unless it has gone on to start the app again, as pm2 does.
            let had = launcher.children.borrow().len();
            let mut is_done = || !tree.is_alive(&launcher) || tree.children(&launcher).len() > had;
            // The loop turns fastest just after this time.
            tree.last_sent.set(tree.kernel.now());
            tree.until(tree.within(GLANCE), &mut is_done).await;
            tree.deliver(&launcher, Signal::TERM);
            tree.until_ended(&launcher, tree.patience()).await;
        }
        if !tree.deliver(&launcher, Signal::KILL) && tree.is_alive(&launcher) && !tree.is_child(&launcher) {
            launcher.fate.set(Fate::Abandoned);
        }
    })
}

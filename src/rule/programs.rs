//! A program gets the signal once, and its children are its own business while it lives.

use super::kernel::Note;
use super::known::Kind;
use super::process::{Fate, Process};
use super::terms::{Means, Terms};
use super::tree::{CROWD, Processes, Tree};
use super::{exit_code, forward, order, scripts, wrappers};
use crate::base::signal::Signal;
use crate::config::Target;
use std::rc::Rc;
use std::time::Duration;

/// What a leftover that ignores TERM has, in case it is about to end anyway.
const DEAF_LIMIT: Duration = Duration::from_secs(1);

/// The stop signal after `--rewrite`, or TERM for what an app has left behind.
fn real_signal(tree: &Tree, process: &Process) -> Signal {
    let received = tree.terms.get().received;
    let signal = tree.config.rewritten(received).unwrap_or(received);
    // A shell has its background commands ignore INT and QUIT.
    let is_shielded = !tree.is_child(process) && tree.facts(process).ignores(signal);
    if is_leftover(tree, process) || is_shielded { Signal::TERM } else { signal }
}

fn is_leftover(tree: &Tree, process: &Process) -> bool {
    tree.at_leftovers.get()
        || process.ancestors().any(|above| above.ended.get() && !exit_code::died_of_stop(tree, &above))
}

/// What the process is to be told with. If that is not the real signal, it is due a last call.
pub fn choose_signal(tree: &Tree, process: &Process) -> Signal {
    let (terms, real) = (tree.terms.get(), real_signal(tree, process));
    let substitute = match terms.means {
        _ if tree.is_past(terms.last_call) => None,
        Means::Substitute(signal) if !is_leftover(tree, process) => Some(signal),
        _ if tree.config.translates(terms.received) => tree.facts(process).own_stop_signal(),
        _ => None,
    };
    let substitute = substitute.filter(|&substitute| substitute != real);
    process.marks.last_call.set(substitute.map(|_| real));
    substitute.unwrap_or(real)
}

/// Sends the signal, and watches whether it is passed on.
pub async fn tell(tree: &Tree<'_>, process: &Rc<Process>) {
    if tree.listens(process) {
        return signal(tree, process);
    }
    let mut below = tree.children(process);
    // A trap may stop a daemon that its script started.
    if tree.is_child(process) && process.seen().kind == Kind::Shell {
        below.extend(tree.orphans(false));
    }
    wrappers::watch(tree, process, below, wrappers::Span::Glance, &|| signal(tree, process)).await;
}

pub fn signal(tree: &Tree, process: &Rc<Process>) {
    let signal = choose_signal(tree, process);
    if !tree.is_child(process) {
        tree.kernel.remember(process.pid);
    }
    if tree.is_alive(process) {
        tree.note(Note::Telling(signal), process);
        tree.mark_told(process, signal);
        insist(tree, process, signal);
    }
}

fn insist(tree: &Tree, process: &Process, signal: Signal) {
    tree.sent_kill.set(tree.sent_kill.get() || signal == Signal::KILL);
    // tini would not wait for one that it may not signal.
    if !tree.deliver(process, signal) && !tree.is_child(process) && tree.is_alive(process) {
        process.fate.set(Fate::Abandoned);
    }
}

pub fn tell_group(tree: &Tree, signal: Signal) {
    let child = &tree.child;
    if tree.is_alive(child) && child.is_untold() {
        tree.note(Note::Telling(signal), child);
        tree.mark_told(child, signal);
    }
    tree.group_told.set(Some(signal));
    tree.sent_kill.set(tree.sent_kill.get() || signal == Signal::KILL);
    // An app may leave the group that we made for it.
    if !tree.kernel.send_group(child.pid, signal) {
        tree.deliver(child, signal);
    } else if tree.needs_cont(child, signal) {
        tree.kernel.send_group(child.pid, Signal::CONT);
    }
}

/// Marks a member of a group that has had the signal.
pub fn note_group_signal(tree: &Tree, process: &Rc<Process>) {
    let Some(signal) = tree.group_told.get().filter(|_| process.is_untold()) else { return };
    let facts = tree.facts(process);
    if facts.group() == Some(tree.child.pid) && !facts.ignores(signal) {
        tree.note(Note::HadSignal, process);
        tree.mark_told(process, signal);
    }
}

pub async fn wait_for(tree: &Tree<'_>, process: &Rc<Process>) {
    if is_deaf(tree, process) {
        let limit = if process.seen().is_interactive() { Duration::ZERO } else { DEAF_LIMIT };
        tree.until_ended(process, tree.within(limit)).await;
        abandon(tree, process).await;
    }
    tree.until(None, &mut || !tree.keep_going(process) || process.fate.get() == Fate::Abandoned).await;
}

/// It ignores its signal, and under tini it would not hold the container.
fn is_deaf(tree: &Tree, process: &Process) -> bool {
    let facts = process.seen();
    let ignores = process.told_with().is_some_and(|signal| facts.ignores(signal) || facts.is_interactive());
    // A script in the foreground ignores TERM in order to finish.
    let may_finish = facts.kind == Kind::Shell && !process.is_background();
    ignores
        && !may_finish
        && (tree.is_doomed(process) || (facts.kind == Kind::Placeholder && !tree.is_child(process)))
}

/// Kills one that will not end, once its children have been stopped in the usual way.
pub async fn abandon(tree: &Tree<'_>, process: &Rc<Process>) {
    tree.pause(std::slice::from_ref(process)).await;
    if tree.is_alive(process) {
        order::stop_all(tree, tree.children(process)).await;
        tree.note(Note::Deaf, process);
        if tree.deliver(process, Signal::KILL) {
            tree.until_ended(process, tree.patience()).await;
        }
        process.fate.set(Fate::Abandoned);
    }
}

/// Those that have had the signal and are still there, less those whose parent answers for them.
pub fn outstanding(tree: &Tree) -> Processes {
    let is_told = |process: &Process| process.told_with().is_some() && !process.ended.get();
    let mut heads = tree.told.borrow().clone();
    heads.retain(|process| is_told(process) && !process.ancestors().any(|above| is_told(&above)));
    heads.dedup_by(|a, b| Rc::ptr_eq(a, b));
    heads
}

fn send_again(tree: &Tree, process: &Process, signal: Signal) {
    if tree.config.target == Target::Group && tree.is_child(process) {
        tell_group(tree, signal)
    } else {
        insist(tree, process, signal)
    }
}

/// Sends what has fallen due: the last call, and each `--escalate` step, counted from when that app was told.
pub fn remind(tree: &Tree) {
    let is_last_call = tree.is_past(tree.terms.get().last_call);
    if !is_last_call && tree.config.escalations.is_empty() {
        return;
    }
    for process in outstanding(tree) {
        if let Some(signal) =
            process.marks.last_call.get().filter(|_| is_last_call && tree.is_alive(&process))
        {
            process.marks.last_call.set(None);
            tree.note(Note::LastCall(signal), &process);
            send_again(tree, &process, signal);
        }
        let Fate::Told(_, told) = process.fate.get() else { continue };
        let done = process.marks.escalations.get();
        let Some(step) =
            tree.config.escalations.get(done).filter(|step| tree.is_past(Some(told + step.after)))
        else {
            continue;
        };
        let passes =
            tree.config.target == Target::App && forward::is_untrapped_shell(&process.seen(), step.signal);
        let apps = if passes { tree.front(&process) } else { Vec::new() };
        for app in if apps.is_empty() { vec![process.clone()] } else { apps } {
            app.marks.escalations.set(done + 1);
            tree.note(Note::Escalating(step.signal), &app);
            send_again(tree, &app, step.signal);
        }
        process.marks.escalations.set(done + 1);
    }
}

/// The `--stop-with` hook has failed.
pub fn use_signal(tree: &Tree) {
    tree.terms.set(Terms { means: Means::Signal, ..tree.terms.get() });
}

/// Another stop signal has come.
pub fn retell(tree: &Tree, received: Signal) {
    let before = tree.terms.get();
    tree.terms.set(Terms { received, means: Means::Signal, ..before });
    if before.means != Means::Hook {
        outstanding(tree).iter().for_each(|process| send_again(tree, process, choose_signal(tree, process)));
    }
}

/// What a stop is waiting for.
pub struct Waiting {
    pub told: Processes,
    /// One beneath them that has not been told, and may be the real app.
    pub untold: Option<Rc<Process>>,
}

pub fn waiting_for(tree: &Tree) -> Waiting {
    let told: Processes = outstanding(tree).into_iter().filter(|process| tree.is_alive(process)).collect();
    let wrappers =
        told.iter().filter(|process| !process.listened()).flat_map(|process| tree.live_children(process));
    let could_be_app = |process: &Rc<Process>| {
        let facts = process.seen();
        let is_worker = facts.stat.as_ref().is_some_and(|stat| stat.forked)
            || process.ancestors().any(|above| above.listened());
        let is_lasting =
            tree.listens(process) || (facts.catches(Signal::TERM) && scripts::is_main_command(tree, process));
        process.is_untold() && facts.kind != Kind::Shell && !is_worker && is_lasting
    };
    let untold = tree.families(wrappers.take(CROWD).collect(), CROWD).into_iter().find(could_be_app);
    Waiting { told, untold }
}

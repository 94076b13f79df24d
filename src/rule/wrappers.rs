//! Did the wrapper pass the signal on? A paused process shows it as pending.

use super::kernel::Note;
use super::known::Kind;
use super::process::{Fate, Process};
use super::tree::{CROWD, GLANCE, Processes, Tree};
use super::{pipes, programs, scripts};
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::inspect::process::State;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// Until the senders have exited, or a glance is over.
    Glance,
    /// Only until the shell waits again.
    Step,
}

/// Pauses the families of `below`, sets `wrapper` going with `start`, and marks those that get a signal.
pub async fn watch(tree: &Tree<'_>, wrapper: &Rc<Process>, below: Processes, span: Span, start: &dyn Fn()) {
    let mut watched = tree.families(below, CROWD);
    for process in &watched {
        tree.listens(process);
        tree.kernel.remember(process.pid);
    }
    if span == Span::Glance && scripts::is_script(wrapper) && wrapper.seen().masks.is_none() {
        wrapper.marks.lines_left.set(!super::script_text::is_one_command(wrapper));
    }
    let candidates = std::mem::take(&mut watched);
    for process in candidates.into_iter().filter(|process| process.is_untold()) {
        watched.extend(can_watch(tree, wrapper, &process, &watched).then_some(process));
    }
    tree.pause(&watched).await;
    for process in watched.iter().filter(|_| span == Span::Glance) {
        process.marks.watched.set(tree.state(process) == Some(State::Stopped));
    }
    watched
        .extract_if(.., |process| tree.state(process) != Some(State::Stopped))
        .for_each(|process| tree.resume(&process));
    start();

    let mut senders = vec![wrapper.clone()];
    let mut is_over = || {
        // Asked first, so that a signal sent just before the end is still seen.
        let is_waiting = |sender: &Rc<Process>| {
            span == Span::Step && Rc::ptr_eq(sender, wrapper) && tree.state(sender) == Some(State::Sleeping)
        };
        let are_done = senders.iter().all(|sender| !tree.is_alive(sender) || is_waiting(sender));
        let count = senders.len();
        watched.retain(|process| {
            let Some(signal) = received(tree, wrapper, process) else { return process.paused.get() };
            tree.note(Note::HadSignal, process);
            tree.mark_told(process, signal);
            tree.resume(process);
            senders.push(process.clone());
            false
        });
        watched.is_empty() || (are_done && senders.len() == count)
    };
    tree.until(tree.within(GLANCE), &mut is_over).await;

    for sender in &senders {
        sender.marks.ended_in_sight.set(span == Span::Glance && !tree.is_alive(sender));
    }

    // A `sleep` may have run out while it was paused, and its shell's trap would then run unseen.
    let is_held_up = |command: &Rc<Process>| {
        command.paused.get() && command.seen().kind == Kind::Sleep && !command.is_background()
    };
    // A wrapper that is stepped is being followed already.
    for shell in senders.get(usize::from(span == Span::Step)..).unwrap_or_default() {
        if scripts::is_script(shell) {
            if !shell.paused.get() && shell.children.borrow().iter().any(is_held_up) {
                shell.paused.set(tree.send(shell, Signal::STOP));
            }
            tree.trapping.borrow_mut().push(shell.clone());
        }
    }
    for process in &watched {
        pipes::hold_if_parent_failed(tree, process);
        tree.resume(process);
    }
}

fn can_watch(tree: &Tree, wrapper: &Rc<Process>, process: &Process, watched: &[Rc<Process>]) -> bool {
    let facts = process.seen();
    let (Some(own), Some(init)) = (&facts.stat, tree.kernel.stat(tree.kernel.init())) else { return false };
    // The kernel hangs up a group that loses its last parent in the session while a member is stopped.
    let is_safe = own.session == init.session || own.group == own.session;
    is_safe
        && process.parent.upgrade().is_none_or(|parent| {
            // A shell with job control takes a pause for Ctrl-Z. `timeout` makes a group of its own, and tini its child's.
            let is_apart = parent.seen().kind == Kind::Shell && own.session == process.pid;
            let is_no_job = is_apart
                || parent.seen().group() == Some(own.group)
                || facts.kind == Kind::Wrapper
                || parent.seen().kind == Kind::Wrapper;
            is_no_job
                && watched
                    .iter()
                    .chain([wrapper])
                    .any(|above| Rc::ptr_eq(above, &parent) || parent.ended.get())
        })
}

/// The signal that has come for a process that we paused.
fn received(tree: &Tree, wrapper: &Process, process: &Process) -> Option<Signal> {
    if !process.paused.get() {
        return None;
    }
    let pending = tree.kernel.masks(process.pid).unwrap_or_default().pending;
    // A wrapper may send what its app stops on, and SIGCHLD comes of our own pausing.
    let stops =
        [Signal::TERM, Signal::INT, Signal::QUIT, Signal::HUP, Signal::USR1, Signal::USR2, Signal::WINCH];
    let own = wrapper.told_with();
    // `timeout` follows its signal with CONT, and so the process has taken it already.
    let was_resumed = tree.state(process) != Some(State::Stopped);
    stops.into_iter().chain(own).find(|&signal| pending.has(signal)).or(own.filter(|_| was_resumed))
}

/// `parent` has gone. Marks the children that it may have told unseen.
pub fn judge_children(tree: &Tree, parent: &Process) {
    let facts = parent.seen();
    let may_have_sent = |signal| match tree.status(parent) {
        _ if parent.listened() => false,
        // bash runs an EXIT trap before it dies of the signal.
        Some(Status::Killed(_)) if facts.masks.is_none() => {
            facts.names.first().is_some_and(|name| name == "bash")
        }
        // A program that waits for signals shows no handler.
        Some(Status::Exited(_)) => true,
        _ => !facts.would_die_of(signal),
    };
    let in_doubt = parent.fate.get() == Fate::InDoubt;
    let handled = parent.told_with().or(in_doubt.then_some(Signal::TERM)).is_some_and(may_have_sent);
    for child in parent.known_children() {
        child.marks.outlived_parent.set(tree.is_alive(&child));
        let may_have_it = if child.marks.watched.get() {
            handled && !parent.marks.ended_in_sight.get()
        } else {
            handled || in_doubt
        };
        if may_have_it && child.fate.get() == Fate::Untouched {
            child.fate.set(Fate::InDoubt);
        }
    }
}

/// One that may have the signal gets until patience ends to show it.
pub async fn settle_doubt(tree: &Tree<'_>, process: &Rc<Process>) {
    programs::note_group_signal(tree, process);
    if process.fate.get() != Fate::InDoubt || !tree.is_alive(process) {
        return;
    }
    let before = tree.facts(process);
    // One that the signal would have ended has not had it, and one that ignores it loses nothing by a second.
    let cannot_have_it = before.would_die_of(Signal::TERM)
        || before.ignores(Signal::TERM)
        || before.kind.only_waits()
        || (before.kind == Kind::Shell && super::script_text::is_one_command(process));
    if cannot_have_it {
        return process.fate.set(Fate::Untouched);
    }
    tree.note(Note::MayHaveSignal, process);
    tree.until_ended(process, tree.patience()).await;
    if !tree.is_alive(process) || shows_signal(tree, process) {
        tree.mark_told(process, Signal::TERM);
    }
}

/// A `process.once` handler is gone once it has run, and a server that is stopping closes its port.
pub fn shows_signal(tree: &Tree, process: &Process) -> bool {
    let is_spent = process.seen().catches(Signal::TERM)
        && tree.kernel.masks(process.pid).is_some_and(|masks| !masks.caught.has(Signal::TERM));
    is_spent || (process.listened() && !tree.listens(process))
}

//! A reader goes after its writer, and sees the end of its input only if the writer finished or was
//! a server. So `dump | upload` does not publish half a dump.

use super::exit_code;
use super::process::Process;
use super::tree::{GLANCE, Processes, Tree};
use crate::base::status::Status;
use crate::inspect::descriptors::Stream;
use crate::inspect::process::State;
use std::rc::Rc;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// A reader whose writers have gone, or whose pipe cannot be held.
    First,
    #[default]
    Any,
    AfterItsWriter,
}

/// Those of `others` whose output is the reader's input.
pub fn writers(reader: &Process, others: &[Rc<Process>]) -> Processes {
    let reads_a_pipe = matches!(reader.seen().input(), Some(Stream::Pipe(_)));
    let inherited =
        reader.parent.upgrade().is_some_and(|parent| parent.seen().input() == reader.seen().input());
    others
        .iter()
        .take_while(|_| reads_a_pipe && !inherited)
        .filter(|other| reader.reads(other))
        .cloned()
        .collect()
}

/// `heads`, and all that is downstream of them. A reader of the shell's own output is not.
pub fn with_readers(mut heads: Processes, commands: &[Rc<Process>]) -> Processes {
    for command in commands {
        let is_logger = command.parent.upgrade().is_some_and(|shell| command.reads(&shell));
        if !is_logger
            && !writers(command, &heads).is_empty()
            && !heads.iter().any(|head| Rc::ptr_eq(head, command))
        {
            heads.push(command.clone());
        }
    }
    heads
}

pub fn hold(tree: &Tree, reader: &Process) {
    if reader.held_input.borrow().is_none() && tree.is_alive(reader) {
        reader.held_input.replace(tree.kernel.hold_input(reader.pid));
    }
}

/// Before any of them is told.
pub fn hold_all(tree: &Tree, siblings: &[Rc<Process>]) {
    for reader in siblings {
        let writers = writers(reader, siblings);
        if writers.iter().any(|writer| tree.is_alive(writer)) {
            tree.families(writers, super::tree::CROWD).iter().for_each(|member| _ = tree.listens(member));
            hold(tree, reader);
        }
    }
}

/// For a process that is paused, and so has not yet seen that its parent's pipe to it has ended.
pub fn hold_if_parent_failed(tree: &Tree, child: &Process) {
    let Some(parent) = child.parent.upgrade().filter(|parent| !tree.is_alive(parent)) else { return };
    let input = child.seen().input();
    if matches!(input, Some(Stream::Pipe(_)))
        && input != parent.seen().input()
        && tree.status(&parent) != Some(Status::SUCCESS)
    {
        hold(tree, child);
    }
}

fn was_a_server(writer: &Process) -> bool {
    writer.any_in_family(&Process::listened)
}

pub fn turn(process: &Process, siblings: &[Rc<Process>], waiting: &[Rc<Process>]) -> Turn {
    match writers(process, waiting).as_slice() {
        [] if writers(process, siblings).is_empty() => Turn::Any,
        [] => Turn::First,
        writers
            if process.held_input.borrow().is_some()
                || writers.iter().all(|writer| writer.ended.get() || was_a_server(writer)) =>
        {
            Turn::AfterItsWriter
        }
        _ => Turn::First,
    }
}

/// Lets a reader finish if its input is whole, and otherwise only take in what is already written.
pub async fn wait_for_reader(tree: &Tree<'_>, reader: &Process, siblings_writing: &[Rc<Process>]) {
    let parent = reader.parent.upgrade().filter(|parent| reader.reads(parent));
    let writers: Processes = parent.into_iter().chain(siblings_writing.iter().cloned()).collect();
    let has_finished = |writer: &Rc<Process>| {
        // A trap's `exit 0` does not speak for the job that it has killed.
        let was_killed = |member: &Process| {
            member.children.borrow().is_empty()
                && !member.seen().kind.only_waits()
                && matches!(tree.status(member), Some(Status::Killed(_)))
        };
        let is_whole = was_a_server(writer)
            || (exit_code::of(tree, writer) == Some(Status::SUCCESS) && !writer.any_in_family(&was_killed));
        writer.ended.get() && is_whole && !writer.marks.cut_off.get()
    };
    if !writers.is_empty() && writers.iter().all(has_finished) {
        reader.held_input.take();
        tree.kernel.remember(reader.pid);
        return tree.until_ended(reader, tree.patience()).await;
    }
    reader.marks.cut_off.set(!writers.is_empty());
    let mut has_caught_up = || {
        reader.held_input.borrow().as_ref().is_none_or(|pipe| {
            !tree.is_alive(reader) || (pipe.is_empty() && tree.state(reader) != Some(State::Running))
        })
    };
    tree.until(tree.within(GLANCE), &mut has_caught_up).await;
}

//! The exit code is the direct child's. The rule looks through a process to its children only
//! where it died of the stop itself, and does not listen.

use super::known::Kind;
use super::process::{Fate, Named, Process};
use super::scripts;
use super::terms::Means;
use super::tree::{Processes, Tree};
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::Target;
use std::rc::Rc;

/// The app's status: the one place that decides it, whether or not there was a stop.
pub fn of_container(tree: &Tree) -> Status {
    let child = &tree.child;
    let own = if tree.config.target == Target::App { of(tree, child) } else { tree.status(child) };
    let daemons = || combined(tree, &tree.daemons.borrow()).or(tree.last_daemon.get());
    let status = match own {
        // A clean exit only says that the daemon has started.
        None | Some(Status::SUCCESS) if app_is_a_daemon(tree) => daemons().or(own),
        Some(_) if app_is_a_daemon(tree) && died_of_stop(tree, child) => daemons().or(own),
        // With no /proc, an orphan's failure is all that can be learnt of an app behind a launcher.
        Some(status)
            if child.seen().stat.is_none()
                && tree.config.target == Target::App
                && died_of_stop(tree, child) =>
        {
            tree.last_daemon.get().filter(|&last| last != Status::SUCCESS).or(Some(status))
        }
        _ => own,
    };
    status.unwrap_or(stopped(tree))
}

/// Whether the app is among our orphans.
pub fn app_is_a_daemon(tree: &Tree) -> bool {
    let is_named = |daemon: &Rc<Process>| daemon.marks.named.get() != Named::No;
    let only_waits = tree.child.seen().kind == Kind::Placeholder && tree.child.known_children().is_empty();
    tree.config.wait_all || only_waits || tree.daemons.borrow().iter().any(is_named)
}

/// As under tini.
fn stopped(tree: &Tree) -> Status {
    Status::Killed(tree.child.told_with().unwrap_or(tree.terms.get().received))
}

fn is_from_stop(tree: &Tree, process: &Process, status: Status) -> bool {
    let signals = [Some(Signal::TERM), Some(tree.terms.get().received), process.told_with()];
    signals.into_iter().flatten().any(|signal| signal != Signal::KILL && status.is(signal))
}

pub fn died_of_stop(tree: &Tree, process: &Process) -> bool {
    let is_from_stop = || tree.status(process).is_none_or(|status| is_from_stop(tree, process, status));
    match process.fate.get() {
        Fate::Untouched => tree.terms.get().means == Means::Terminal && is_from_stop(),
        Fate::Dismissed if !scripts::is_script(process) => true,
        // It was killed as a launcher, but had just become a shell.
        Fate::Dismissed if tree.status(process) == Some(Status::Killed(Signal::KILL)) => true,
        _ => is_from_stop(),
    }
}

/// `None` if nothing in the family has a code that counts.
pub fn of(tree: &Tree, process: &Process) -> Option<Status> {
    let (facts, own) = (process.seen(), tree.status(process));
    // A program's background children and loggers come from the script that it replaced.
    let is_script = matches!(facts.kind, Kind::Shell | Kind::Placeholder | Kind::Sleep);
    let is_the_work = |child: &Rc<Process>| {
        !child.reads(process)
            && (is_script
                || !child.is_background()
                || child.any_in_family(&Process::listened)
                || process.marks.named.get() == Named::AboveApp
                || facts.stat.is_none())
    };
    let mut children: Processes = process.known_children().into_iter().filter(is_the_work).collect();
    if process.fate.get() == Fate::Dismissed && !is_script || facts.kind == Kind::Wrapper {
        children = process.known_children();
    }
    match process.fate.get() {
        Fate::Abandoned => combined(tree, &children),
        // It ended by itself, before the stop came to it.
        Fate::Untouched
            if !tree.is_child(process)
                && !process.marks.outlived_parent.get()
                && process.parent.upgrade().is_some() =>
        {
            let is_reader = matches!(facts.input(), Some(crate::inspect::descriptors::Stream::Pipe(_)));
            combined(tree, &children).or(own.filter(|_| is_reader))
        }
        _ if process.listened() => own,
        _ if died_of_stop(tree, process) => match combined(tree, &children) {
            Some(Status::SUCCESS) if was_cut_short(process, &children) => Some(stopped(tree)),
            None if facts.kind.only_waits() => None,
            // A launcher that was left running may have reaped the app, and exited with its code.
            None if process.fate.get() == Fate::Dismissed => {
                own.filter(|own| matches!(own, Status::Exited(_)))
            }
            beneath => beneath.or(own),
        },
        // A wrapper that exits without waiting has no word on how the app did.
        _ if own == Some(Status::SUCCESS) => {
            children.retain(|child| child.any_in_family(&|member| member.marks.outlived_parent.get()));
            combined(tree, &children).filter(|&beneath| !is_from_stop(tree, process, beneath)).or(own)
        }
        _ => own,
    }
}

/// Whether a 0 from its command would claim work that was never done.
fn was_cut_short(process: &Process, commands: &[Rc<Process>]) -> bool {
    let facts = process.seen();
    let only_runs_it = match facts.kind {
        Kind::Shell => super::script_text::is_one_command(process),
        Kind::Launcher | Kind::Wrapper | Kind::Placeholder => true,
        _ => facts.stat.is_none() || process.marks.named.get() == Named::AboveApp,
    };
    // A proxy in the background does not make a batch script a server.
    let has_job = process.marks.lines_left.get()
        && commands.iter().any(|command| !command.is_background() && !command.seen().kind.only_waits());
    let is_service = |member: &Process| member.listened() || member.marks.named.get() == Named::App;
    let served = commands
        .iter()
        .any(|command| command.any_in_family(&is_service) && !(has_job && command.is_background()));
    !only_runs_it && !served
}

/// The first failure, with the foreground first. A background process that merely died of the signal
/// does not count beside a foreground one, nor does any beside one that `--app` names.
fn combined(tree: &Tree, siblings: &[Rc<Process>]) -> Option<Status> {
    let any_named = siblings.iter().any(|sibling| sibling.marks.named.get() != Named::No);
    let counted = siblings.iter().filter(|sibling| !any_named || sibling.marks.named.get() != Named::No);
    let statuses = counted.filter_map(|sibling| Some((sibling, of(tree, sibling)?)));
    let (background, foreground): (Vec<_>, Vec<_>) =
        statuses.partition(|(sibling, _)| sibling.is_background());
    let counts = |(sibling, status): &&(&Rc<Process>, Status)| {
        foreground.is_empty() || !is_from_stop(tree, sibling, *status)
    };
    let all = foreground.iter().chain(background.iter().filter(counts)).map(|(_, status)| *status);
    all.reduce(|first, next| if first == Status::SUCCESS { next } else { first })
}

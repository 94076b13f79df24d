//! Shells. One with no trap is paused until its commands have stopped. One with a trap gets the
//! signal, once no service keeps the trap from running.

use super::known::Kind;
use super::process::{Fate, Named, Process};
use super::script_text::{is_one_command, note_lines_left, traps_only_exit};
use super::tree::{CROWD, Processes, Tree};
use super::{order, pipes, programs};
use crate::base::signal::Signal;
use crate::inspect::descriptors::Stream;
use std::rc::Rc;
use std::time::Duration;

/// A command that catches the signal and has run for this long is taken for a worker.
const WORKERS_AGE: Duration = Duration::from_secs(60);

pub fn is_script(process: &Process) -> bool {
    process.seen().kind == Kind::Shell
}

pub async fn stop(tree: &Tree<'_>, shell: &Rc<Process>) {
    tree.pause(std::slice::from_ref(shell)).await;
    // It may have set a trap or called `exec` since the last look.
    if tree.look(shell).kind == Kind::Shell {
        let commands = tree.live_children(shell);
        let foreground = foreground(shell, &commands);
        if !may_have_trap(tree, shell, foreground.is_empty()) {
            return dismiss(tree, shell, commands).await;
        }
        // One that is not paused would go on to its next command, so there the signal comes first.
        let is_blocked = shell.paused.get()
            && !foreground.is_empty()
            && (traps_only_exit(tree, shell) || foreground.iter().any(|command| is_service(tree, command)));
        let is_named = |command: &&Rc<Process>| command.marks.named.get() != Named::No;
        let named: Processes = commands.iter().filter(is_named).cloned().collect();
        order::stop_all(tree, pipes::with_readers(if is_blocked { foreground } else { named }, &commands))
            .await;
    }
    programs::tell(tree, shell).await;
}

fn may_have_trap(tree: &Tree, shell: &Process, is_in_wait: bool) -> bool {
    let (facts, signal) = (shell.seen(), programs::choose_signal(tree, shell));
    match signal {
        _ if facts.masks.is_none() => !is_one_command(shell),
        _ if facts.ignores(Signal::TERM) => true,
        // Shells catch INT by habit, and bash ignores QUIT. Only in `wait` can a trap for them run at once.
        Signal::INT | Signal::QUIT => facts.catches(Signal::TERM) || (facts.catches(signal) && is_in_wait),
        _ => facts.catches(signal),
    }
}

/// It starts no next command, and whatever is above it notices nothing too early.
async fn dismiss(tree: &Tree<'_>, shell: &Rc<Process>, commands: Processes) {
    shell.fate.set(Fate::Dismissed);
    note_lines_left(tree, shell);
    // What reads the shell's own output has to outlast it.
    let (loggers, others): (Processes, Processes) =
        commands.into_iter().partition(|command| command.reads(shell));
    loggers.iter().for_each(|logger| pipes::hold(tree, logger));
    order::stop_all(tree, others).await;
    if !super::launchers::is_kept_paused(shell) {
        end(tree, shell);
    }
}

/// It dies as it would have under tini.
pub fn end(tree: &Tree, shell: &Process) {
    if !tree.deliver(shell, Signal::TERM) && tree.is_alive(shell) && !tree.is_child(shell) {
        shell.fate.set(Fate::Abandoned);
    }
}

/// The pipeline that the shell waits for.
pub fn foreground(shell: &Process, commands: &[Rc<Process>]) -> Processes {
    let is_head =
        |command: &&Rc<Process>| !command.reads(shell) && pipes::writers(command, commands).is_empty();
    let mut heads: Processes =
        commands.iter().filter(is_head).filter(|command| !command.is_background()).cloned().collect();
    // mysqld_safe ignores TERM, and runs its server with no input.
    // In a script that is itself in the background, every command looks that way.
    let is_inherited = shell.seen().input() == Some(Stream::Nothing);
    let may_be_it = |youngest: &&Rc<Process>| {
        shell.seen().ignores(Signal::TERM) || (is_inherited && youngest.seen().kind == Kind::Placeholder)
    };
    if heads.is_empty() {
        heads.extend(commands.iter().rfind(is_head).filter(may_be_it).cloned());
    }
    pipes::with_readers(heads, commands)
}

/// Whether it has run for over half of its parent's life.
pub fn is_main_command(tree: &Tree, command: &Process) -> bool {
    let script = command.parent.upgrade().and_then(|script| tree.age(&script));
    tree.age(command).zip(script).is_some_and(|(own, scripts)| own * 2 > scripts)
}

/// Whether it will not end by itself. Anything else is a job, and is left to finish.
pub fn is_service(tree: &Tree, command: &Rc<Process>) -> bool {
    let lasts = |member: &Rc<Process>| {
        tree.listens(member) || (can_be_told(member) && tree.age(member) > Some(WORKERS_AGE))
    };
    command.marks.named.get() != Named::No
        || tree.front(command).iter().any(|program| program.seen().kind == Kind::Placeholder)
        || (is_main_command(tree, command) && tree.families(vec![command.clone()], CROWD).iter().any(lasts))
}

/// A program that would wind up its work on the signal.
pub fn can_be_told(process: &Process) -> bool {
    let facts = process.seen();
    facts.catches(Signal::TERM) && !matches!(facts.kind, Kind::Shell | Kind::Launcher | Kind::Wrapper)
}

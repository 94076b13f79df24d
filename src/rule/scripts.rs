//! Shells. One with no trap is paused until its commands have stopped. One with a trap gets the
//! signal, once no service keeps the trap from running.

use super::kernel::Note;
use super::known::{self, Kind};
use super::process::{Fate, Named, Process};
use super::tree::{CROWD, Processes, Tree};
use super::{order, pipes, programs, wrappers};
use crate::base::bytes::{self, listed};
use crate::base::secret::Secret;
use crate::base::signal::Signal;
use crate::inspect::descriptors::Stream;
use crate::inspect::process::State;
use std::rc::Rc;
use std::time::Duration;

/// A command that catches the signal and has run for this long is taken for a worker.
const WORKERS_AGE: Duration = Duration::from_secs(60);
/// A shell that we hold at one of its trap's commands gets to run this often all the same.
const LONGEST_STEP: Duration = Duration::from_secs(1);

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
        let is_blocked = foreground.iter().any(|command| is_service(tree, command));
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
fn can_be_told(process: &Process) -> bool {
    let facts = process.seen();
    facts.catches(Signal::TERM) && !matches!(facts.kind, Kind::Shell | Kind::Launcher | Kind::Wrapper)
}

/// Stays with a script that has had the signal, to see what its trap passes on and what it is stuck on.
pub async fn follow(tree: &Tree<'_>, shell: Rc<Process>) {
    let shell = &shell;
    let mut commands = shell.known_children();
    commands.retain(|command| command.facts.borrow().is_some());
    let foreground = foreground(shell, &commands);
    while let Some(state) = tree.state(shell) {
        let live = |list: &Processes| -> Processes {
            list.iter().filter(|command| tree.is_alive(command)).cloned().collect()
        };
        let (old, waited_for) = (live(&commands), live(&foreground));
        let untold: Processes = old.iter().filter(|command| command.is_untold()).cloned().collect();
        let is_new = |pid: &_| commands.iter().all(|command| command.pid != *pid);
        let is_impatient = tree.is_past(Some(tree.terms.get().patience));
        let is_doomed = is_impatient && tree.is_doomed(shell);
        // Under tini a doomed script is long gone, so any doubt is settled by telling.
        let will_not_end = |command: &Rc<Process>| {
            let loses_nothing = |member: &Rc<Process>| can_be_told(member) && is_main_command(tree, command);
            let can_end = || {
                command.seen().kind == Kind::Sleep
                    || tree.families(vec![command.clone()], CROWD).iter().any(loses_nothing)
            };
            command.is_untold() && (is_service(tree, command) || (is_doomed && can_end()))
        };
        if tree.kernel.children(shell.pid).iter().any(is_new) {
            // The trap is at work, or is over and the script has gone on.
            let is_endless =
                |command: &Rc<Process>| tree.look(command).kind == Kind::Placeholder || tree.listens(command);
            if !untold.is_empty() && state == State::Sleeping && waited_for.is_empty() {
                step(tree, shell, untold).await;
            } else if is_doomed && old.is_empty() && tree.live_children(shell).iter().any(is_endless) {
                return programs::abandon(tree, shell).await;
            }
        } else if waited_for.iter().any(will_not_end) {
            order::stop_all(tree, waited_for).await;
        } else if is_impatient && waited_for.is_empty() && untold.len() == old.len() {
            // The trap has passed nothing on, and only waits. If it ran a command, that may have stopped the app.
            let faults =
                |stat: Option<&crate::inspect::process::Stat>| stat.map(|stat| stat.childrens_faults);
            let ran_nothing = faults(tree.stat(shell).as_ref()) == faults(shell.seen().stat.as_ref());
            if (ran_nothing || is_doomed) && untold.iter().any(will_not_end) {
                let services = untold.iter().filter(|command| will_not_end(command)).cloned().collect();
                order::stop_all(tree, pipes::with_readers(services, &old)).await;
            }
        }
        tree.next_turn().await;
    }
}

/// A trap may pass the signal on after any of its commands. While it waits for one, holding the shell
/// costs nothing; when it goes on, its old children are watched.
async fn step(tree: &Tree<'_>, shell: &Rc<Process>, untold: Processes) {
    tree.pause(std::slice::from_ref(shell)).await;
    let has_ended = |pid| tree.kernel.stat(pid).is_none_or(|stat| matches!(stat.state, State::Zombie(_)));
    tree.until(tree.within(LONGEST_STEP), &mut || {
        !tree.is_alive(shell) || tree.kernel.children(shell.pid).into_iter().any(has_ended)
    })
    .await;
    wrappers::watch(tree, shell, untold, wrappers::Span::Step, &|| tree.resume(shell)).await;
}

/// Whether its `-c` text is one simple command.
pub fn is_one_command(shell: &Process) -> bool {
    let facts = shell.seen();
    // The `&` of `2>&1` joins no commands.
    let joins = |text: &[u8]| {
        text.iter().any(|b| b";|\n`(".contains(b))
            || text.windows(2).any(|pair| matches!(pair, [before, b'&'] if !b"<>".contains(before)))
    };
    known::inline_script(&facts.command).is_some_and(|text| !joins(text.trim_ascii()))
}

/// Says so if the script has more to do than what it is running now.
pub fn note_lines_left(tree: &Tree, shell: &Rc<Process>) {
    let facts = shell.seen();
    let text =
        known::inline_script(&facts.command).map(Secret::new).or_else(|| tree.kernel.script(shell.pid));
    let running: Vec<Rc<super::process::Facts>> =
        tree.live_children(shell).iter().map(|command| command.seen()).collect();
    let is_running = |word: &[u8]| {
        running
            .iter()
            .flat_map(|facts| &facts.command)
            .any(|other| bytes::contains(other.expose(), bytes::base_name(word)))
    };
    let is_finished = is_one_command(shell)
        || text.is_some_and(|text| last_words(text.expose()).into_iter().all(is_running));
    shell.marks.lines_left.set(!is_finished);
    // A subshell's script is its parent's, and a loop in the background is there to be stopped.
    let is_entrypoint = |process: &Process| tree.is_child(process) || !process.is_background();
    let is_subshell = facts.stat.as_ref().is_some_and(|stat| stat.forked);
    if !is_finished
        && !is_subshell
        && is_entrypoint(shell)
        && shell.ancestors().all(|above| is_entrypoint(&above))
    {
        tree.note(Note::CutShort, shell);
    }
}

/// The plain words of a script's last command that does anything.
fn last_words(script: &[u8]) -> Vec<&[u8]> {
    let lines = bytes::split(script, b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.starts_with(b"#"));
    let mut commands = lines.flat_map(|line| line.split(|b| b";|&".contains(b)));
    let does_something = |command: &&[u8]| {
        bytes::words(command)
            .next()
            .is_some_and(|first| !listed("wait exit true : fi esac } ) 1 2", first) && !first.contains(&b'$'))
    };
    let words = bytes::words(commands.rfind(does_something).unwrap_or_default());
    let is_plain = |word: &&[u8]| word.iter().all(|b| b.is_ascii_alphanumeric() || b"/._-".contains(b));
    words.take_while(|word| !word.iter().any(|b| b"<>#".contains(b))).filter(is_plain).collect()
}

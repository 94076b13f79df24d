//! Following a script that has had the signal: what its trap passes on, and what it is stuck on.

use super::known::Kind;
use super::process::Process;
use super::tree::{CROWD, Tree};
use super::{order, pipes, programs, scripts, wrappers};
use crate::inspect::process::State;
use nix::unistd::Pid;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A shell that is held at one of its trap's commands gets to run this often all the same.
const LONGEST_HOLD: Duration = Duration::from_secs(1);

pub async fn follow(tree: &Tree<'_>, shell: Rc<Process>) {
    let shell = &shell;
    let mut commands = shell.known_children();
    commands.retain(|command| command.facts.borrow().is_some());
    let (mut trap, mut hold_ends) = (Trap::default(), None::<Instant>);
    let foreground = scripts::foreground(shell, &commands);
    while let Some(stat) = tree.stat(shell).filter(|_| tree.is_alive(shell)) {
        let (old, waited_for) = (tree.live(commands.clone()), tree.live(foreground.clone()));
        let mut untold = old.clone();
        untold.retain(|command| {
            command.is_untold() && !waited_for.iter().any(|other| Rc::ptr_eq(other, command))
        });
        let children = tree.kernel.children(shell.pid);
        let is_old = |pid: &&Pid| commands.iter().any(|command| command.pid == **pid);
        let has_new =
            trap.observe(children.len(), children.iter().filter(is_old).count(), stat.childrens_faults);

        // A trap may pass the signal on after any command. While the shell waits for one, holding it
        // costs nothing; when it goes on, its old children are watched.
        let has_ended =
            |&pid: &Pid| tree.kernel.stat(pid).is_none_or(|stat| matches!(stat.state, State::Zombie(_)));
        if shell.paused.get() && (children.iter().any(has_ended) || (has_new && tree.is_past(hold_ends))) {
            wrappers::watch(tree, shell, untold, wrappers::Span::Step, &|| tree.resume(shell)).await;
        } else if stat.state == State::Sleeping && !untold.is_empty() && (has_new || !waited_for.is_empty()) {
            hold_ends = tree.within(LONGEST_HOLD);
            tree.pause(std::slice::from_ref(shell)).await;
        } else if has_new {
            // The trap is at work, or it is over and the script has gone on to something endless.
            let is_endless =
                |command: &Rc<Process>| tree.look(command).kind == Kind::Placeholder || tree.listens(command);
            if is_overdue(tree, shell) && old.is_empty() && tree.live_children(shell).iter().any(is_endless) {
                return programs::abandon(tree, shell).await;
            }
        } else if waited_for.iter().any(|command| will_not_end(tree, shell, command)) {
            order::stop_all(tree, waited_for).await;
        } else if untold.len() == old.len() && tree.is_past(Some(tree.terms.get().patience)) {
            // The trap has passed nothing on, and only waits. A command that it ran may have stopped the app.
            let is_surely_untold = |command: &Process| command.marks.watched.get() && !trap.ran_a_command;
            untold.retain(|command| {
                (is_surely_untold(command) || is_overdue(tree, shell))
                    && will_not_end(tree, shell, command)
                    && !wrappers::shows_signal(tree, command)
            });
            order::stop_all(tree, pipes::with_readers(untold, &old)).await;
        }
        tree.next_turn().await;
    }
    tree.resume(shell);
}

/// What a shell has started since the signal.
#[derive(Default)]
struct Trap {
    ran_a_command: bool,
    /// How many of its old children it had, and its children's page faults.
    last: Option<(usize, u64)>,
}

impl Trap {
    /// Returns whether it has a new child now. One too brief to be seen shows in the faults.
    fn observe(&mut self, children: usize, old: usize, faults: u64) -> bool {
        let has_reaped_another =
            self.last.replace((old, faults)).is_some_and(|last| last.0 == old && last.1 != faults);
        self.ran_a_command |= children > old || has_reaped_another;
        children > old
    }
}

/// Patience is over, and tini would have had it killed long ago.
fn is_overdue(tree: &Tree, shell: &Process) -> bool {
    tree.is_past(Some(tree.terms.get().patience)) && tree.is_doomed(shell)
}

/// For an overdue script it is enough that the command would lose nothing by the signal.
fn will_not_end(tree: &Tree, shell: &Process, command: &Rc<Process>) -> bool {
    let winds_up = || {
        scripts::is_main_command(tree, command)
            && tree.families(vec![command.clone()], CROWD).iter().any(|member| scripts::can_be_told(member))
    };
    command.is_untold()
        && (scripts::is_service(tree, command)
            || (is_overdue(tree, shell) && (command.seen().kind == Kind::Sleep || winds_up())))
}

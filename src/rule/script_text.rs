//! What a script's text says of the work that is left in it.

use super::kernel::Note;
use super::known;
use super::process::Process;
use super::tree::Tree;
use crate::base::bytes::{self, listed};
use crate::base::secret::Secret;
use crate::base::signal::Signal;
use std::rc::Rc;

/// Whether its `-c` text is one simple command.
pub fn is_one_command(shell: &Process) -> bool {
    let facts = shell.seen();
    // The `&` of `2>&1` joins no commands.
    let joins = |text: &[u8]| {
        text.iter().any(|b| b";|\n`(".contains(b))
            || crate::base::bytes::listed(". source eval", crate::base::bytes::leading(text, |b| b != b' '))
            || text.windows(2).any(|pair| matches!(pair, [before, b'&'] if !b"<>".contains(before)))
    };
    known::inline_script(&facts.command).is_some_and(|text| !joins(text.trim_ascii()))
}

fn text(tree: &Tree, shell: &Process) -> Option<Secret> {
    known::inline_script(&shell.seen().command).map(Secret::new).or_else(|| tree.kernel.script(shell.pid))
}

/// With an EXIT trap bash catches every fatal signal, only to run that trap and die. Whether TERM has
/// a trap of its own shows in the text alone.
pub fn traps_only_exit(tree: &Tree, shell: &Process) -> bool {
    let may_trap_term = |word: &[u8]| {
        bytes::contains(&word.to_ascii_uppercase(), b"TERM")
            || listed("15 source . eval", bytes::leading(word, |b| b != b';'))
    };
    shell.seen().catches(Signal::SEGV)
        && text(tree, shell).is_some_and(|text| !bytes::words(text.expose()).any(may_trap_term))
}

/// Says so if the script has more to do than what it is running now.
pub fn note_lines_left(tree: &Tree, shell: &Rc<Process>) {
    let facts = shell.seen();
    let text = text(tree, shell);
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

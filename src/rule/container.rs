//! Where a stop starts and ends: the child, the daemons that it left, and the rest.

use super::kernel::Note;
use super::known::Kind;
use super::process::{Fate, Named, Process};
use super::terms::Means;
use super::tree::{CROWD, Processes, Tree};
use super::{Task, exit_code, launchers, order, programs, scripts, stop};
use crate::base::command::without_suffix;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::Target;
use std::rc::Rc;

pub async fn stop_app(tree: &Tree<'_>) {
    let child = &tree.child;
    if !mark_named_apps(tree) {
        tree.kernel.note(Note::NoSuchApp, &tree.config.apps.join(", "));
    }
    if tree.terms.get().means == Means::Hook {
        wait_for_hook(tree).await;
    }
    match (tree.terms.get().means, tree.config.target) {
        (Means::Terminal, _) => wait_for_group(tree, Signal::INT).await,
        (_, Target::Group) => {
            let signal = programs::choose_signal(tree, child);
            programs::tell_group(tree, signal);
            wait_for_group(tree, signal).await;
        }
        (_, Target::App) if !is_blind(tree) => stop(tree, child.clone()).await,
        (_, Target::App | Target::Child) => {
            programs::signal(tree, child);
            tree.until_ended(child, None).await;
            if tree.config.target == Target::App {
                stop_unseen_group(tree).await;
            }
        }
    }
    if exit_code::app_is_a_daemon(tree) {
        stop_orphans(tree, false).await;
    }
}

pub async fn stop_leftovers(tree: &Tree<'_>, outsiders: bool) {
    stop_orphans(tree, outsiders).await;
    if is_blind(tree) {
        stop_unseen_group(tree).await;
    }
}

async fn stop_orphans(tree: &Tree<'_>, outsiders: bool) {
    // One may fork and exit between two looks, but then it leaves us another.
    while let orphans @ [_, ..] = tree.orphans(outsiders).as_slice() {
        order::stop_all(tree, orphans.into()).await;
        tree.next_turn().await;
    }
}

/// There is no /proc, or it hides the app.
fn is_blind(tree: &Tree) -> bool {
    tree.kernel.stat(tree.kernel.init()).is_none()
        || (!tree.child.ended.get() && tree.stat(&tree.child).is_none())
}

/// What is left of the child's group may be the app, behind a launcher that did not wait for it.
async fn stop_unseen_group(tree: &Tree<'_>) {
    let (group, child) = (tree.child.pid, &tree.child);
    // A child that outlived its signal may have passed it on, and a second one can do harm.
    let may_have_signal =
        child.told_with().is_some_and(|signal| child.status.get() != Some(Status::Killed(signal)));
    if tree.group_told.get().is_none() && !may_have_signal {
        programs::tell_group(
            tree,
            if tree.at_leftovers.get() { Signal::TERM } else { programs::choose_signal(tree, child) },
        );
    }
    // Nothing shows whether they will ever end, and tini would not wait at all.
    let limit = tree.terms.get().last_call.filter(|_| tree.group_told.get().is_some()).max(tree.patience());
    tree.until(limit, &mut || !tree.kernel.has_child_in(group)).await;
    tree.kernel.send_group(group, Signal::KILL);
}

/// The child's whole group has had `signal`.
async fn wait_for_group(tree: &Tree<'_>, signal: Signal) {
    tree.group_told.set(Some(signal));
    tree.until_ended(&tree.child, None).await;
    if is_blind(tree) {
        return stop_unseen_group(tree).await;
    }
    let members: Processes = tree
        .orphans(false)
        .into_iter()
        .filter(|orphan| orphan.seen().group() == Some(tree.child.pid))
        .collect();
    for process in tree.families(members.clone(), CROWD) {
        tree.kernel.remember(process.pid);
        programs::note_group_signal(tree, &process);
    }
    // After Ctrl-C the app is among them, behind a launcher that has died of it.
    if tree.terms.get().means == Means::Terminal {
        tree.child.children.borrow_mut().extend(members.clone());
    }
    order::stop_all(tree, members).await;
}

/// Returns false if there is an `--app`, and nothing has that name.
pub fn mark_named_apps(tree: &Tree) -> bool {
    if tree.config.apps.is_empty() {
        return true;
    }
    let mut open: Processes = [tree.child.clone()].into_iter().chain(tree.orphans(false)).collect();
    let mut found = false;
    while let Some(process) = open.pop() {
        if tree.config.apps.iter().any(|name| is_named(tree, &process, name)) {
            found = true;
            process.marks.named.set(Named::App);
            process.ancestors().for_each(|above| above.marks.named.set(Named::AboveApp));
        } else {
            open.extend(tree.children(&process));
        }
    }
    found
}

fn is_named(tree: &Tree, process: &Process, wanted: &str) -> bool {
    let (facts, wanted) = (tree.facts(process), crate::base::bytes::base_name(wanted.as_bytes()));
    let mut names =
        facts.names.iter().chain(facts.stat.as_ref().map(|stat| &stat.name)).map(String::as_bytes);
    names.any(|name| name.eq_ignore_ascii_case(wanted) || without_suffix(name).eq_ignore_ascii_case(wanted))
}

/// A `--stop-with` hook is telling the app. Meanwhile no script may go on to its next command.
/// The usual rule takes over once an app has ended, the hook has failed, or the last call has come.
async fn wait_for_hook(tree: &Tree<'_>) {
    let mut apps = Vec::new();
    if tree.config.target == Target::App && !is_blind(tree) {
        pause_down_to_apps(tree, tree.child.clone(), &mut apps).await;
    }
    if exit_code::app_is_a_daemon(tree) {
        apps.extend(tree.orphans(false));
    }
    if apps.is_empty() {
        apps.push(tree.child.clone());
    }
    let terms = tree.terms.get();
    for app in &apps {
        tree.listens(app);
        tree.kernel.remember(app.pid);
        tree.mark_told(app, terms.received);
    }
    tree.until(terms.last_call, &mut || {
        tree.terms.get().means != Means::Hook || apps.iter().any(|app| !tree.is_alive(app))
    })
    .await;
    apps.iter().filter(|app| tree.is_alive(app)).for_each(|app| app.fate.set(Fate::Untouched));
    programs::use_signal(tree);
}

fn pause_down_to_apps<'a>(tree: &'a Tree, process: Rc<Process>, apps: &'a mut Processes) -> Task<'a> {
    Box::pin(async move {
        let facts = tree.look(&process);
        if tree.is_launcher(&process) {
            launchers::pause_unless_relay(tree, &process).await;
        } else if facts.kind == Kind::Shell && facts.would_die_of(Signal::TERM) {
            tree.pause(std::slice::from_ref(&process)).await;
        } else {
            return apps.extend((!facts.kind.only_waits() && tree.is_alive(&process)).then_some(process));
        }
        // A passing command of a background loop is no app.
        for child in tree.live_children(&process) {
            if tree.is_child(&process) || !process.is_background() || scripts::is_main_command(tree, &child) {
                pause_down_to_apps(tree, child, apps).await;
            }
        }
    })
}

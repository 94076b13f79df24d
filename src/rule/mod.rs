//! The stop rule: which process is told, when, and whose exit code counts. `docs/launchers.md` has
//! it in prose, with a heading for each file here.
//!
//! It makes no system call: it sees and acts through `Kernel`. It is written as `async` functions so
//! that it reads in the order that things happen. There is no runtime: `Stop::advance` runs it up to
//! its next wait.

mod container;
pub mod exit_code;
pub mod forward;
pub mod kernel;
pub mod known;
mod launchers;
mod order;
mod pipes;
pub mod process;
mod programs;
#[cfg(test)]
mod properties;
mod script_text;
pub mod scripts;
mod terms;
#[cfg(test)]
pub mod tests;
mod traps;
pub mod tree;
mod wrappers;

pub use programs::{outstanding, retell, use_signal, waiting_for};
pub use terms::{Means, Terms};

use known::Kind;
use process::Process;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};
use std::time::Duration;
use tree::Tree;

type Task<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Stops `process` and all that is beneath it.
fn stop<'a>(tree: &'a Tree, process: Rc<Process>) -> Task<'a> {
    Box::pin(async move {
        wrappers::settle_doubt(tree, &process).await;
        let kind = tree.look(&process).kind;
        if process.is_untold() && tree.is_alive(&process) {
            if tree.is_launcher(&process) {
                launchers::stop(tree, &process).await;
            } else if kind == Kind::Shell {
                scripts::stop(tree, &process).await;
            } else {
                programs::tell(tree, &process).await;
            }
        }
        if launchers::is_kept_paused(&process) {
            return;
        }
        programs::wait_for(tree, &process).await;
        wrappers::judge_children(tree, &process);
        order::stop_all(tree, process.known_children()).await;
    })
}

/// Runs `task` up to its next wait. Returns whether it has more to do.
fn run(task: &mut Task) -> bool {
    task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

/// A stop that is under way. Dropping it resumes whatever it has paused.
pub struct Stop<'a> {
    tree: Rc<Tree<'a>>,
    task: Option<Task<'a>>,
}

impl<'a> Stop<'a> {
    pub fn of_app(tree: Rc<Tree<'a>>, terms: Terms) -> Self {
        Self::new(tree, terms, None)
    }

    /// With `outsiders`, `docker exec` sessions count as left behind too.
    pub fn of_leftovers(tree: Rc<Tree<'a>>, terms: Terms, outsiders: bool) -> Self {
        Self::new(tree, terms, Some(outsiders))
    }

    fn new(tree: Rc<Tree<'a>>, terms: Terms, leftovers: Option<bool>) -> Self {
        tree.terms.set(terms);
        tree.at_leftovers.set(leftovers.is_some());
        tree.last_sent.set(tree.kernel.now());
        let owned = tree.clone();
        let task = Box::pin(async move {
            let tree = &*owned;
            let mut main: Task = match leftovers {
                None => Box::pin(container::stop_app(tree)),
                Some(outsiders) => Box::pin(container::stop_leftovers(tree, outsiders)),
            };
            let mut followers: Vec<Task> = Vec::new();
            let mut turn = || {
                let goes_on = run(&mut main);
                followers.extend(
                    tree.trapping
                        .take()
                        .into_iter()
                        .map(|shell| Box::pin(traps::follow(tree, shell)) as Task),
                );
                followers.retain_mut(run);
                programs::remind(tree);
                !goes_on
            };
            tree.until(None, &mut turn).await;
        });
        Self { tree, task: Some(task) }
    }

    /// Does all that can be done now. Returns how soon to call it again, or `None` once it is over.
    pub fn advance(&mut self) -> Option<Duration> {
        self.task.take_if(|task| !run(task));
        // The kernel does not say when a grandchild ends. Most things happen just after a signal.
        let quiet_for = self.tree.kernel.now().saturating_duration_since(self.tree.last_sent.get());
        self.task
            .as_ref()
            .map(|_| (quiet_for / 50).clamp(Duration::from_micros(250), Duration::from_millis(50)))
    }
}

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        for process in self.tree.all() {
            self.tree.resume(&process);
            process.held_input.take();
        }
    }
}

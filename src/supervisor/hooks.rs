//! The process of the hook that is running.

use super::app::App;
use crate::base::secret::Environment;
use crate::base::signal::Signal;
use crate::base::status::Status;
use crate::config::Config;
use crate::config::hook::{EXIT_CODE, EXIT_REASON, Hook, HookId, Job};
use crate::http::client;
use crate::lifecycle::{Event, Outcome, Reason};
use crate::spawn::{self, Spawner};
use nix::unistd::Pid;

pub struct HookRunner<'a> {
    config: &'a Config,
    running: Option<(Pid, HookId)>,
}

impl<'a> HookRunner<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, running: None }
    }

    /// A hook that cannot start is a failed hook.
    pub fn start(
        &mut self,
        app: &App,
        spawner: &Spawner,
        id: HookId,
        outcome: Option<Outcome>,
    ) -> Option<Event> {
        let (name, hook) = (self.config.hooks.name(id), self.config.hooks.get(id)?);
        info!("running the {name}");
        let work = || {
            run(hook, &environment(&spawner.env, outcome)).unwrap_or_else(|cause| {
                warn!("{name} failed: {cause}");
                1
            })
        };
        let start = || {
            spawner
                .start_hook(&work)
                .inspect_err(|error| warn!("{name} failed: it cannot start: {}", crate::log::cause(error)))
                .ok()
        };
        self.running = app.hook_begins(&start).map(|pid| (pid, id));
        self.running.is_none().then_some(Event::HookEnded { ok: false })
    }

    pub fn reaped(&mut self, app: &App, pid: Pid, status: Status) -> Option<Event> {
        let (_, id) = self.running.take_if(|(hook, _)| *hook == pid)?;
        let ok = status == Status::SUCCESS;
        if !ok {
            // A request has said why it failed.
            if !matches!((self.config.hooks.get(id), status), (Some(Hook::Http(_)), Status::Exited(_))) {
                warn!("{} failed: it {status}", self.config.hooks.name(id));
            }
            app.tree.kernel.send_group(pid, Signal::KILL);
        }
        Some(Event::HookEnded { ok })
    }

    pub fn kill(&mut self, app: &App) {
        if let Some((pid, id)) = self.running.take() {
            info!("killing the {}", self.config.hooks.name(id));
            app.kill_hook(pid);
        }
    }
}

/// In the hook's own process.
fn run(hook: &Hook, env: &Environment) -> Result<u8, String> {
    match hook.job(env)? {
        Some(Job::Command(words)) => Ok(spawn::exec(&words, env, &hook.to_string())),
        Some(Job::Http(request)) => client::send(&request).map(|()| 0),
        None => Ok(0),
    }
}

fn environment(apps: &Environment, outcome: Option<Outcome>) -> Environment {
    let mut env = apps.clone();
    if let Some(Outcome { code, reason }) = outcome {
        let reason = match reason {
            Reason::Exited => "exited",
            Reason::Crashed => "crashed",
            Reason::Stopped => "stopped",
            Reason::Deadline => "deadline",
            Reason::Killed => "killed",
        };
        env.set(EXIT_CODE, code.to_string().as_bytes());
        env.set(EXIT_REASON, reason.as_bytes());
    }
    env
}

//! The command line and the environment, read into a `Config`.

mod args;
pub mod budget;
mod dialect;
pub mod hook;
pub mod options;
#[cfg(test)]
pub mod tests;
mod values;
mod variables;

use crate::log;
use crate::net::http::Request;
use crate::signal::{Signal, SignalSet};
use crate::sys::strings::CList;
use crate::template::{self, Expander};
pub use dialect::Dialect;
use hook::{Extras, Hook, HookId, Hooks};
use std::net::SocketAddr;
use std::time::Duration;

const DEFAULT_ATTEMPT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub enum Mode {
    #[default]
    Run,
    Pause,
    Probe(Request),
    Explain,
    Help,
    Version,
    License,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    App,
    Child,
    Group,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ports {
    /// Whichever the app listens on.
    #[default]
    Found,
    Given(Vec<u16>),
    /// A worker.
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restart {
    #[default]
    No,
    OnFailure {
        limit: Option<u32>,
    },
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Escalation {
    pub after: Duration,
    pub signal: Signal,
}

#[derive(Default)]
pub struct Config {
    pub dialect: Dialect,
    pub mode: Mode,
    pub command: CList,
    /// The app's environment: ours, less the settings.
    pub env: CList,
    pub grace: Option<Duration>,
    pub stop_on: Option<SignalSet>,
    pub rewrites: Vec<(Signal, Option<Signal>)>,
    pub target: Target,
    pub ok_exit: Vec<u8>,
    pub wait_all: bool,
    pub parent_death: Option<Signal>,
    pub log_reaped: bool,
    pub user: Option<String>,
    pub workdir: Option<String>,
    pub expand_env: bool,
    pub drain: Duration,
    pub drain_quiet: Option<Duration>,
    pub ports: Ports,
    pub hooks: Hooks,
    pub hook_timeout: Option<Duration>,
    pub hook_retries: u32,
    /// Earliest first.
    pub escalations: Vec<Escalation>,
    pub health: Option<SocketAddr>,
    pub stop_file: Option<String>,
    pub restart: Restart,
    pub verbosity: u8,
    pub log_format: log::Format,
    pub warnings: Vec<String>,
    /// Headers and a body given before any hook, which are for every hook.
    shared_extras: Extras,
    last_hook: Option<HookId>,
}

impl Config {
    /// After an error the settings that were valid are in place, so the log format is known.
    #[inline(never)]
    pub fn read(&mut self, args: &CList, env: CList) -> Result<(), String> {
        self.env = env;
        self.adopt(Dialect::named(args.first().unwrap_or_default()));
        let flags = args::flags(&args.skip(1), &mut self.command);
        let from_variables = variables::apply(self, flags.as_deref().unwrap_or_default());
        self.last_hook = None;
        let mut outcome = from_variables;
        for flag in flags? {
            let applied = flag.option.set(self, &flag.value, &format_args!("--{}", flag.option.long));
            outcome = outcome.and(applied);
        }
        outcome?;
        match self.mode {
            Mode::Run | Mode::Pause | Mode::Explain => self.finish(),
            _ => Ok(()),
        }
    }

    /// Checks what no single value can show.
    fn finish(&mut self) -> Result<(), String> {
        match (&self.mode, self.command.first()) {
            (Mode::Run, None) => {
                return Err("no command; use drainit [OPTIONS] [--] COMMAND [ARG...], or see --help".into());
            }
            (Mode::Pause, Some(_)) => return Err("--pause takes no command".into()),
            _ => {}
        }
        if self.drain_quiet.is_some() && self.drain.is_zero() {
            return Err("--drain-quiet needs --drain, which is the longest that it may wait".into());
        }
        if self.drain_quiet.is_some() && self.ports == Ports::None {
            return Err("--drain-quiet watches the app's ports, but --port is none".into());
        }
        if self.expand_env {
            self.expand_command();
        }
        self.hooks.finish(&self.shared_extras, &self.env, &mut self.warnings)?;
        budget::check(self)
    }

    fn expand_command(&mut self) {
        let mut expander = Expander::new(&self.env);
        let words = self.command.iter().map(|word| expander.expand(word, template::verbatim));
        self.command = CList::from_words(words);
        if let Some(name) = expander.unset {
            self.warnings.push(format!("--expand-env: {name} is not set, so it expands to nothing; write ${{{name}:-}} if that is meant"));
        }
    }

    /// What `--rewrite` says of `signal`, if anything. `Some(None)` drops it.
    pub fn rewrite_of(&self, signal: Signal) -> Option<Option<Signal>> {
        self.rewrites.iter().rfind(|(from, _)| *from == signal).map(|(_, to)| *to)
    }

    pub fn rewritten(&self, signal: Signal) -> Option<Signal> {
        self.rewrite_of(signal).unwrap_or(Some(signal))
    }

    pub fn stops_on(&self, signal: Signal) -> bool {
        self.stop_on.unwrap_or(SignalSet::of(Signal::TERM).with(Signal::INT)).has(signal)
    }

    /// Whether nginx and its kind get their own graceful signal in place of TERM.
    pub fn knows_servers(&self) -> bool {
        !self.dialect.is_peer() && self.rewrite_of(Signal::TERM).is_none()
    }

    /// For one attempt of a pre-stop or post-stop hook, and for `--probe`.
    pub fn attempt_limit(&self) -> Duration {
        self.hook_timeout.unwrap_or(DEFAULT_ATTEMPT_LIMIT)
    }

    pub fn hook(&self, id: HookId) -> Option<&Hook> {
        self.hooks.of(id.kind).get(id.index)
    }

    /// With `-c` and no stage, limit or endpoint, a stop is only a signal passed on.
    pub fn stop_differs_from_forwarding(&self) -> bool {
        let staged = self.grace.is_some()
            || !self.drain.is_zero()
            || !self.escalations.is_empty()
            || self.health.is_some();
        self.target != Target::Child || staged || self.starts_later() || self.wait_all
    }

    pub fn health_port(&self) -> Option<u16> {
        self.health.map(|address| address.port())
    }

    pub fn restarts(&self) -> bool {
        self.restart != Restart::No
    }

    /// Whether any process is started after the app's first start.
    pub fn starts_later(&self) -> bool {
        self.restarts() || !self.hooks.is_empty()
    }
}

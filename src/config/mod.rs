//! The command line and the environment, read into a `Config`.

mod args;
pub mod budget;
mod dialect;
pub mod hook;
pub mod options;
#[cfg(test)]
mod properties;
pub mod request;
#[cfg(test)]
pub mod tests;
mod values;
mod variables;
mod words;

use crate::base::secret::{Environment, Secret};
use crate::base::signal::{Signal, SignalSet};
use crate::log;
pub use dialect::Dialect;
use hook::Hooks;
use request::Request;
use std::net::SocketAddr;
use std::time::Duration;

const DEFAULT_ATTEMPT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub enum Mode {
    #[default]
    Run,
    Probe(Request),
    Install(String),
    /// The plan of the options that were given.
    Explain,
    /// `--explain` alone.
    ExplainContainer,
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
    pub pause: bool,
    pub command: Vec<Secret>,
    /// The command's first word as it was typed, as far as it may be shown.
    pub program: String,
    /// The app's environment: ours, less the settings.
    pub env: Environment,
    pub on_kubernetes: bool,
    pub grace: Option<Duration>,
    pub stop_on: Option<SignalSet>,
    pub rewrites: Vec<(Signal, Option<Signal>)>,
    pub target: Target,
    pub apps: Vec<String>,
    pub ok_exit: Vec<u8>,
    pub wait_all: bool,
    pub parent_death: Option<Signal>,
    pub log_reaped: bool,
    pub user: Option<String>,
    pub workdir: Option<String>,
    pub expand_env: bool,
    pub drain: Option<Duration>,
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
}

impl Config {
    /// After an error the settings that were valid are in place, so the log format is known.
    pub fn read(&mut self, mut args: Vec<Secret>, env: Vec<Secret>) -> Result<(), String> {
        self.env = Environment(env);
        self.on_kubernetes = self.env.get(b"KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
        if !args.is_empty() {
            self.dialect = Dialect::named(args.remove(0).expose());
        }
        (self.target, self.verbosity) = self.dialect.defaults(&self.env);
        let flags = args::take_flags(&mut args, self.dialect);
        self.command = args;
        self.program = self.command.first().map(Secret::program).unwrap_or_default();
        let mut outcome = variables::apply(self, flags.as_deref().unwrap_or_default());
        let flags = flags?;
        self.hooks.begin_flags();
        for flag in &flags {
            outcome =
                outcome.and(flag.option.set(self, flag.value.expose(), &format!("--{}", flag.option.long)));
        }
        outcome?;
        let is_alone =
            flags.iter().all(|flag| ["explain", "log-format", "verbose"].contains(&flag.option.long));
        match (&self.mode, self.command.is_empty()) {
            (Mode::Explain, true) if is_alone => self.mode = Mode::ExplainContainer,
            (Mode::Run, true) if !self.pause => {
                return Err("no command; use drainit [OPTIONS] [--] COMMAND [ARG...], or see --help".into());
            }
            (Mode::Run | Mode::Explain, _) => return self.finish(),
            (Mode::Probe(_) | Mode::Install(_), false) => {
                return Err("--probe and --install take no command".into());
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks what no single value can show.
    pub fn finish(&mut self) -> Result<(), String> {
        let names_health_port = matches!(&self.ports, Ports::Given(ports) if ports.iter().any(|&port| Some(port) == self.health_port()));
        let quiet = self.drain_quiet.is_some();
        let contradictions = [
            (self.pause && !self.command.is_empty(), "--pause takes no command"),
            (
                quiet && self.drain.is_none_or(|drain| drain.is_zero()),
                "--drain-quiet needs --drain, which is the longest that it may wait",
            ),
            (quiet && self.ports == Ports::None, "--drain-quiet watches the app's ports, but --port is none"),
            (
                names_health_port,
                "--port names the app's own ports, and not that of --health; leave it out to have them found",
            ),
            (!self.apps.is_empty() && self.target != Target::App, "--app needs --target app"),
        ];
        if let Some((_, message)) = contradictions.into_iter().find(|(holds, _)| *holds) {
            return Err(message.into());
        }
        if self.expand_env {
            self.expand_command().map_err(|cause| format!("--expand-env: {cause}"))?;
        }
        self.hooks.finish(&self.env, &mut self.warnings)?;
        budget::check(self)
    }

    fn expand_command(&mut self) -> Result<(), String> {
        let mut unset = None;
        self.command = words::expand(&self.command, &self.env, &mut |variable, _| {
            unset = unset.take().or(variable.value.is_none().then(|| variable.name.to_owned()));
            Ok(())
        })?;
        if let Some(name) = unset {
            self.warnings.push(format!("--expand-env: {name} is not set, so it expands to nothing; write ${{{name}:-}} if that is meant"));
        }
        Ok(())
    }

    /// What `--rewrite` says of `signal`, if anything. `Some(None)` drops it.
    pub fn rewrite_of(&self, signal: Signal) -> Option<Option<Signal>> {
        self.rewrites.iter().rfind(|(from, _)| *from == signal).map(|(_, to)| *to)
    }

    pub fn rewritten(&self, signal: Signal) -> Option<Signal> {
        self.rewrite_of(signal).unwrap_or(Some(signal))
    }

    /// A signal that is dropped changes nothing.
    pub fn stops_on(&self, signal: Signal) -> bool {
        self.stop_on.unwrap_or(SignalSet::of(Signal::TERM).with(Signal::INT)).has(signal)
            && self.rewritten(signal).is_some()
    }

    /// Whether nginx and its kind get their own graceful signal in place of this stop signal.
    pub fn translates(&self, signal: Signal) -> bool {
        !self.dialect.is_peer()
            && [Signal::TERM, Signal::INT].contains(&signal)
            && self.rewrite_of(signal).is_none()
    }

    /// For one attempt of a pre-stop or post-stop hook, and for `--probe`.
    pub fn attempt_limit(&self) -> Duration {
        self.hook_timeout.unwrap_or(DEFAULT_ATTEMPT_LIMIT)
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

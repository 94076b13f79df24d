//! The timeline of a stop, with every stage at its longest.

use crate::base::signal::Signal;
use crate::config::Config;
use crate::config::budget::{self, Drain};
use crate::config::hook::HookKind;
use crate::log::Seconds;
use crate::rule::{Means, Terms};
use std::time::{Duration, Instant};

/// Between our SIGKILL and the platform's, for the kill to take effect and be logged.
const MARGIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Stages {
    pub rows: Vec<(Duration, String)>,
    /// With no `--grace`, the app's own time comes on top of `timeout`.
    pub is_open_ended: bool,
    at: Duration,
}

impl Stages {
    /// `listens` is whether the app does, where that is known.
    pub fn of(config: &Config, listens: Option<bool>) -> Self {
        let mut stages = Self { is_open_ended: config.grace.is_none(), ..Self::default() };
        stages.add(format!(
            "the stop begins{}",
            if config.health.is_some() { "; /ready turns 503" } else { "" }
        ));
        stages.hooks(config, HookKind::PreStop);
        stages.drain(config, listens);
        stages.tell(config);
        stages.hooks(config, HookKind::PostStop);
        stages.add("exit with the app's code".into());
        stages
    }

    /// What the platform has to allow, in whole seconds.
    pub fn timeout(&self) -> u64 {
        (self.at + MARGIN).as_millis().div_ceil(1000) as u64
    }

    fn add(&mut self, what: String) {
        self.rows.push((self.at, what));
    }

    fn hooks(&mut self, config: &Config, kind: HookKind) {
        for (id, hook) in config.hooks.of(kind) {
            let limit = budget::longest(config, hook);
            self.add(format!("{}, up to {}", config.hooks.name(id), Seconds(limit)));
            self.at += limit;
        }
    }

    fn drain(&mut self, config: &Config, listens: Option<bool>) {
        let at_least = |least: Duration| {
            if least.is_zero() { String::new() } else { format!("for {} and ", Seconds(least)) }
        };
        let (what, most) = match Drain::plan(config, config.grace.map(|grace| grace.saturating_sub(self.at)))
        {
            Drain::None => return,
            Drain::UntilAnswered { .. } if listens == Some(false) => {
                return self.add("no drain: nothing listens".into());
            }
            Drain::Fixed(time) => (format!("drain for {}", Seconds(time)), time),
            Drain::UntilQuiet { least, quiet, most } => (
                format!(
                    "drain {}until quiet for {}, up to {}",
                    at_least(least.min(most)),
                    Seconds(quiet),
                    Seconds(most)
                ),
                most,
            ),
            Drain::UntilAnswered { least, most, .. } => (
                format!("drain {}until no reply is owed, up to {}", at_least(least.min(most)), Seconds(most)),
                most,
            ),
        };
        self.add(what);
        self.at += most;
    }

    fn tell(&mut self, config: &Config) {
        let (told, began) = (self.at, Instant::now());
        let with = config.hooks.stop_with().map_or_else(
            || config.rewritten(Signal::TERM).map(|signal| signal.to_string()),
            |hook| Some(hook.to_string()),
        );
        self.add(with.map_or("the app is not told: --rewrite drops SIGTERM".into(), |with| {
            format!("the app is told to stop, with {with}")
        }));
        let terms =
            Terms::new(config, Signal::TERM, began, began + told, config.grace.map(|grace| began + grace));
        let mut last_call = terms.last_call.filter(|_| terms.means != Means::Signal).map(|at| at - began);
        let steps = config.escalations.iter().map(|step| (told + step.after, Some(step.signal)));
        for (at, signal) in steps
            .filter(|(at, _)| config.grace.is_none_or(|grace| *at < grace))
            .chain([(Duration::MAX, None)])
        {
            self.rows.extend(
                last_call
                    .take_if(|last| *last <= at)
                    .map(|last| (last, "last call: the stop signal itself".into())),
            );
            if let Some(signal) = signal {
                self.at = at;
                self.add(format!("escalate to {signal}"));
            }
        }
        self.at = config.grace.unwrap_or(self.at);
        self.add(match config.grace {
            Some(grace) => {
                format!("SIGKILL; the app has had at least {}", Seconds(grace.saturating_sub(told)))
            }
            None => "the app takes its time: with no --grace, SIGKILL is the platform's".into(),
        });
    }
}

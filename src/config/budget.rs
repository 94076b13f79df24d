//! The one time budget: what each stage can take, and whether the plan fits `--grace`.

use super::hook::{Hook, HookKind};
use super::{Config, Ports};
use crate::log::Seconds;
use std::time::Duration;

/// Between two attempts of a hook.
pub const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// With no `--grace`, for a stop that no platform is timing. It is systemd's default.
pub const UNTIMED_LIMIT: Duration = Duration::from_secs(90);
/// With no `--grace`, for what the app leaves behind when it exits outside a stop.
pub const LEFTOVERS_LIMIT: Duration = Duration::from_secs(5);
/// The platform's grace period may be short, and cannot be seen.
const DEFAULT_DRAIN: Duration = Duration::from_secs(2);
/// kube-proxy goes on routing to a pod for up to a second or so after its TERM.
const ROUTING_LAG: Duration = Duration::from_millis(1500);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(5);
/// What an app has left after the last call.
pub const LAST_CALL_LEAD: Duration = Duration::from_secs(2);

/// How long to wait for what may never happen, with `left` of the grace period.
pub fn patience(left: Option<Duration>) -> Duration {
    left.map_or(DEFAULT_PATIENCE, |left| left / 2)
}

/// With no deadline of our own, the last call comes a little short of the platform's default one.
pub fn default_last_call(config: &Config) -> Duration {
    Duration::from_secs(if config.on_kubernetes { 25 } else { 8 })
}

/// How long the app keeps serving before it is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drain {
    None,
    Fixed(Duration),
    /// `--drain-quiet`.
    UntilQuiet {
        least: Duration,
        quiet: Duration,
        most: Duration,
    },
    /// The default. `least` is for an app that others are routed to, and `patience` for one that
    /// would drop its requests.
    UntilAnswered {
        least: Duration,
        most: Duration,
        patience: Duration,
    },
}

impl Drain {
    /// With `left` of the grace period.
    pub fn plan(config: &Config, left: Option<Duration>) -> Self {
        let least = if config.on_kubernetes { ROUTING_LAG } else { Duration::ZERO };
        match (config.drain, config.drain_quiet) {
            (Some(Duration::ZERO), _) => Self::None,
            (Some(most), Some(quiet)) => Self::UntilQuiet { least, quiet, most },
            (Some(time), None) => Self::Fixed(time),
            (None, _) if config.dialect.is_peer() || config.ports == Ports::None => Self::None,
            (None, _) => Self::UntilAnswered {
                least,
                most: DEFAULT_DRAIN.min(patience(left)),
                patience: patience(left),
            },
        }
    }

    pub fn longest(self) -> Duration {
        match self {
            Self::None => Duration::ZERO,
            Self::Fixed(time)
            | Self::UntilQuiet { most: time, .. }
            | Self::UntilAnswered { patience: time, .. } => time,
        }
    }
}

/// The longest that a pre-stop or post-stop hook can take, with every retry.
pub fn longest(config: &Config, hook: &Hook) -> Duration {
    match hook {
        Hook::Signal(_) => Duration::ZERO,
        _ => config.attempt_limit() + (config.attempt_limit() + RETRY_PAUSE) * config.hook_retries,
    }
}

pub fn check(config: &Config) -> Result<(), String> {
    let Some(grace) = config.grace else { return Ok(()) };
    let hooks: Duration = config.hooks.of(HookKind::PreStop).map(|(_, hook)| longest(config, hook)).sum();
    let drain = config.drain.unwrap_or_default();
    let sum = hooks + drain;
    if sum >= grace && !sum.is_zero() {
        let [hooks, drain, sum, grace] = [hooks, drain, sum, grace].map(Seconds);
        return Err(format!(
            "pre-stop hooks ({hooks}) and --drain ({drain}) can take {sum}, which leaves the app none of \
             --grace {grace}; raise --grace, or lower --drain, --hook-timeout or --hook-retries"
        ));
    }
    // Hooks and a quiet drain may take no time at all.
    let earliest = if config.drain_quiet.is_some() { Duration::ZERO } else { drain };
    match config.escalations.iter().find(|step| earliest + step.after >= grace) {
        Some(step) => Err(format!(
            "--escalate {}:{} is due {} into a stop, too late for --grace {}",
            Seconds(step.after),
            step.signal,
            Seconds(earliest + step.after),
            Seconds(grace)
        )),
        None => Ok(()),
    }
}

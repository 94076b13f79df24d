//! Running one stage's hooks in order, each with its time limit and retries.

use super::{Action, Outcome, Report};
use crate::config::Config;
use crate::config::budget::RETRY_PAUSE;
use crate::config::hook::{Hook, HookId, HookKind};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub struct HookRun {
    kind: HookKind,
    /// Among those of its kind.
    place: usize,
    id: HookId,
    outcome: Option<Outcome>,
    retries: u32,
    /// If not, this is the pause before it runs again.
    is_running: bool,
    pub due: Option<Instant>,
}

pub enum Progress {
    Going(HookRun),
    /// With whether the last hook succeeded.
    Over(bool),
}

/// What a step needs, and where its actions go.
pub struct Context<'a> {
    pub config: &'a Config,
    pub now: Instant,
    pub actions: &'a mut Vec<Action>,
}

impl HookRun {
    pub fn begin(kind: HookKind, outcome: Option<Outcome>, context: Context) -> Progress {
        Self::from_place(kind, 0, outcome, true, context)
    }

    fn from_place(
        kind: HookKind,
        first: usize,
        outcome: Option<Outcome>,
        ok: bool,
        context: Context,
    ) -> Progress {
        for (place, (id, hook)) in context.config.hooks.of(kind).enumerate().skip(first) {
            match hook {
                Hook::Signal(signal) => context.actions.push(Action::Forward(*signal, None)),
                _ => {
                    return Self { kind, place, id, outcome, retries: 0, is_running: false, due: None }
                        .attempt(context);
                }
            }
        }
        Progress::Over(ok)
    }

    fn limit(self, config: &Config) -> Option<Duration> {
        if self.kind == HookKind::StopWith { config.hook_timeout } else { Some(config.attempt_limit()) }
    }

    fn attempt(self, context: Context) -> Progress {
        context.actions.push(Action::RunHook(self.id, self.outcome));
        Progress::Going(Self {
            is_running: true,
            due: self.limit(context.config).map(|limit| context.now + limit),
            ..self
        })
    }

    pub fn ended(self, ok: bool, context: Context) -> Progress {
        if !self.is_running {
            return Progress::Going(self);
        }
        if !ok && self.retries < context.config.hook_retries {
            return Progress::Going(Self {
                retries: self.retries + 1,
                is_running: false,
                due: Some(context.now + RETRY_PAUSE),
                ..self
            });
        }
        Self::from_place(self.kind, self.place + 1, self.outcome, ok, context)
    }

    pub fn tick(self, context: Context) -> Progress {
        if self.due.is_none_or(|due| context.now < due) {
            return Progress::Going(self);
        }
        if !self.is_running {
            return self.attempt(context);
        }
        let limit = self.limit(context.config).unwrap_or_default();
        context.actions.extend([Action::Report(Report::HookTimedOut(self.id, limit)), Action::EndHook]);
        self.ended(false, context)
    }

    pub fn cancel(self) -> Option<Action> {
        self.is_running.then_some(Action::EndHook)
    }
}

//! The one state machine: `(state, now, Event) -> (state, Actions)`. It makes no system call.
//!
//! Each stage of a stop is a method that enters it and returns the new state. A stage with nothing
//! to do falls through to the next.

mod events;
mod hooks;
#[cfg(test)]
mod properties;
mod restart;
mod state;
#[cfg(test)]
mod tests;

pub use events::*;

use crate::base::signal::{Signal, SignalSet};
use crate::base::status::Status;
use crate::config::budget::{Drain, LEFTOVERS_LIMIT, UNTIMED_LIMIT};
use crate::config::hook::HookKind;
use crate::config::{Config, Dialect, Restart, Target};
use crate::rule::{Means, Terms};
use hooks::{Context, HookRun, Progress};
use restart::Restarts;
use state::{Ending, LAST_NOTICE, NOTICE_AFTER, State, Stop};
use std::time::{Duration, Instant};

/// SIGKILL cannot end a process that is another user's, or stuck in the kernel.
const KILL_WAIT: Duration = Duration::from_millis(800);
/// An app that exits this soon after a signal is taken to have exited on it.
const EXIT_WINDOW: Duration = Duration::from_secs(30);

pub struct Lifecycle<'a> {
    config: &'a Config,
    now: Instant,
    state: State,
    /// The app will not start again.
    is_leaving: bool,
    /// A stop signal has come, so a further INT is a person who insists.
    was_signalled: bool,
    has_stop_file: bool,
    restarts: Restarts,
    actions: Vec<Action>,
}

impl<'a> Lifecycle<'a> {
    pub fn new(config: &'a Config, now: Instant, has_stop_file: bool) -> Self {
        let (is_leaving, restarts, actions) = (!config.restarts(), Restarts::default(), Vec::new());
        let mut life = Self {
            config,
            now,
            state: State::Down(None, None),
            is_leaving,
            was_signalled: false,
            has_stop_file: false,
            restarts,
            actions,
        };
        life.state =
            if has_stop_file || config.pause { life.on_stop_file(has_stop_file) } else { life.start() };
        life
    }

    pub fn handle(&mut self, now: Instant, event: Event) {
        use State::*;
        self.now = now;
        self.state = match (event, self.state) {
            (_, Done) => Done,
            (Event::Signal(arrival), _) if arrival.servers_own || self.config.stops_on(arrival.signal) => {
                self.on_stop_signal(arrival)
            }
            (Event::Signal(arrival), _) => self.forward(arrival),
            (Event::StopFile { present }, _) => self.on_stop_file(present),
            (Event::Tick, _) => self.on_tick(),
            (Event::HookEnded { ok }, _) => self.step_hooks(&|hooks, context| hooks.ended(ok, context)),
            (Event::StartFailed(code), Running(_)) => self.on_start_failed(code),
            (Event::Interrupted, Running(_) | PreStop(..) | Draining(..)) => self.on_interrupted(),
            (Event::Drained, Draining(stop, _)) => self.end_drain(stop),
            (
                Event::AppEnded { status, we_sent_kill },
                Running(_) | PreStop(..) | Draining(..) | Told(..),
            ) => self.on_app_ended(status, we_sent_kill),
            (Event::AppEnded { status, .. }, Killed(_, until)) => {
                Killed(self.conclude(Outcome::new(status, true, true, &self.config.ok_exit), true), until)
            }
            (Event::AllGone, Leftovers(_, ending) | Killed(ending, _)) => self.post_stop(ending),
            // The answer to an action of an earlier state.
            (
                Event::StartFailed(_)
                | Event::Interrupted
                | Event::Drained
                | Event::AppEnded { .. }
                | Event::AllGone,
                state,
            ) => state,
        };
    }

    pub fn next_action(&mut self) -> Option<Action> {
        (!self.actions.is_empty()).then(|| self.actions.remove(0))
    }

    /// When `Event::Tick` is due.
    pub fn due(&self) -> Option<Instant> {
        self.state.due()
    }

    /// When SIGKILL is due.
    pub fn deadline(&self) -> Option<Instant> {
        { self.state }.stop()?.deadline
    }

    /// Whether the app runs, and no stop has begun.
    pub fn is_serving(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    // ---- The stages, in their order

    fn start(&mut self) -> State {
        self.restarts.started(self.now);
        self.act(Action::Start);
        State::Running(None)
    }

    fn begin_stop(&mut self, cause: Cause, signal: Signal) -> Stop {
        self.report(Report::StopBegan(cause, self.now));
        Stop::new(self.now, signal, self.config.grace)
    }

    fn pre_stop(&mut self, stop: Stop) -> State {
        match HookRun::begin(HookKind::PreStop, None, self.context()) {
            Progress::Going(hooks) => State::PreStop(stop, hooks),
            Progress::Over(_) => self.drain(stop),
        }
    }

    fn drain(&mut self, stop: Stop) -> State {
        let plan = Drain::plan(
            self.config,
            stop.deadline.map(|deadline| deadline.saturating_duration_since(self.now)),
        );
        if plan.longest().is_zero() {
            return self.tell(stop);
        }
        self.report(Report::Draining);
        self.act(Action::WatchTraffic(plan));
        State::Draining(stop, self.now + plan.longest())
    }

    fn end_drain(&mut self, stop: Stop) -> State {
        self.leave_stage();
        self.report(Report::DrainEnded);
        self.tell(stop)
    }

    fn tell(&mut self, stop: Stop) -> State {
        let (stop, terms) = self.terms(stop);
        self.act(Action::Tell(terms));
        match (terms.means == Means::Hook).then(|| HookRun::begin(HookKind::StopWith, None, self.context())) {
            Some(Progress::Going(hooks)) => State::Told(stop, Some(hooks)),
            Some(Progress::Over(_)) | None => State::Told(stop, None),
        }
    }

    /// Starts the app's own time.
    fn terms(&self, stop: Stop) -> (Stop, Terms) {
        let mut stop = if stop.is_open_ended { stop } else { stop.ending_within(UNTIMED_LIMIT, self.now) };
        stop.notice_at = stop.notice_at.or((!self.config.dialect.is_peer()).then(|| self.now + NOTICE_AFTER));
        let mut terms = Terms::new(self.config, stop.signal, stop.began, self.now, stop.deadline);
        terms.last_call.take_if(|_| stop.is_servers_own && terms.means == Means::Signal);
        (stop, terms)
    }

    fn stop_leftovers(&mut self, stop: Option<Stop>, ending: Ending) -> State {
        // No platform is timing an exit that it did not ask for, and the peers wait for no leftover at all.
        let untimed = || Stop::new(self.now, Signal::TERM, self.config.grace.or(Some(LEFTOVERS_LIMIT)));
        let stop = stop
            .filter(|stop| stop.deadline.is_some() || !self.config.dialect.is_peer())
            .unwrap_or_else(untimed);
        let stop = if stop.is_open_ended { stop } else { stop.ending_within(UNTIMED_LIMIT, self.now) };
        let terms = Terms::for_leftovers(self.config, stop.began, self.now, stop.deadline);
        self.act(Action::StopLeftovers { terms, outsiders: self.is_leaving });
        State::Leftovers(stop, ending)
    }

    fn kill_all(&mut self, stage: Stage) -> State {
        self.act(Action::KillAll { stage, outsiders: self.is_leaving });
        self.leave_stage();
        let outcome = Outcome::new(Status::Killed(Signal::KILL), true, true, &[]);
        let ending = if let State::Leftovers(_, ending) = self.state {
            ending
        } else {
            Ending { outcome, in_a_stop: true, hooks_have_run: false }
        };
        State::Killed(ending, self.now + KILL_WAIT)
    }

    fn post_stop(&mut self, ending: Ending) -> State {
        match (!ending.hooks_have_run)
            .then(|| HookRun::begin(HookKind::PostStop, Some(ending.outcome), self.context()))
        {
            Some(Progress::Going(hooks)) => State::PostStop(ending, hooks),
            Some(Progress::Over(_)) | None => self.after_run(ending),
        }
    }

    fn after_run(&mut self, ending: Ending) -> State {
        let ending = Ending { hooks_have_run: true, ..ending };
        if self.is_leaving {
            return self.exit(Some(ending));
        }
        if self.has_stop_file {
            self.report(Report::Offline);
            return State::Down(Some(ending), None);
        }
        if ending.in_a_stop {
            return self.come_back();
        }
        let after = self.restarts.next_backoff();
        self.report(Report::Restarting { count: self.restarts.starts, after, code: ending.outcome.code });
        State::Down(Some(ending), Some(self.now + after))
    }

    fn come_back(&mut self) -> State {
        self.restarts.forgive();
        self.report(Report::BackOnline);
        self.start()
    }

    /// The runs so far have spared `docker exec` sessions.
    fn leave_while_down(&mut self, ending: Option<Ending>) -> State {
        match ending {
            Some(ending) => self.stop_leftovers(None, ending),
            None => self.exit(None),
        }
    }

    fn exit(&mut self, ending: Option<Ending>) -> State {
        self.act(Action::Exit(ending.map_or(0, |ending| ending.outcome.code)));
        State::Done
    }

    // ---- Events

    fn on_stop_signal(&mut self, arrival: Arrival) -> State {
        let signal = if arrival.servers_own { Signal::TERM } else { arrival.signal };
        // Platforms repeat TERM, which many apps take as "quit now". Only a person repeats INT.
        let insists = self.was_signalled && signal == Signal::INT;
        (self.is_leaving, self.was_signalled) = (true, true);
        let is_new = self.state.stop().is_some_and(|stop| stop.add(signal));
        match self.state {
            State::Running(_) => {
                let mut stop = self.begin_stop(Cause::Signal(arrival.signal), signal);
                let is_peer = self.config.dialect.is_peer();
                (stop.is_servers_own, stop.is_open_ended) =
                    (arrival.servers_own, arrival.from_platform || is_peer);
                stop.notice_at = (stop.is_open_ended && stop.deadline.is_none() && !is_peer)
                    .then(|| self.now + NOTICE_AFTER);
                self.pre_stop(stop)
            }
            State::PreStop(stop, _) | State::Draining(stop, _) if insists => {
                self.leave_stage();
                self.report(Report::SkippedAhead);
                self.tell(stop)
            }
            State::Told(..) if is_new && self.config.target == Target::App => {
                self.act(Action::Retell(signal));
                self.state
            }
            State::Told(..) | State::Leftovers(..) if insists || self.config.target != Target::App => {
                self.forward(arrival)
            }
            State::PostStop(ending, _) if insists => {
                self.leave_stage();
                self.report(Report::SkippedAhead);
                self.exit(Some(ending))
            }
            State::Down(ending, _) => self.leave_while_down(ending),
            State::PreStop(..)
            | State::Draining(..)
            | State::Told(..)
            | State::Leftovers(..)
            | State::Killed(..)
            | State::PostStop(..)
            | State::Done => self.state,
        }
    }

    fn forward(&mut self, Arrival { signal, payload, .. }: Arrival) -> State {
        let suspends = self.config.dialect == Dialect::DumbInit && SignalSet::JOB_CONTROL.has(signal);
        let as_stop =
            suspends && self.config.target == Target::Group && self.config.rewrite_of(signal).is_none();
        let delivered = if as_stop { Some(Signal::STOP) } else { self.config.rewritten(signal) };
        if self.state.stage().is_some() {
            self.actions.extend(delivered.map(|delivered| Action::Forward(delivered, payload)));
            self.actions.extend(suspends.then_some(Action::Suspend));
        }
        match (self.state, delivered) {
            (State::Running(_), Some(delivered)) if ![Signal::WINCH, Signal::CONT].contains(&signal) => {
                State::Running(Some((delivered, self.now)))
            }
            (state, _) => state,
        }
    }

    fn on_stop_file(&mut self, present: bool) -> State {
        if std::mem::replace(&mut self.has_stop_file, present) == present {
            return self.state;
        }
        self.is_leaving |= present && (self.config.restart != Restart::Always || self.config.pause);
        match self.state {
            State::Running(_) if present => {
                let stop = self.begin_stop(Cause::StopFile, Signal::TERM);
                self.pre_stop(stop)
            }
            State::Down(ending, _) if present => {
                self.report(Report::Offline);
                if self.is_leaving { self.leave_while_down(ending) } else { State::Down(ending, None) }
            }
            State::Down(..) => self.come_back(),
            // `after_run` looks at the file.
            state => state,
        }
    }

    fn on_interrupted(&mut self) -> State {
        (self.is_leaving, self.was_signalled) = (true, true);
        self.leave_stage();
        let stop =
            self.state.stop().copied().unwrap_or_else(|| self.begin_stop(Cause::Terminal, Signal::INT));
        let (stop, terms) =
            self.terms(Stop { signal: Signal::INT, seen: stop.seen.with(Signal::INT), ..stop });
        self.act(Action::Tell(Terms { means: Means::Terminal, ..terms }));
        State::Told(stop, None)
    }

    fn on_start_failed(&mut self, code: u8) -> State {
        // A later start may find the app's files half replaced, and is worth another try.
        self.is_leaving |= self.restarts.starts == 1;
        let ending = self.conclude(Outcome { code, reason: Reason::Exited }, false);
        self.after_run(ending)
    }

    fn on_app_ended(&mut self, status: Status, we_sent_kill: bool) -> State {
        self.leave_stage();
        self.report(Report::AppEnded(status));
        let stop = self.state.stop().copied();
        let outcome = Outcome::new(status, we_sent_kill, stop.is_some(), &self.config.ok_exit);
        if let Some(stage) = self.state.stage().filter(|_| outcome.reason == Reason::Killed) {
            self.report(Report::ForeignKill(stage));
        }
        // An image's STOPSIGNAL that is not in `--stop-on` stops the app with no drain and no hooks.
        let has_stages = self.config.drain > Some(Duration::ZERO)
            || self.config.hooks.all().any(|(_, kind, _)| kind != HookKind::PostStop);
        if let State::Running(Some((signal, at))) = self.state
            && has_stages
            && self.now <= at + EXIT_WINDOW
        {
            self.report(Report::StagesSkipped(signal));
        }
        let ending = self.conclude(outcome, stop.is_some());
        if self.config.target == Target::Child && self.is_leaving {
            self.post_stop(ending)
        } else {
            self.stop_leftovers(stop, ending)
        }
    }

    /// Decides whether this run was the last.
    fn conclude(&mut self, outcome: Outcome, in_a_stop: bool) -> Ending {
        self.restarts.ended(self.now);
        self.is_leaving |= matches!(self.config.restart, Restart::OnFailure { .. }) && outcome.code == 0;
        if !self.is_leaving && self.restarts.are_used_up(self.config.restart) {
            self.is_leaving = true;
            self.report(Report::GaveUp { restarts: self.restarts.starts - 1 });
        }
        Ending { outcome, in_a_stop, hooks_have_run: false }
    }

    fn on_tick(&mut self) -> State {
        let now = self.now;
        if let (Some(stage), Some(stop)) = (self.state.stage(), self.state.stop()) {
            if stop.deadline.is_some_and(|at| at <= now) {
                return self.kill_all(stage);
            }
            self.actions.extend(stop.survey_at.take_if(|at| *at <= now).map(|_| Action::Survey));
            if stop.notice_at.take_if(|at| *at <= now).is_some() {
                // A drain that runs as planned is no news, until it is about to meet Docker's limit.
                stop.notice_at =
                    Some(stop.began + LAST_NOTICE).filter(|&at| stage == Stage::Draining && now < at);
                let report = Report::StillWaiting { stage, has_deadline: stop.deadline.is_some() };
                self.actions.extend(stop.notice_at.is_none().then_some(Action::Report(report)));
            }
        }
        match self.state {
            State::Draining(stop, until) if until <= now => self.end_drain(stop),
            State::Killed(ending, until) if until <= now => {
                self.report(Report::Unkillable);
                self.is_leaving = true;
                self.post_stop(ending)
            }
            State::Down(_, Some(restart_at)) if restart_at <= now => self.start(),
            _ => self.step_hooks(&|hooks, context| hooks.tick(context)),
        }
    }

    fn step_hooks(&mut self, step: &dyn Fn(HookRun, Context) -> Progress) -> State {
        match self.state {
            State::PreStop(stop, hooks) => match step(hooks, self.context()) {
                Progress::Going(hooks) => State::PreStop(stop, hooks),
                Progress::Over(_) => self.drain(stop),
            },
            State::Told(stop, Some(hooks)) => match step(hooks, self.context()) {
                Progress::Going(hooks) => State::Told(stop, Some(hooks)),
                Progress::Over(ok) => {
                    self.actions.extend((!ok).then_some(Action::HookFailed));
                    State::Told(stop, None)
                }
            },
            State::PostStop(ending, hooks) => match step(hooks, self.context()) {
                Progress::Going(hooks) => State::PostStop(ending, hooks),
                Progress::Over(_) => self.after_run(ending),
            },
            State::Running(_)
            | State::Draining(..)
            | State::Told(_, None)
            | State::Leftovers(..)
            | State::Killed(..)
            | State::Down(..)
            | State::Done => self.state,
        }
    }

    /// Ends whatever the present state has under way.
    fn leave_stage(&mut self) {
        self.actions.extend(match self.state {
            State::PreStop(_, hooks) | State::Told(_, Some(hooks)) | State::PostStop(_, hooks) => {
                hooks.cancel()
            }
            State::Draining(..) => Some(Action::EndDrain),
            State::Running(_)
            | State::Told(_, None)
            | State::Leftovers(..)
            | State::Killed(..)
            | State::Down(..)
            | State::Done => None,
        });
    }

    fn context(&mut self) -> Context<'_> {
        Context { config: self.config, now: self.now, actions: &mut self.actions }
    }

    fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    fn report(&mut self, report: Report) {
        self.act(Action::Report(report));
    }
}

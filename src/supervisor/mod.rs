//! The loop. It turns what happened into events for the life cycle, and carries out its actions.

mod app;
mod drain;
mod hooks;
mod linux;
mod probes;
mod report;
mod wait;

use crate::base::signal::{Signal, SignalSet};
use crate::config::Config;
use crate::lifecycle::{Action, Arrival, Event, Lifecycle, Report};
use crate::log;
use crate::rule::{self, known};
use crate::spawn::Spawner;
use crate::spawn::terminal::Terminal;
use crate::sys::fd;
use crate::sys::process::{self, Wait};
use crate::sys::signals::{self, Namespace, Received, Sender};
use crate::watch::oom::OomWatch;
use crate::watch::ports::AppPorts;
use crate::watch::stop_file::StopFile;
use app::{App, Children};
use drain::DrainWatch;
use hooks::HookRunner;
use nix::unistd::{self, Pid};
use probes::Probes;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};
use wait::{POLL_INTERVAL, Waiter};

/// Signals and deadlines are seen to between batches.
const REAP_BATCH: usize = 256;
/// The kernel sends these in our own name when a log line cannot be written.
const FROM_A_WRITE: SignalSet = SignalSet::of(Signal::PIPE).with(Signal::XFSZ);
/// Without inotify.
const FILE_POLL_INTERVAL: Duration = Duration::from_millis(500);

struct Supervisor<'a> {
    config: &'a Config,
    life: Lifecycle<'a>,
    spawner: Spawner,
    terminal: Option<Terminal>,
    /// The latest run.
    app: Option<App<'a>>,
    /// The graceful signal of the server that the app was seen or is said to be.
    server_signal: Option<Signal>,
    hooks: HookRunner<'a>,
    ports: AppPorts<'a>,
    probes: Option<Probes>,
    drain: Option<DrainWatch>,
    stop_file: Option<StopFile>,
    oom: Option<OomWatch>,
    /// For a stalled listener or an unwatched stop file.
    retry_at: Option<Instant>,
    children: Children,
    exit_code: Option<u8>,
}

/// Runs until the life cycle is done. An error is from before the app started.
pub fn supervise(config: &mut Config) -> Result<u8, String> {
    fd::reserve_stdio();
    if Namespace::owned().is_none() && nix::sys::prctl::set_child_subreaper(true).is_err() {
        warn!("cannot become a subreaper, so orphans will escape; run drainit as PID 1");
    }
    if let Some(signal) = config.parent_death {
        follow_parent(signal).map_err(|error| format!("--parent-death: {}", crate::log::cause(error)))?;
    }
    let server_signal = known::classify(config.command.get(..1).unwrap_or_default()).own_stop_signal();
    let (spawner, config) = (Spawner::new(config)?, &*config);
    let stop_file = config.stop_file.as_deref().map(StopFile::watch).transpose()?;
    let mut supervisor = Supervisor {
        config,
        life: Lifecycle::new(config, Instant::now(), stop_file.as_ref().is_some_and(StopFile::exists)),
        terminal: Terminal::find(),
        app: None,
        server_signal,
        hooks: HookRunner::new(config),
        ports: AppPorts::new(config, spawner.uid()),
        probes: config.health.map(Probes::listen).transpose()?,
        drain: None,
        stop_file,
        oom: None,
        retry_at: None,
        // Whatever ran here before our `exec` may have left some.
        children: Children::ToReap,
        exit_code: None,
        spawner,
    };
    supervisor.carry_out();
    supervisor.settle();
    let mut waiter = Waiter::default();
    loop {
        if let Some(code) = supervisor.exit_code {
            supervisor.terminal.iter_mut().for_each(Terminal::take_back);
            return Ok(code);
        }
        supervisor.turn(&mut waiter);
    }
}

fn follow_parent(signal: Signal) -> nix::Result<()> {
    let parent = unistd::getppid();
    signals::on_parent_death(signal)?;
    if unistd::getppid() == parent { Ok(()) } else { Err(nix::Error::ESRCH) }
}

impl Supervisor<'_> {
    /// Lets go of all that only the first start needed. It comes after it, so as not to delay it.
    fn settle(&mut self) {
        // Our working directory would keep a volume from being unmounted.
        let _ = unistd::chdir(c"/");
        if !self.config.restarts() {
            let terminal = self.terminal.as_ref().map(|terminal| terminal.fd.as_fd());
            fd::close_inherited(&self.descriptors().chain(terminal).collect::<Vec<_>>());
        }
        self.spawner.settle(self.config);
        self.oom = OomWatch::new();
        self.plan_retry();
    }

    fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let health = self.probes.iter().flat_map(|probes| probes.endpoint.descriptors());
        health.chain(self.stop_file.as_ref().and_then(StopFile::descriptor))
    }

    fn plan_retry(&mut self) {
        let stalled =
            self.probes.as_ref().is_some_and(|probes| probes.endpoint.is_stalled()).then_some(POLL_INTERVAL);
        let unwatched =
            self.stop_file.as_ref().is_some_and(StopFile::needs_polling).then_some(FILE_POLL_INTERVAL);
        self.retry_at = stalled.or(unwatched).map(|interval| Instant::now() + interval);
    }

    fn turn(&mut self, waiter: &mut Waiter) {
        let due = [
            self.life.due(),
            self.app.as_ref().and_then(|app| app.due),
            self.drain.as_ref().and_then(|drain| drain.due),
            self.oom.as_ref().and_then(|oom| oom.due),
            self.retry_at,
            (self.children == Children::ToReap).then(Instant::now),
        ];
        let woken = waiter.wait(
            self.descriptors().collect(),
            self.oom.as_ref().and_then(OomWatch::alarm),
            due.into_iter().flatten().min(),
        );
        let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
        // Nothing may come before SIGKILL.
        if is_due(self.life.due()) {
            self.feed(Event::Tick);
        }
        // The kernel hands out the lowest signal first, so a flood of one would starve the rest.
        let (mut unseen, mut next) = (SignalSet::ALL, woken.signal);
        while let Some(received) = next {
            self.on_signal(received);
            unseen = unseen.without(received.signal);
            next = signals::take(unseen, Some(Duration::ZERO));
        }
        if self.children == Children::ToReap {
            self.reap();
        }
        if woken.readable || is_due(self.retry_at) {
            self.look_at_descriptors();
        }
        self.sample_traffic().into_iter().for_each(|event| self.feed(event));
        self.advance_app();
        match &mut self.oom {
            Some(oom) if woken.alarm => oom.on_alarm(),
            Some(oom) if is_due(oom.due) => oom.forget_old_kills(),
            Some(_) | None => {}
        }
    }

    fn on_signal(&mut self, Received { signal, sender, payload }: Received) {
        if signal == Signal::CHLD {
            self.children = Children::ToReap;
        } else if !FROM_A_WRITE.has(signal) || sender != Sender::Process(unistd::getpid()) {
            debug!("received {signal}");
            let from_platform =
                Namespace::owned().is_some() || matches!(sender, Sender::Process(pid) if pid.as_raw() <= 1);
            // A terminal's WINCH is a resize, whatever httpd makes of it.
            let servers_own = sender != Sender::Kernel && self.is_servers_own(signal);
            self.feed(Event::Signal(Arrival { signal, payload, from_platform, servers_own }));
        }
    }

    /// Images of nginx and its kind set their graceful signal as STOPSIGNAL.
    fn is_servers_own(&mut self, signal: Signal) -> bool {
        let config = self.config;
        let is_free =
            config.stop_on.is_none() && !config.stops_on(signal) && config.rewrite_of(signal).is_none();
        if !known::stops_a_server(signal)
            || !is_free
            || signal == Signal::INT
            || !config.translates(Signal::TERM)
        {
            return false;
        }
        // While the app is down or stopping, what was known before is all there is to go by.
        let Some(app) = self.app.as_ref().filter(|_| self.life.is_serving()) else {
            return self.server_signal == Some(signal)
                || self.app.as_ref().is_some_and(|app| app.stops_on(signal));
        };
        app.begin_turn(None);
        self.server_signal = app.stops_on(signal).then_some(signal);
        self.server_signal.is_some()
    }

    fn reap(&mut self) {
        for _ in 0..REAP_BATCH {
            match process::wait_any() {
                Wait::Ended(pid, status) => {
                    let hook = self.app.as_ref().and_then(|app| self.hooks.reaped(app, pid, status));
                    if hook.is_none()
                        && self.config.log_reaped
                        && self.app.as_ref().is_none_or(|app| app.tree.child.pid != pid)
                    {
                        warn!("reaped pid {pid}, which {status}");
                    }
                    if let Some(app) = &mut self.app {
                        app.tree.reaped(pid, status);
                        app.wake();
                    }
                    hook.into_iter().for_each(|event| self.feed(event));
                }
                Wait::Stopped(pid, signal) => self.on_stopped(pid, signal),
                Wait::Nothing => return self.children = Children::Alive,
                Wait::NoChildren => return self.children = Children::None,
            }
        }
    }

    fn on_stopped(&mut self, pid: Pid, signal: Signal) {
        let (Some(app), Some(terminal)) = (&self.app, &mut self.terminal) else { return };
        let group = app.tree.child.pid;
        if unistd::getpgid(Some(pid)) == Ok(group) && terminal.app_stopped(group, signal) {
            app.tree.kernel.send_group(group, Signal::CONT);
        }
    }

    fn look_at_descriptors(&mut self) {
        if self.stop_file.as_mut().is_some_and(StopFile::refresh) {
            self.feed(Event::StopFile { present: true });
        }
        if let Some(present) = self.stop_file.as_ref().map(StopFile::exists) {
            self.feed(Event::StopFile { present });
        }
        if let Some(probes) = &mut self.probes {
            probes.serve(self.life.is_serving(), &mut self.ports);
        }
        self.plan_retry();
    }

    fn sample_traffic(&mut self) -> Option<Event> {
        let mut own_opens = |ports: &mut AppPorts| {
            self.probes.as_mut().map_or(0, |probes| {
                probes.serve(false, ports);
                probes.endpoint.accepted()
            })
        };
        self.drain.as_mut()?.sample(&mut self.ports, &mut own_opens)
    }

    fn advance_app(&mut self) {
        while let Some(app) = &mut self.app {
            app.begin_turn(self.life.deadline());
            let Some(event) =
                app.advance(self.children, self.terminal.as_ref().is_some_and(Terminal::is_lent))
            else {
                break;
            };
            self.feed(event);
        }
    }

    fn feed(&mut self, event: Event) {
        self.life.handle(Instant::now(), event);
        self.carry_out();
    }

    fn carry_out(&mut self) {
        while let Some(action) = self.life.next_action() {
            if let Some(event) = self.perform(action) {
                self.life.handle(Instant::now(), event);
            }
        }
    }

    /// Returns the answer, where there is one at once.
    fn perform(&mut self, action: Action) -> Option<Event> {
        self.app.iter().for_each(|app| app.begin_turn(self.life.deadline()));
        match (action, &mut self.app) {
            (Action::Start, _) => return self.start().err().map(Event::StartFailed),
            (Action::Report(report), app) => {
                report::report(self.config, report, app.as_mut(), self.oom.as_ref());
                // With no alarm, this is a chance to see what is old.
                if let (Report::StopBegan(..), Some(oom @ OomWatch { due: None, .. })) =
                    (report, &mut self.oom)
                {
                    oom.forget_old_kills();
                }
            }
            (Action::Exit(code), _) => {
                info!("exiting with code {code}");
                self.exit_code = Some(code);
            }
            (Action::StopLeftovers { .. } | Action::KillAll { .. }, None) => return Some(Event::AllGone),
            // The rest are asked for only once an app has started.
            (_, None) => {}
            (Action::Forward(signal, payload), Some(app)) => app.forward(signal, payload),
            (Action::Suspend, Some(app)) => {
                if signals::suspend(Signal::STOP) {
                    app.forward(Signal::CONT, None);
                }
            }
            (Action::RunHook(id, outcome), Some(app)) => {
                self.children = Children::ToReap;
                return self.hooks.start(app, &self.spawner, id, outcome);
            }
            (Action::EndHook, Some(app)) => self.hooks.kill(app),
            (Action::WatchTraffic(plan), Some(app)) => {
                match DrainWatch::begin(self.config, plan, &mut self.ports, app) {
                    Ok(watch) => {
                        self.drain = watch;
                        return self.sample_traffic();
                    }
                    Err(event) => return Some(event),
                }
            }
            (Action::EndDrain, _) => self.drain = None,
            (Action::Tell(terms), Some(app)) => {
                // At once, so that no later signal overtakes this one.
                app.tell(terms);
                return app.advance(self.children, false);
            }
            (Action::Retell(signal), Some(app)) => rule::retell(&app.tree, signal),
            (Action::HookFailed, Some(app)) => rule::use_signal(&app.tree),
            (Action::StopLeftovers { terms, outsiders }, Some(app)) => {
                self.terminal.iter_mut().for_each(Terminal::take_back);
                if let Some(daemon) = app.daemon() {
                    warn!(
                        "the app exited but left {daemon} running, which is now stopped; if it daemonises, keep it in the foreground or use --wait-all"
                    );
                }
                app.stop_leftovers(terms, outsiders);
            }
            (Action::Survey, Some(app)) => _ = app.take_survey(),
            (Action::KillAll { stage, outsiders }, Some(app)) => {
                let (victims, ended) = (app.awaited(), app.kill_all(outsiders));
                report::killed_at_deadline(self.config, stage, &victims, &app.survey);
                return ended;
            }
        }
        None
    }

    fn start(&mut self) -> Result<(), u8> {
        log::time_from(None);
        // Ctrl-C has to reach us to end a series of restarts, so such an app has to ask for the terminal.
        let mut terminal =
            self.terminal.as_mut().filter(|terminal| !self.config.restarts() && terminal.is_ours_to_lend());
        self.oom.iter_mut().for_each(OomWatch::forget_old_kills);
        let started = self.spawner.start_app(&self.config.program, terminal.as_deref());
        match (&mut terminal, started) {
            (Some(terminal), Ok(child)) => terminal.lend(child),
            (Some(terminal), Err(_)) => terminal.give_to(unistd::getpgrp()),
            (None, _) => {}
        }
        self.children = Children::ToReap;
        self.probes.iter_mut().for_each(Probes::app_started);
        let child = started?;
        info!("started pid {child}");
        self.app = Some(App::new(self.config, child));
        Ok(())
    }
}

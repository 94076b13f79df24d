//! The loop. It turns what happened into events for the life cycle, and carries out its actions.

mod app;
mod delivery;
mod forwarding;
mod hooks;
mod killing;
mod observers;
mod report;
mod reviewing;
mod stopping;
mod wait;
mod watches;

use crate::config::Config;
use crate::lifecycle::{Action, Arrival, Event, Lifecycle};
use crate::log;
use crate::process::Spawner;
use crate::signal::{Signal, SignalSet};
use crate::sys::process::{self, Wait};
use crate::sys::signals::{self, Namespace, Received, Sender};
use crate::sys::{fd, memory};
use app::App;
use hooks::HookRunner;
use nix::unistd;
use observers::Observers;
use report::Reporter;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};
use wait::Waiter;

/// Signals and deadlines are seen to between batches.
const REAP_BATCH: usize = 256;
/// One turn in this many takes one of each signal that is pending.
const FAIR_TURN: u8 = 4;
/// The kernel sends these in our own name when a log line cannot be written.
const FROM_A_WRITE: SignalSet = SignalSet::of(Signal::PIPE).with(Signal::XFSZ);

struct Supervisor<'a> {
    config: &'a Config,
    life: Lifecycle<'a>,
    spawner: Spawner,
    app: App<'a>,
    hooks: HookRunner,
    observers: Observers<'a>,
    reporter: Reporter<'a>,
    waiter: Waiter,
    turns: u8,
    /// Zombies may be waiting, though no SIGCHLD is.
    more_to_reap: bool,
    exit_code: Option<u8>,
}

/// Runs until the life cycle is done. An error is from before the app started.
#[inline(never)]
pub fn supervise(config: &Config) -> Result<u8, String> {
    fd::reserve_stdio();
    let namespace = Namespace::owned();
    if namespace.is_none() && nix::sys::prctl::set_child_subreaper(true).is_err() {
        warn!("cannot become a subreaper, so orphans will escape; run drainit as PID 1");
    }
    if let Some(signal) = config.parent_death {
        follow_parent(signal).map_err(|error| format!("--parent-death: {}", error.desc()))?;
    }
    let spawner = Spawner::new(config)?;
    let observers = Observers::new(config, &spawner)?;
    let (mut app, stop_file) = (App::new(config, namespace), observers.stop_file_exists());
    let first_start = Lifecycle::begins_with_app(config, stop_file).then(|| app.start(&spawner));
    let mut supervisor = Supervisor {
        config,
        life: Lifecycle::new(config, Instant::now(), stop_file),
        spawner,
        app,
        hooks: HookRunner::default(),
        observers,
        reporter: Reporter::new(config),
        waiter: Waiter::default(),
        turns: 0,
        // Whatever ran here before our `exec` may have left some.
        more_to_reap: true,
        exit_code: None,
    };
    if let Some(event) = first_start.and_then(|outcome| supervisor.started(outcome)) {
        supervisor.feed(event);
    }
    supervisor.carry_out();
    supervisor.settle();
    loop {
        if let Some(code) = supervisor.exit_code {
            supervisor.app.take_terminal_back();
            return Ok(code);
        }
        supervisor.turn();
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
            let own: Vec<BorrowedFd> =
                self.observers.descriptors().chain(self.app.own_descriptors()).collect();
            fd::close_inherited(&own);
        }
        memory::settle();
    }

    fn started(&mut self, outcome: Result<(), u8>) -> Option<Event> {
        self.reporter.app_started();
        self.observers.app_started();
        outcome.err().map(Event::StartFailed)
    }

    #[inline(never)]
    fn turn(&mut self) {
        let due = [
            self.life.deadline(),
            self.app.due(),
            self.observers.due(),
            self.more_to_reap.then(Instant::now),
        ];
        let descriptors = self.observers.descriptors().chain(self.app.watched_descriptors());
        let woken = self.waiter.wait(descriptors.collect(), due.into_iter().flatten().min());

        // The kernel hands out the lowest signal first, so a flood of one would starve the rest.
        self.turns = self.turns.wrapping_add(1);
        let (mut unseen, mut next) = (SignalSet::ALL, woken.signal);
        while let Some(received) = next {
            self.on_signal(received);
            unseen = unseen.without(received.signal);
            next = self
                .turns
                .is_multiple_of(FAIR_TURN)
                .then(|| signals::take(unseen, Some(Duration::ZERO)))
                .flatten();
        }
        if self.more_to_reap {
            self.reap();
        }
        self.tick();
        for event in self.observers.look(&self.life, woken.descriptor) {
            self.feed(event);
        }
        // Last, since any event can leave it work, and nothing would wake us for that.
        while let Some(event) = self.app.review(&self.life, woken.descriptor, &mut self.reporter) {
            self.feed(event);
        }
    }

    fn tick(&mut self) {
        if self.life.deadline().is_some_and(|deadline| deadline <= Instant::now()) {
            self.feed(Event::Tick);
        }
    }

    fn on_signal(&mut self, Received { signal, sender, payload }: Received) {
        if signal == Signal::CHLD {
            self.more_to_reap = true;
        } else if sender != Sender::Process(self.app.init) || !FROM_A_WRITE.has(signal) {
            debug!("received {signal}");
            let from_platform =
                self.app.namespace.is_some() || matches!(sender, Sender::Process(pid) if pid.as_raw() <= 1);
            // A terminal's WINCH is a resize, whatever httpd makes of it.
            let servers_own = sender != Sender::Kernel && self.app.is_servers_own(signal, &self.life);
            self.feed(Event::Signal(Arrival { signal, payload, from_platform, servers_own }));
        }
    }

    fn reap(&mut self) {
        for _ in 0..REAP_BATCH {
            match process::wait_any() {
                Wait::Ended(pid, status) => {
                    let hook = self.hooks.ended(self.config, pid, status);
                    if let Some(event) = hook.or_else(|| self.app.ended(pid, status, &self.life)) {
                        self.feed(event);
                    }
                }
                Wait::Stopped(pid, signal) => self.app.stopped(pid, signal),
                last @ (Wait::Nothing | Wait::NoChildren) => {
                    self.more_to_reap = false;
                    return self.app.all_reaped(matches!(last, Wait::NoChildren));
                }
            }
        }
    }

    fn feed(&mut self, event: Event) {
        self.life.handle(Instant::now(), event);
        self.carry_out();
        self.app.forget_view();
    }

    fn carry_out(&mut self) {
        while let Some(action) = self.life.next_action() {
            log::time_from(self.life.stop_began());
            if let Some(event) = self.perform(action) {
                self.life.handle(Instant::now(), event);
            }
        }
    }

    fn perform(&mut self, action: Action) -> Option<Event> {
        match action {
            Action::Start => {
                let started = self.app.start(&self.spawner);
                return self.started(started);
            }
            Action::Forward(signal, payload) => self.app.forward(signal, payload, &self.life),
            Action::Suspend => self.app.suspend(),
            Action::RunHook(id) => {
                let failed = self.hooks.start(self.config, &self.spawner, id, self.life.outcome());
                self.app.hook_started(self.hooks.group());
                return failed;
            }
            Action::EndHook => self.hooks.kill(),
            Action::WatchTraffic => self.observers.watch_traffic(&self.life),
            Action::Tell(farewell) => self.app.tell(farewell, &self.life),
            Action::Sweep => self.app.sweep(),
            Action::KillAll(stage) => {
                let victims = self.app.kill_all(&self.life);
                self.reporter.killed_at_deadline(stage, &victims);
            }
            Action::Report(report) => self.reporter.report(report, &|| self.app.awaited()),
            Action::Exit(code) => {
                info!("exiting with code {code}");
                self.exit_code = Some(code);
            }
        }
        None
    }
}

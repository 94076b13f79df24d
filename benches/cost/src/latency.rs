//! Whether looking at a large container makes drainit late.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cost::now;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::Section;
use crate::container::{Container, pidfd, wait_readable};
use crate::goal::{Goal, Row};
use crate::init::{Init, Setup, bare_command};
use crate::markdown::thousands;
use crate::network;
use crate::sample::{interleave, millis};
use crate::stage::Stage;

/// `kill` is last, since it leaves this process with a real-time priority.
pub const SECTIONS: &[Section<Row>] = &[("told", told), ("explain", explain), ("kill", kill)];

const ROUNDS: usize = 5;
/// The peers all signal at once, so one of them is enough to show the kernel's share.
const WITH_TINI: &[Init] = &[Init::Drainit, Init::TiniStatic];
const ALONE: &[Init] = &[Init::Drainit];

/// A master with its workers.
#[derive(Clone, Copy)]
struct App {
    listens: bool,
    behind_shell: bool,
    workers: usize,
    /// Held by the master, and again by each worker.
    descriptors: usize,
}

const SERVER: App = App { listens: true, behind_shell: false, workers: 1000, descriptors: 0 };
const MASTER: App = App { listens: false, ..SERVER };

impl App {
    fn start(self, stage: &Stage, init: Init, setup: Setup) -> Result<Container> {
        let serve = if self.listens { "--serve" } else { "" };
        let line = format!("./app --descriptors {} {serve} --workers {}", self.descriptors, self.workers);
        let script = format!("{line}; exit");
        let words =
            if self.behind_shell { vec!["sh", "-c", &script] } else { line.split_whitespace().collect() };
        network::renew()?;
        let container = Container::start_idle(init.command(stage, setup, &words))?;
        container.wait_for_sleepers(self.workers)?;
        Ok(container)
    }

    fn describe(self) -> String {
        let kind = if self.listens { "a server" } else { "an app that does not listen" };
        let place = if self.behind_shell { " behind a shell" } else { "" };
        let load = match self.descriptors * (1 + self.workers) {
            0 => format!("{} workers", thousands(self.workers)),
            all => format!("{} descriptors in {} processes", thousands(all), 1 + self.workers),
        };
        format!("{kind}{place}, {load}")
    }
}

fn told(stage: &Stage) -> Vec<Row> {
    let cases = [
        (SERVER, 10.0),
        (App { workers: 10_000, ..SERVER }, 10.0),
        (MASTER, 50.0),
        (App { behind_shell: true, ..SERVER }, 50.0),
        (App { behind_shell: true, ..MASTER }, 50.0),
        (App { behind_shell: true, workers: 14, descriptors: 19_000, ..SERVER }, 200.0),
        (App { behind_shell: true, workers: 14, descriptors: 19_000, ..MASTER }, 200.0),
    ];
    let row = |(app, limit): (App, f64)| {
        // Under the peers, an app behind a shell is never told.
        let inits = if app.behind_shell { ALONE } else { WITH_TINI };
        let [delays] = interleave(inits, ROUNDS, |init| {
            Ok([millis(app.start(stage, init, Setup::Plain)?.forward(Signal::SIGTERM)?)])
        });
        Row::new(format!("TERM to {}, ms", app.describe()), Goal::Under(limit), delays)
    };
    cases.map(row).into()
}

/// The app outlasts its grace. tini-static has no deadline, so it is killed then as a runtime would kill it.
fn kill(stage: &Stage) -> Vec<Row> {
    const GRACE: Duration = Duration::from_secs(1);
    let app = App { workers: 10_000, ..MASTER };
    let [delays] = interleave(WITH_TINI, 3, |init| {
        let container = app.start(stage, init, Setup::Grace(GRACE))?;
        let master = container.child()?;
        let death = pidfd(master)?;
        // Or else the figure is the time that it queues for the core behind its dying workers.
        make_real_time(master)?;
        make_real_time(Pid::this())?;
        let deadline = container.signal(Signal::SIGTERM)? + GRACE;
        if init != Init::Drainit {
            sleep(deadline.saturating_sub(now()));
            container.signal(Signal::SIGKILL)?;
        }
        wait_readable(&death, "the app to be killed")?;
        Ok([millis(now().checked_sub(deadline).context("the app died before the deadline")?)])
    });
    vec![Row::new(format!("End of `--grace` to the death of {}, ms", app.describe()), Goal::Unset, delays)]
}

/// Has the process, but not its children, run ahead of all ordinary ones.
fn make_real_time(pid: Pid) -> Result<()> {
    let (policy, lowest) =
        (libc::SCHED_FIFO | libc::SCHED_RESET_ON_FORK, libc::sched_param { sched_priority: 1 });
    // SAFETY: `lowest` is valid for the call.
    let result = unsafe { libc::sched_setscheduler(pid.as_raw(), policy, &lowest) };
    nix::Error::result(result).map(drop).context("cannot set a real-time priority")
}

fn explain(stage: &Stage) -> Vec<Row> {
    let app = App { behind_shell: true, workers: 10_000, ..SERVER };
    let [times] = interleave(ALONE, 3, |init| {
        let container = app.start(stage, init, Setup::Plain)?;
        let mut command = bare_command(stage, &container.enter().each_ref().map(String::as_str));
        command.arg(stage.init(init)).arg("--explain");

        let began = now();
        let output = command.output()?;
        let time = now() - began;
        let saw_all =
            String::from_utf8_lossy(&output.stdout).replace(',', "").contains(&app.workers.to_string());
        ensure!(output.status.success() && saw_all, "it did not describe the workers: {output:?}");
        Ok([millis(time)])
    });
    vec![Row::new(format!("`--explain` beside {}, ms", app.describe()), Goal::Under(1000.0), times)]
}

//! How long an init takes over each of its jobs.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;

use super::row::{Row, Target};
use crate::container::Container;
use crate::init::{Init, Setup};
use crate::sample::{interleave, median, micros};
use crate::stage::Stage;
use crate::start_delay::{ROUNDS, STAMP, start_delay};

const APP: &[&str] = &["./app"];

pub fn start(stage: &Stage) -> Vec<Row> {
    let (plain, options) = (Target::TimesLess(3.0), Target::TimesLess(2.0));
    let setups = [
        ("", Setup::Plain, plain),
        (", three options as flags", Setup::Flags, options),
        (", three options as variables", Setup::Variables, options),
        (", named `tini`", Setup::AsTini, plain),
        (", named `tini`, `-g`", Setup::AsTiniGroup, options),
    ];
    let row = |(label, setup, target)| {
        let delays = start_delay(stage, &Init::ALL, ROUNDS, |init| init.command(stage, setup, STAMP), |_| {});
        Row::new(format!("Start delay{label}, µs"), target, delays)
    };
    setups.map(row).into()
}

pub fn signal(stage: &Stage) -> Vec<Row> {
    let mut rows = Vec::new();
    for (label, setup, target) in
        [("", Setup::Plain, Target::Within(1.5)), (", `-c`", Setup::SingleChild, Target::LEVEL)]
    {
        let start = |init: Init| Container::start_idle(init.command(stage, setup, APP));
        rows.push(timed(&format!("Forwarding USR1{label}"), target, 30, |init| forward_many(start(init)?)));
        rows.push(timed(&format!("TERM to a direct child{label}"), target, 400, |init| {
            Ok(micros(start(init)?.forward(Signal::SIGTERM)?))
        }));
    }
    rows
}

fn forward_many(mut container: Container) -> Result<f64> {
    let forward = |_| {
        // Long enough for the init to be asleep again, as a real signal would find it.
        sleep(Duration::from_micros(200));
        container.forward(Signal::SIGUSR1).map(micros)
    };
    Ok(median((0..30).map(forward).collect::<Result<_>>()?))
}

pub fn orphan(stage: &Stage) -> Vec<Row> {
    const ORPHANS: u32 = 100;
    vec![timed("CPU per orphan reaped", Target::LEVEL, 40, |init| {
        let mut container = Container::start_idle(init.command(stage, Setup::Plain, APP))?;
        let before = container.cpu()?;
        container.reap_orphans(ORPHANS)?;
        Ok(micros(container.cpu()? - before) / f64::from(ORPHANS))
    })]
}

pub fn exit(stage: &Stage) -> Vec<Row> {
    let target = Target::Plus(1000.0);
    let direct = |init: Init| Container::start_idle(init.command(stage, Setup::Plain, APP));
    let npm = |init| Container::start_idle(npm_start(stage, init));
    let stop_label = "The same after TERM (the peers with no npm, which loses their TERM)";
    vec![
        timed("App's exit to the init's", target, 60, |init| exit_delay(direct(init)?)),
        timed("The same behind `npm start`", target, 15, |init| exit_delay(npm(init)?)),
        timed(stop_label, target, 9, |init| {
            let mut container = if init.is_drainit() { npm(init) } else { direct(init) }?;
            container.forward(Signal::SIGTERM)?;
            // The app takes this long to finish its work.
            sleep(Duration::from_millis(50));
            exit_delay(container)
        }),
    ]
}

fn npm_start(stage: &Stage, init: Init) -> Command {
    // Silent, because stdout carries the app's reports.
    let mut command = init.command(stage, Setup::Plain, &["npm", "start"]);
    command.env("npm_config_loglevel", "silent");
    command.env("npm_config_update_notifier", "false");
    command
}

fn exit_delay(container: Container) -> Result<f64> {
    let exit = container.finish()?;
    Ok(micros(exit.init - exit.app))
}

fn timed(label: &str, target: Target, rounds: usize, trial: impl Fn(Init) -> Result<f64>) -> Row {
    let [figures] = interleave(&Init::ALL, rounds, |init| Ok([trial(init)?]));
    Row::new(format!("{label}, µs"), target, figures)
}

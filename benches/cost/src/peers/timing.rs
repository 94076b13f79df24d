//! How long an init takes over each of its jobs.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;

use crate::container::Container;
use crate::goal::{Goal, Row};
use crate::init::{Init, Setup};
use crate::sample::{interleave, median, micros};
use crate::stage::Stage;
use crate::start_delay::start_delay;

pub fn start(stage: &Stage) -> Vec<Row> {
    let setups = [
        ("", Setup::Plain, Goal::OfTini(2.0 / 3.0)),
        (", three options as flags", Setup::Flags, Goal::OfTini(1.0)),
        (", three options as variables", Setup::Variables, Goal::OfTini(1.0)),
    ];
    let row = |(label, setup, goal)| {
        Row::new(format!("Start delay{label}, µs"), goal, start_delay(stage, &Init::ALL, setup, 1000, |_| {}))
    };
    setups.map(row).into()
}

pub fn signal(stage: &Stage) -> Vec<Row> {
    vec![timed(stage, "Forwarding USR1", |mut container| {
        let forward = |_| {
            // Long enough for the init to be asleep again, as a real signal would find it.
            sleep(Duration::from_micros(200));
            container.forward(Signal::SIGUSR1).map(micros)
        };
        Ok(median((0..30).map(forward).collect::<Result<_>>()?))
    })]
}

pub fn orphan(stage: &Stage) -> Vec<Row> {
    const ORPHANS: u32 = 100;
    vec![timed(stage, "CPU per orphan reaped", |mut container| {
        let before = container.cpu()?;
        container.reap_orphans(ORPHANS)?;
        Ok(micros(container.cpu()? - before) / f64::from(ORPHANS))
    })]
}

pub fn exit(stage: &Stage) -> Vec<Row> {
    vec![timed(stage, "App's exit to the init's", |container| {
        let exit = container.finish()?;
        Ok(micros(exit.init - exit.app))
    })]
}

/// Each trial is given an idle app, as the direct child of an init with no options.
fn timed(stage: &Stage, label: &str, trial: impl Fn(Container) -> Result<f64>) -> Row {
    let [figures] = interleave(&Init::ALL, 40, |init| {
        Ok([trial(Container::start_idle(init.command(stage, Setup::Plain, &["./app"]))?)?])
    });
    Row::new(format!("{label}, µs"), Goal::Unset, figures)
}

//! What an init takes up: bytes, memory, and wake-ups while nothing happens.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;

use crate::container::Container;
use crate::goal::{Goal, Row};
use crate::init::{Init, Setup};
use crate::markdown::thousands;
use crate::network::{self, HEALTH_ADDRESS};
use crate::sample::interleave;
use crate::stage::Stage;

/// How many signals, how many orphans and how many health requests make one load.
const LOAD: u32 = 1000;
const IDLE_TIME: Duration = Duration::from_secs(5);

pub fn size(stage: &Stage) -> Vec<Row> {
    let [bytes] = interleave(&Init::ALL, 1, |init| Ok([stage.init(init).metadata()?.len() as f64]));
    vec![Row::new("Size, bytes", Goal::OfTini(0.5), bytes)]
}

pub fn memory(stage: &Stage) -> Vec<Row> {
    let idle = |label, setup, goal| {
        let [kb] = interleave(&Init::ALL, 15, |init| Ok([start_server(stage, init, setup)?.private_kb()?]));
        Row::new(format!("Private memory{label}, kB"), goal, kb)
    };
    let cap = Goal::Under(100.0);
    let mut rows =
        vec![idle("", Setup::Plain, Goal::OfTini(1.0)), idle(", every option", Setup::Everything, cap)];

    let [loaded, growth] = interleave(&Init::ALL, 1, |init| {
        let mut container = start_server(stage, init, Setup::Everything)?;
        let first = memory_after(&mut container, init, 1)?;
        Ok([first, memory_after(&mut container, init, 4)? - first])
    });
    let label = format!(
        "The same after {} each of signals, orphans and `/ready` requests, kB",
        thousands(LOAD as usize)
    );
    rows.push(Row::new(label, cap, loaded));
    let label = "Growth over four times as many again, kB";
    rows.push(Row::new(label, Goal::Zero, growth));
    rows
}

fn memory_after(container: &mut Container, init: Init, loads: u32) -> Result<f64> {
    container.reap_orphans(loads * LOAD)?;
    for _ in 0..loads * LOAD {
        container.forward(Signal::SIGUSR1)?;
        if init == Init::Drainit {
            network::get(&mut network::connect(HEALTH_ADDRESS)?, "/ready")?;
        }
    }
    container.private_kb()
}

pub fn idle(stage: &Stage) -> Vec<Row> {
    let setups = [("", Setup::Plain), (", `--health` and `--stop-file`", Setup::HealthAndStopFile)];
    let row = |(label, setup)| {
        // All the inits sit through the same wait.
        let start = |init| {
            let container = start_server(stage, init, setup)?;
            anyhow::Ok((container.context_switches()?, container))
        };
        let mut waiting = HashMap::from(Init::ALL.map(|init| (init, start(init))));
        sleep(IDLE_TIME);
        let [wake_ups] = interleave(&Init::ALL, 1, |init| {
            let (before, container) = waiting.remove(&init).expect("one trial each")?;
            Ok([f64::from(container.context_switches()? - before)])
        });
        Row::new(format!("Idle wake-ups in {IDLE_TIME:?}{label}"), Goal::Zero, wake_ups)
    };
    setups.map(row).into()
}

fn start_server(stage: &Stage, init: Init, setup: Setup) -> Result<Container> {
    network::renew()?;
    Container::start_idle(init.command(stage, setup, &["./app", "--serve"]))
}

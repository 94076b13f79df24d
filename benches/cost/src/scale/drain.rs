//! `--drain-quiet` with thousands of open connections.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use cost::now;
use nix::sys::signal::Signal;

use super::row::{Row, Work};
use crate::container::Container;
use crate::init::{Init, Setup};
use crate::network;
use crate::sample::millis;
use crate::stage::Stage;

pub fn drain(stage: &Stage) -> Vec<Row> {
    let measures = ["Last request to app told, ms", "Init's CPU, ms"];
    let cases = [
        ("Quiet drain of 500 ms, all idle", Duration::ZERO),
        ("The same, one busy for 1 s", Duration::from_secs(1)),
    ];
    let rows = |(name, busy)| {
        let work = Work { name, usual: 1000, unit: "connections" };
        work.measure(measures, &[Init::Drainit], 3, |init, size| trial(stage, init, size, busy))
    };
    cases.into_iter().flat_map(rows).collect()
}

fn trial(stage: &Stage, init: Init, size: usize, busy: Duration) -> Result<[f64; 2]> {
    network::renew()?;
    let command = init.command(stage, Setup::Flags, &["./app", "--serve"]);
    let mut container = Container::start_idle(command)?;
    let mut connections = network::idle_connections(size)?;

    let cpu = container.cpu()?;
    let mut last_request = now();
    network::get(&mut connections[0], "/0")?;
    let began = container.signal(Signal::SIGTERM)?;
    while now() < began + busy && !busy.is_zero() {
        sleep(Duration::from_millis(20));
        last_request = now();
        network::get(&mut connections[0], "/0")?;
    }
    let quiet = container.next_report()?.checked_sub(last_request);
    let quiet = quiet.context("the app was told while requests still came")?;
    container.settle()?;
    Ok([quiet, container.cpu()? - cpu].map(millis))
}

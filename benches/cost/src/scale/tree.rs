//! Stopping a container that holds thousands of processes.

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::row::{Row, Work};
use crate::container::Container;
use crate::init::{Init, Setup};
use crate::sample::millis;
use crate::stage::Stage;

const MEASURES: [&str; 3] = ["App told, ms", "Whole stop, ms", "Init's CPU, ms"];
const ROUNDS: usize = 3;

/// An entrypoint script that leaves `$1` helpers in the background and does not `exec` the app.
const SCRIPT: &str = r#"for _ in $(seq "$1"); do ./app --worker & done; ./app --serve; exit"#;

pub fn tree(stage: &Stage) -> Vec<Row> {
    let work = |name| Work { name, usual: 1000, unit: "processes" };
    let stop_with = |app: &'static [&str]| move |init, size| stop(stage, init, app, size);

    // tini-static walks no tree, so it shows how much of the stop is the app's own.
    let inits = [Init::Drainit, Init::TiniStatic];
    let workers = stop_with(&["./app", "--workers"]);
    let mut rows = work("Stop, workers under one app").measure(MEASURES, &inits, ROUNDS, workers);

    // Under the peers, this app is never told.
    let shell = stop_with(&["sh", "-c", SCRIPT, "sh"]);
    rows.extend(work("Stop, children of a shell").measure(MEASURES, &[Init::Drainit], ROUNDS, shell));
    rows
}

fn stop(stage: &Stage, init: Init, app: &[&str], size: usize) -> Result<[f64; 3]> {
    let mut command = init.command(stage, Setup::Plain, app);
    command.arg(size.to_string());
    let mut container = Container::start_idle(command)?;
    let processes = container.processes()?;
    ensure!(processes > size, "only {processes} processes started");

    let cpu = container.cpu()?;
    let began = container.signal(Signal::SIGTERM)?;
    let told = container.next_report()?;
    let exit = container.finish()?;
    Ok([told - began, exit.init - began, exit.cpu - cpu].map(millis))
}

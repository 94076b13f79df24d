//! Very long argument lists and environments, which an init only has to pass on.

use std::process::Command;

use super::row::{Row, Work};
use crate::container::Container;
use crate::init::{Init, Setup};
use crate::stage::Stage;
use crate::start_delay::start_delay;

/// One letter each: 200,000 of them just fit the kernel's usual limit of 2 MiB.
const ARGUMENT: &str = "x";

pub fn arguments(stage: &Stage) -> Vec<Row> {
    let cases = [
        ("Long command", Setup::Plain, &Init::ALL[..]),
        ("Long command, three options", Setup::Flags, &[Init::Drainit]),
    ];
    let mut rows = Vec::new();
    for (name, setup, inits) in cases {
        let work = Work { name, usual: 20_000, unit: "arguments" };
        let delays = |size| {
            let load = |command: &mut Command| _ = command.args(vec![ARGUMENT; size]);
            start_delay(stage, inits, setup, 11, load)
        };
        rows.extend(work.rows("Start delay, µs", inits, &work.sizes().map(delays).concat()));
        rows.extend(work.measure(["Private memory, kB"], inits, 1, |init, size| {
            let mut command = init.command(stage, setup, &["./app"]);
            command.args(vec![ARGUMENT; size]);
            Ok([Container::start(command)?.private_kb()?])
        }));
    }
    rows
}

/// Kubernetes gives a container seven variables for each service of its namespace.
pub fn environment(stage: &Stage) -> Vec<Row> {
    let cases =
        [("Large environment", Setup::Plain), ("The same, with three options in it", Setup::Variables)];
    let (mut rows, inits) = (Vec::new(), &Init::ALL);
    for (name, setup) in cases {
        let work = Work { name, usual: 700, unit: "variables" };
        let delays = |size| {
            let service = |n| (format!("SERVICE_{n}_PORT_8080_TCP"), "tcp://10.96.12.34:8080");
            let load = |command: &mut Command| _ = command.envs((0..size).map(service));
            start_delay(stage, inits, setup, 101, load)
        };
        rows.extend(work.rows("Start delay, µs", inits, &work.sizes().map(delays).concat()));
    }
    rows
}

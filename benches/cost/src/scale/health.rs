//! Both ends of a health check: `/ready` under load, and `--probe` beside other clients.

use std::fmt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cost::{APP_ADDRESS, now};

use super::row::{Row, Work};
use crate::container::Container;
use crate::init::{Init, Setup, bare_command};
use crate::network::{self, HEALTH_ADDRESS};
use crate::sample::micros;
use crate::stage::Stage;

const SERVER: &[&str] = &["./app", "--serve"];
const WRK_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../wrk.lua");

pub fn ready(stage: &Stage) -> Vec<Row> {
    let measures = ["Requests a second", "Failed requests", "Init's CPU per request, µs"];
    let work = |name, usual, unit| Work { name, usual, unit };
    let by_clients = work("`/ready` under wrk", 10, "clients");
    let by_sockets = work("`/ready`, 10 clients, app with open connections", 1000, "connections");
    let mut rows = by_clients
        .measure(measures, &[Init::Drainit], 3, |init, clients| load_ready(stage, init, clients, 0));
    rows.extend(by_sockets.measure(measures, &[Init::Drainit], 1, |init, connections| {
        load_ready(stage, init, 10, connections)
    }));
    rows
}

fn load_ready(stage: &Stage, init: Init, clients: usize, connections: usize) -> Result<[f64; 3]> {
    network::renew()?;
    let container = Container::start_idle(init.command(stage, Setup::Health, SERVER))?;
    let _connections = network::idle_connections(connections)?;

    let cpu = container.cpu()?;
    let wrk = Command::new("wrk")
        .args(["-t1", "-d1s", &format!("-c{clients}"), "-s", WRK_SCRIPT])
        .arg(format!("http://{HEALTH_ADDRESS}/ready"))
        .stderr(Stdio::inherit())
        .output()?;
    let cpu = micros(container.cpu()? - cpu);

    let output = String::from_utf8(wrk.stdout)?;
    let totals = output.lines().last().context("wrk printed nothing")?;
    let totals: Result<Vec<f64>, _> = totals.split(' ').map(str::parse).collect();
    let Ok(&[requests, failed, seconds]) = totals.as_deref() else {
        bail!("wrk printed {output:?}");
    };
    ensure!(requests > failed, "no request succeeded");
    Ok([(requests - failed) / seconds, failed, cpu / requests])
}

#[derive(Clone, Copy, Debug)]
enum Client {
    Drainit,
    Curl,
    Wget,
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Drainit => Init::Drainit.fmt(f),
            Self::Curl => f.write_str("curl"),
            Self::Wget => f.write_str("busybox wget"),
        }
    }
}

pub fn probe(stage: &Stage) -> Vec<Row> {
    let clients = [Client::Drainit, Client::Curl, Client::Wget];
    let work = Work { name: "`--probe`", usual: 1000, unit: "bytes of body" };
    work.measure(["Start to exit, µs"], &clients, 50, |client, size| {
        let _server = Container::start(bare_command(stage, SERVER))?;
        let mut command = match client {
            Client::Drainit => {
                bare_command(stage, &[&stage.init(Init::Drainit).to_string_lossy(), "--probe"])
            }
            Client::Curl => bare_command(stage, &["curl", "-fsS"]),
            Client::Wget => bare_command(stage, &["busybox", "wget", "-qO-"]),
        };
        command.arg(format!("http://{APP_ADDRESS}/{size}"));
        command.stdout(Stdio::null());

        let began = now();
        let status = command.status()?;
        let time = now() - began;
        ensure!(status.success(), "{status}");
        Ok([micros(time)])
    })
}

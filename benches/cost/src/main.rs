//! `cost peers|latency|scale DRAINIT [SECTION...]`: run it through `scripts/bench`.

mod container;
mod goal;
mod init;
mod latency;
mod markdown;
mod network;
mod peers;
mod sample;
mod scale;
mod stage;
mod start_delay;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use nix::unistd::Pid;

use stage::Stage;

/// A group of rows that can be run alone, by its name.
type Section<R> = (&'static str, fn(&Stage) -> Vec<R>);

/// One line of a benchmark's table.
trait TableRow {
    fn print_header();
    fn print(&self);
    /// Whether every trial ran. A missed target is a result, not a failure.
    fn is_complete(&self) -> bool;
}

fn main() -> ExitCode {
    match run_benchmark() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cost: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run_benchmark() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [benchmark, drainit, chosen @ ..] = args.as_slice() else {
        bail!("usage: cost peers|latency|scale DRAINIT [SECTION...]");
    };

    network::renew()?;
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let stage = Stage::new(drainit.as_ref())?;

    match benchmark.as_str() {
        "peers" => on_one_core().and_then(|()| print_table(&stage, peers::SECTIONS, chosen)),
        "latency" => on_one_core().and_then(|()| print_table(&stage, latency::SECTIONS, chosen)),
        "scale" => print_table(&stage, scale::SECTIONS, chosen),
        other => bail!("no benchmark is called {other}"),
    }
}

/// Keeps this process and all that it starts on one core, so that no figure depends on how long
/// another core takes to wake.
fn on_one_core() -> Result<()> {
    let mut cores = CpuSet::new();
    cores.set(sched_getcpu()?)?;
    Ok(sched_setaffinity(Pid::this(), &cores)?)
}

fn print_table<R: TableRow>(stage: &Stage, sections: &[Section<R>], chosen: &[String]) -> Result<()> {
    let names: Vec<_> = sections.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("no section {unknown}; there are: {}", names.join(", "));
    }

    R::print_header();
    let mut complete = true;
    for (name, measure) in sections {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            for row in measure(stage) {
                row.print();
                complete &= row.is_complete();
            }
        }
    }
    ensure!(complete, "some trials failed");
    Ok(())
}

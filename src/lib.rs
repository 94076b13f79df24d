//! The parts of the `drainit` binary. They are a library only so that tests and fuzzers can reach
//! them, and have no stable interface. `docs/architecture.md` is the map.

#![deny(unsafe_code)]
#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::unreachable,
    clippy::indexing_slicing,
    clippy::string_slice
)]

#[macro_use]
pub mod log;

pub mod bytes;
pub mod config;
pub mod lifecycle;
pub mod net;
pub mod process;
pub mod signal;
pub mod status;
mod stop_file;
mod supervisor;
#[allow(unsafe_code)]
pub mod sys;
pub mod template;
pub mod tree;

use config::{Config, Mode};
use std::io::Write;
use sys::strings::CList;

/// Does what the command line and the environment ask, and returns the exit code.
pub fn run(args: CList, env: CList) -> u8 {
    sys::signals::block_all();
    sys::signals::ignore_none();
    dispatch(&args, env).unwrap_or_else(|message| {
        error!("{message}");
        status::OWN_FAILURE
    })
}

fn dispatch(args: &CList, env: CList) -> Result<u8, String> {
    let mut config = Config::default();
    let read = config.read(args, env);
    log::configure(config.log_format, config.verbosity);
    read?;
    for warning in &config.warnings {
        warn!("{warning}");
    }
    let text = match &config.mode {
        Mode::Run | Mode::Pause => return supervisor::supervise(&config),
        Mode::Probe(request) => return Ok(process::probe(request, config.attempt_limit())),
        Mode::Explain => config::budget::explain(&config),
        Mode::Help => config::options::help(),
        Mode::Version => config.dialect.version(),
        Mode::License => include_str!("../LICENSE").into(),
    };
    let written = std::io::stdout().write_all(text.as_bytes());
    written.map_err(|error| format!("cannot write to stdout: {error}"))?;
    Ok(0)
}

/// Property tests give the same cases on every run. `PROPTEST_CASES` asks for more.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let cases = std::env::var("PROPTEST_CASES").map_or(3000, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

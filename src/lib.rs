//! The parts of the `drainit` binary. They are a library only so that tests and fuzzers can reach
//! them, and have no stable interface. `docs/contributing.md` is the map.

#![deny(unsafe_code)]
#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::unreachable,
    clippy::indexing_slicing,
    clippy::string_slice
)]

// Each imports only from those above it. The blank lines keep rustfmt from sorting them.

pub mod base;

#[allow(unsafe_code)]
pub mod sys;

#[macro_use]
pub mod log;

pub mod inspect;

pub mod config;

pub mod rule;

pub mod lifecycle;

pub mod spawn;

pub mod http;

pub mod watch;

pub mod explain;

mod supervisor;

use base::secret::Secret;
use config::{Config, Mode};
use std::io::Write;

/// Does what the command line and the environment ask, and returns the exit code.
pub fn run(args: Vec<Secret>, env: Vec<Secret>) -> u8 {
    sys::signals::block_all();
    sys::signals::ignore_none();
    dispatch(args, env).unwrap_or_else(|message| {
        error!("{message}");
        base::status::OWN_FAILURE
    })
}

fn dispatch(args: Vec<Secret>, env: Vec<Secret>) -> Result<u8, String> {
    let mut config = Config::default();
    let read = config.read(args, env);
    log::configure(config.log_format, config.verbosity);
    read?;
    for warning in std::mem::take(&mut config.warnings) {
        warn!("{warning}");
    }
    let (text, code) = match &config.mode {
        Mode::Run => return supervisor::supervise(&mut config),
        Mode::Probe(request) => return Ok(http::probe(request, config.attempt_limit())),
        Mode::Install(path) => return spawn::install::install(path).map(|()| 0),
        Mode::Explain => (explain::plan(&config), 0),
        Mode::ExplainContainer => explain::container(&mut config)?,
        Mode::Help => (config::options::help(), 0),
        Mode::Version => (config.dialect.version(), 0),
        Mode::License => (include_str!("../LICENSE").into(), 0),
    };
    let [_, stdout, _] = sys::fd::STDIO;
    let written =
        stdout.try_clone_to_owned().and_then(|fd| std::fs::File::from(fd).write_all(text.as_bytes()));
    written.map_err(|error| format!("cannot write to stdout: {error}"))?;
    Ok(code)
}

/// Property tests give the same cases on every run. `PROPTEST_CASES` asks for more.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let cases = std::env::var("PROPTEST_CASES").map_or(3000, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

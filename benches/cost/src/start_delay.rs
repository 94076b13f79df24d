//! The delay that an init adds before the app's first instruction.

use std::process::Command;

use crate::container::Container;
use crate::init::{Init, Setup, bare_command};
use crate::sample::{Figure, interleave, micros};
use crate::stage::Stage;

const STAMP: &[&str] = &["./stamp"];

/// For each init, in µs: its median start of `STAMP`, less the median with no init. `load` adds
/// the same arguments or variables to both.
pub fn start_delay(
    stage: &Stage,
    inits: &[Init],
    setup: Setup,
    rounds: usize,
    load: impl Fn(&mut Command),
) -> Vec<Figure> {
    let contenders: Vec<_> = inits.iter().copied().map(Some).chain([None]).collect();
    let [mut starts] = interleave(&contenders, rounds, |init| {
        let mut command =
            init.map_or_else(|| bare_command(stage, STAMP), |init| init.command(stage, setup, STAMP));
        load(&mut command);
        Ok([micros(Container::start(command)?.start_time)])
    });
    let no_init = starts.pop().flatten();
    starts.iter().map(|&start| Some(start? - no_init?)).collect()
}

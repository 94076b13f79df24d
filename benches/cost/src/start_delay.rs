//! The delay that an init adds before the app's first instruction.

use std::fmt::Debug;
use std::process::Command;

use crate::container::Container;
use crate::init::bare_command;
use crate::sample::{Figure, interleave, micros};
use crate::stage::Stage;

pub const STAMP: &[&str] = &["./stamp"];
pub const ROUNDS: usize = 1500;

/// For each init, in µs: its median start of `STAMP`, less the median with no init. `load` adds
/// the same arguments or variables to both.
pub fn start_delay<I: Copy + Debug>(
    stage: &Stage,
    inits: &[I],
    rounds: usize,
    command: impl Fn(I) -> Command,
    load: impl Fn(&mut Command),
) -> Vec<Figure> {
    let contenders: Vec<_> = inits.iter().copied().map(Some).chain([None]).collect();
    let [mut starts] = interleave(&contenders, rounds, |init| {
        let mut command = init.map_or_else(|| bare_command(stage, STAMP), &command);
        load(&mut command);
        Ok([micros(Container::start(command)?.start_time)])
    });
    let no_init = starts.pop().flatten();
    starts.iter().map(|&start| Some(start? - no_init?)).collect()
}

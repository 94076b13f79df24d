//! The delay that an init adds before the app's first instruction.

use std::fmt::Debug;
use std::process::Command;

use crate::container::Container;
use crate::sample::{Figure, interleave, micros};

pub const STAMP: &str = "./stamp";
pub const ROUNDS: usize = 1500;

/// For each init, in µs: its median start of the app, less the median of `bare`, which has no init.
pub fn delays<I: Copy + Debug>(
    inits: &[I],
    rounds: usize,
    command: impl Fn(I) -> Command,
    bare: impl Fn() -> Command,
) -> Vec<Figure> {
    let contenders: Vec<_> = inits.iter().copied().map(Some).chain([None]).collect();
    let [mut starts] = interleave(&contenders, rounds, |init| {
        Ok([micros(Container::start(init.map_or_else(&bare, &command))?.start_time)])
    });
    let no_init = starts.pop().flatten();
    starts.iter().map(|&start| Some(start? - no_init?)).collect()
}

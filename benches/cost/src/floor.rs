//! How soon any init could start an app on this machine.

use crate::init::{Init, Setup, bare_command};
use crate::markdown::{number, print_header, print_row, ratio};
use crate::sample::Figure;
use crate::stage::Stage;
use crate::start_delay::{ROUNDS, STAMP, delays};
use crate::{Section, TableRow};

pub const SECTIONS: &[Section<Row>] = &[("start", start)];

pub struct Row {
    init: String,
    delay: Figure,
    best: Figure,
}

fn start(stage: &Stage) -> Vec<Row> {
    let least =
        [("`vfork` and `exec` alone", "./least"), ("The same, with 64 signals reset", "./least_reset")];
    let real = [Init::Dist, Init::TiniStatic, Init::Catatonit];
    let names = least.map(|(name, _)| name.into()).into_iter().chain(real.map(|init| init.to_string()));
    let command = |index: usize| match least.get(index) {
        Some((_, program)) => bare_command(stage, &[program]),
        None => real[index - least.len()].command(stage, Setup::Plain, &[STAMP]),
    };
    let delays = delays(&Vec::from_iter(0..least.len() + real.len()), ROUNDS, command, || {
        bare_command(stage, &[STAMP])
    });
    let best = delays.last_chunk().and_then(|&[tini, catatonit]| Some(tini?.min(catatonit?)));
    names.zip(delays).map(|(init, delay)| Row { init, delay, best }).collect()
}

impl TableRow for Row {
    fn print_header() {
        print_header(&["Init", "Start delay, µs", "To the best peer"].map(String::from), 1);
    }

    fn print(&self) {
        print_row(&[self.init.clone(), number(self.delay), ratio(self.delay, self.best)]);
    }

    fn is_complete(&self) -> bool {
        self.delay.is_some()
    }
}

//! The start delay of inits that do nothing else, beside the real ones.

use crate::init::{Init, Setup, bare_command};
use crate::markdown::{number, print_header, print_row, ratio};
use crate::sample::Figure;
use crate::stage::Stage;
use crate::start_delay::{ROUNDS, STAMP, start_delay};
use crate::{Section, TableRow};

pub const SECTIONS: &[Section<Row>] = &[("start", start)];

pub struct Row {
    init: String,
    delay: Figure,
    best: Figure,
}

#[derive(Clone, Copy, Debug)]
enum Contender {
    Least { name: &'static str, program: &'static str },
    Real(Init),
}

/// The two peers come last.
const CONTENDERS: [Contender; 5] = [
    Contender::Least { name: "`vfork` and `exec` alone", program: "./least" },
    Contender::Least { name: "The same, with 64 signals reset", program: "./least_reset" },
    Contender::Real(Init::Dist),
    Contender::Real(Init::TiniStatic),
    Contender::Real(Init::Catatonit),
];

fn start(stage: &Stage) -> Vec<Row> {
    let command = |contender| match contender {
        Contender::Least { program, .. } => bare_command(stage, &[program]),
        Contender::Real(init) => init.command(stage, Setup::Plain, STAMP),
    };
    let names = CONTENDERS.map(|contender| match contender {
        Contender::Least { name, .. } => name.into(),
        Contender::Real(init) => init.to_string(),
    });
    let delays = start_delay(stage, &CONTENDERS, ROUNDS, command, |_| {});
    let best = delays.last_chunk().and_then(|&[tini, catatonit]| Some(tini?.min(catatonit?)));
    names.into_iter().zip(delays).map(|(init, delay)| Row { init, delay, best }).collect()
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

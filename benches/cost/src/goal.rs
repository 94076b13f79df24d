//! One measure of drainit and its peers, judged against its goal.

use std::fmt;

use crate::TableRow;
use crate::init::Init;
use crate::markdown::{number, print_header, print_row, ratio};
use crate::sample::Figure;

/// What drainit has to reach.
#[derive(Clone, Copy)]
pub enum Goal {
    /// At most this many times tini-static's figure.
    OfTini(f64),
    /// In the row's unit.
    Under(f64),
    Zero,
    /// The row is there for comparison.
    Unset,
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::OfTini(factor) => write!(f, "≤ {factor:.2}x"),
            Self::Under(limit) => write!(f, "< {}", number(Some(limit))),
            Self::Zero => f.write_str("0"),
            Self::Unset => f.write_str("-"),
        }
    }
}

pub struct Row {
    measure: String,
    goal: Goal,
    /// In the order of `Init::ALL`, for as many of them as can do what is measured.
    figures: Vec<Figure>,
}

impl Row {
    pub fn new(measure: impl Into<String>, goal: Goal, figures: Vec<Figure>) -> Self {
        Self { measure: measure.into(), goal, figures }
    }

    fn of(&self, init: Init) -> Figure {
        *self.figures.get(Init::ALL.iter().position(|&other| other == init)?)?
    }

    fn is_met(&self) -> Option<bool> {
        let ours = self.of(Init::Drainit)?;
        match self.goal {
            Goal::OfTini(factor) => Some(ours <= self.of(Init::TiniStatic)? * factor),
            Goal::Under(limit) => Some(ours < limit),
            Goal::Zero => Some(ours <= 0.0),
            Goal::Unset => None,
        }
    }
}

impl TableRow for Row {
    fn print_header() {
        println!("Medians, on one core; less is better. Options are drainit's: the peers run with none.\n");
        let mut titles = vec!["Measure".into()];
        titles.extend(Init::ALL.map(|init| init.to_string()));
        titles.extend(["To tini-static", "Goal", "Met"].map(String::from));
        print_header(&titles, 1);
    }

    fn print(&self) {
        let mut cells = vec![self.measure.clone()];
        cells.extend(self.figures.iter().copied().map(number));
        cells.resize(1 + Init::ALL.len(), "-".into());
        cells.push(ratio(self.of(Init::Drainit), self.of(Init::TiniStatic)));
        cells.push(self.goal.to_string());
        cells.push(String::from(match self.is_met() {
            Some(true) => "yes",
            Some(false) => "**no**",
            None => "-",
        }));
        print_row(&cells);
    }

    fn is_complete(&self) -> bool {
        self.figures.iter().all(Option::is_some)
    }
}

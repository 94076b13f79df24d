//! Each feature at its usual size and at ten times that.

mod arguments;
mod drain;
mod health;
mod row;
mod tree;

use crate::Section;

pub const SECTIONS: &[Section<row::Row>] = &[
    ("tree", tree::tree),
    ("drain", drain::drain),
    ("ready", health::ready),
    ("probe", health::probe),
    ("arguments", arguments::arguments),
    ("environment", arguments::environment),
];

//! drainit beside the inits that people ship today.

mod footprint;
mod timing;

use crate::Section;
use crate::goal::Row;

pub const SECTIONS: &[Section<Row>] = &[
    ("size", footprint::size),
    ("start", timing::start),
    ("memory", footprint::memory),
    ("idle", footprint::idle),
    ("signal", timing::signal),
    ("orphan", timing::orphan),
    ("exit", timing::exit),
];

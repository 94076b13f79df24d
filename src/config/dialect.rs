//! The names of other inits. A name changes defaults, and nothing else.

use super::{Config, Target};
use crate::bytes;
use crate::signal::Signal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Own,
    Tini,
    DumbInit,
    Catatonit,
}

impl Dialect {
    pub fn named(program: &[u8]) -> Self {
        match bytes::base_name(program) {
            b"tini" | b"tini-static" | b"docker-init" => Self::Tini,
            b"dumb-init" => Self::DumbInit,
            b"catatonit" | b"podman-init" => Self::Catatonit,
            _ => Self::Own,
        }
    }

    pub fn is_peer(self) -> bool {
        self != Self::Own
    }

    /// Docker reads the first line of its init's `--version` as `tini version X[ - text]`.
    pub fn version(self) -> String {
        let peer = match self {
            Self::Own => "",
            Self::Tini => "tini version 0.19.0 - ",
            Self::DumbInit => "dumb-init v1.2.5 - ",
            Self::Catatonit => "tini version 0.2.0_catatonit - ",
        };
        format!("{peer}drainit {}\n", env!("CARGO_PKG_VERSION"))
    }
}

impl Config {
    pub(super) fn adopt(&mut self, dialect: Dialect) {
        self.dialect = dialect;
        self.target = match dialect {
            Dialect::Own => Target::App,
            Dialect::Tini | Dialect::Catatonit => Target::Child,
            Dialect::DumbInit => Target::Group,
        };
    }

    /// Applies `name` if it is a peer's variable. Under one peer's name the others' mean nothing.
    /// `variables` passes on only names with the first letters that are here.
    pub(super) fn peer_variable(&mut self, name: &[u8], value: &[u8]) {
        let (dialect, target, verbosity) = match (name, value.trim_ascii()) {
            (b"TINI_KILL_PROCESS_GROUP", _) => (Dialect::Tini, Some(Target::Group), 0),
            // tini's scale starts at 1 for warnings.
            (b"TINI_VERBOSITY", level) => {
                (Dialect::Tini, None, bytes::number(level, 10).unwrap_or(0u8).saturating_sub(1))
            }
            (b"DUMB_INIT_SETSID", b"0") => (Dialect::DumbInit, Some(Target::Child), 0),
            (b"DUMB_INIT_DEBUG", b"1") => (Dialect::DumbInit, None, 2),
            (b"CATATONIT_DEBUG", _) => (Dialect::Catatonit, None, 2),
            _ => return,
        };
        if self.dialect == dialect || !self.dialect.is_peer() {
            self.target = target.unwrap_or(self.target);
            self.verbosity = self.verbosity.max(verbosity);
        }
    }

    /// What a job-control signal becomes as dumb-init passes it on, before stopping itself.
    pub fn job_control_as_dumb_init(&self, signal: Signal) -> Option<Signal> {
        let as_stop = self.target == Target::Group && self.rewrite_of(signal).is_none();
        if as_stop { Some(Signal::STOP) } else { self.rewritten(signal) }
    }
}

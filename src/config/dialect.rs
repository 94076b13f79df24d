//! The names of other inits. A name changes defaults, and nothing else.

use super::Target;
use crate::base::bytes;
use crate::base::secret::Environment;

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

    /// dumb-init takes any start of one of its long options that fits no other.
    pub(super) fn unabbreviated(self, typed: &str) -> &str {
        let mut fitting = ["help", "single-child", "rewrite", "verbose", "version"]
            .into_iter()
            .filter(|long| long.starts_with(typed));
        fitting.next().filter(|_| self == Self::DumbInit && fitting.next().is_none()).unwrap_or(typed)
    }

    /// The target and the verbosity, by the name and the peers' variables. Under one peer's name
    /// the others' variables mean nothing.
    pub(super) fn defaults(self, env: &Environment) -> (Target, u8) {
        let mut target = match self {
            Self::Own => Target::App,
            Self::Tini | Self::Catatonit => Target::Child,
            Self::DumbInit => Target::Group,
        };
        let mut verbosity = 0;
        let applies = |peer| self == peer || !self.is_peer();
        for (name, value) in env.0.iter().filter_map(|entry| bytes::cut(entry.expose(), b'=')) {
            match (name, value.trim_ascii()) {
                (b"TINI_KILL_PROCESS_GROUP", _) if applies(Self::Tini) => target = Target::Group,
                (b"DUMB_INIT_SETSID", b"0") if applies(Self::DumbInit) => target = Target::Child,
                // tini's scale starts at 1 for warnings.
                (b"TINI_VERBOSITY", level) if applies(Self::Tini) => {
                    verbosity = bytes::number(level, 10).unwrap_or(0u8).saturating_sub(1).max(verbosity);
                }
                (b"DUMB_INIT_DEBUG", b"1") if applies(Self::DumbInit) => verbosity = 2,
                (b"CATATONIT_DEBUG", _) if applies(Self::Catatonit) => verbosity = 2,
                _ => {}
            }
        }
        (target, verbosity)
    }
}

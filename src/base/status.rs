//! How a process ended, and the exit codes that stand for it.

use crate::base::signal::Signal;
use std::fmt;

pub const OWN_FAILURE: u8 = 125;
pub const CANNOT_RUN: u8 = 126;
pub const NOT_FOUND: u8 = 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(u8),
    Killed(Signal),
}

impl Status {
    pub const SUCCESS: Self = Self::Exited(0);

    /// From the wait status of a process that has ended.
    pub fn from_raw(raw: i32) -> Self {
        let exited = Self::Exited(libc::WEXITSTATUS(raw) as u8);
        Signal::new(libc::WTERMSIG(raw)).map_or(exited, Self::Killed)
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) => 128 + signal.number() as u8,
        }
    }

    /// Whether it died of `signal`, or says so with its code as shells and the JVM do.
    pub fn is(self, signal: Signal) -> bool {
        self.code() == Self::Killed(signal).code()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Killed(signal) => write!(f, "was ended by {signal}"),
        }
    }
}

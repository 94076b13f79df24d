//! Signals and sets of them. nix's own types have no real-time signals.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(u8);

/// What glibc programs, Docker and Kubernetes call RTMIN. musl's own is one higher.
const RTMIN: i32 = 34;
const RTMAX: i32 = 64;

impl Signal {
    pub const HUP: Self = Self(libc::SIGHUP as u8);
    pub const INT: Self = Self(libc::SIGINT as u8);
    pub const QUIT: Self = Self(libc::SIGQUIT as u8);
    pub const KILL: Self = Self(libc::SIGKILL as u8);
    pub const USR1: Self = Self(libc::SIGUSR1 as u8);
    pub const USR2: Self = Self(libc::SIGUSR2 as u8);
    pub const SEGV: Self = Self(libc::SIGSEGV as u8);
    pub const PIPE: Self = Self(libc::SIGPIPE as u8);
    pub const TERM: Self = Self(libc::SIGTERM as u8);
    pub const CHLD: Self = Self(libc::SIGCHLD as u8);
    pub const CONT: Self = Self(libc::SIGCONT as u8);
    pub const STOP: Self = Self(libc::SIGSTOP as u8);
    pub const TSTP: Self = Self(libc::SIGTSTP as u8);
    pub const TTIN: Self = Self(libc::SIGTTIN as u8);
    pub const TTOU: Self = Self(libc::SIGTTOU as u8);
    pub const XFSZ: Self = Self(libc::SIGXFSZ as u8);
    pub const WINCH: Self = Self(libc::SIGWINCH as u8);

    pub fn new(number: i32) -> Option<Self> {
        (1..=RTMAX).contains(&number).then_some(Self(number as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=RTMAX as u8).map(Self)
    }

    pub fn number(self) -> i32 {
        self.0.into()
    }

    /// Reads `TERM`, `sigterm`, `15`, `RTMIN+3` or `RTMAX-1`.
    pub fn parse(typed: &str) -> Option<Self> {
        let mut upper = typed.to_ascii_uppercase();
        upper.retain(|c| c != ' ');
        let name = upper.strip_prefix("SIG").unwrap_or(&upper);
        for (prefix, base) in [("RTMIN", RTMIN), ("RTMAX", RTMAX)] {
            let Some(offset) = name.strip_prefix(prefix) else { continue };
            let offset = match offset.bytes().next() {
                None => 0,
                Some(b'+' | b'-') => offset.parse().ok()?,
                Some(_) => return None,
            };
            return Self::new(base.checked_add(offset).filter(|&number| number >= RTMIN)?);
        }
        let named = || Self::all().find(|signal| signal.name() == Some(name));
        name.parse().ok().and_then(Self::new).or_else(named)
    }

    fn name(self) -> Option<&'static str> {
        match self.number() {
            libc::SIGPWR => Some("PWR"),
            libc::SIGSTKFLT => Some("STKFLT"),
            number => signal_hook::low_level::signal_name(number)?.strip_prefix("SIG"),
        }
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "SIG{name}"),
            None if self.number() >= RTMIN => write!(f, "SIGRTMIN+{}", self.number() - RTMIN),
            None => write!(f, "signal {}", self.number()),
        }
    }
}

/// A set in the kernel's own layout, as in `/proc/PID/status` and `rt_sigprocmask`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct SignalSet(pub u64);

impl SignalSet {
    pub const ALL: Self = Self(u64::MAX);
    pub const EMPTY: Self = Self(0);
    pub const JOB_CONTROL: Self = Self::of(Signal::TSTP).with(Signal::TTIN).with(Signal::TTOU);

    pub const fn of(signal: Signal) -> Self {
        Self(1 << (signal.0 - 1))
    }

    pub const fn with(self, signal: Signal) -> Self {
        Self(self.0 | Self::of(signal).0)
    }

    pub const fn without(self, signal: Signal) -> Self {
        Self(self.0 & !Self::of(signal).0)
    }

    pub const fn has(self, signal: Signal) -> bool {
        self.0 & Self::of(signal).0 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_signals_as_people_type_them() {
        let typed = ["TERM", "sigterm", "15", "RTMIN", "rtmin + 3", "SIGRTMAX-1", "pwr"];
        let numbers = typed.map(|name| Signal::parse(name).unwrap().number());
        assert_eq!(numbers, [15, 15, 15, 34, 37, 63, 30]);
        for bad in ["", "0", "65", "-15", "TERMS", "RTMIN-1", "RTMAX+1", "RTMIN3", "RTMIN+2147483647"] {
            assert_eq!(Signal::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn every_printed_name_reads_back() {
        for signal in Signal::all().filter(|signal| !matches!(signal.number(), 32 | 33)) {
            assert_eq!(Signal::parse(&signal.to_string()), Some(signal));
        }
    }
}

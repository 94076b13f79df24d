//! Processes, from /proc. Any of them may vanish between two reads.

use super::{numbers_in, read, read_start};
use crate::base::bytes;
use crate::base::secret::{self, Secret};
use crate::base::signal::{Signal, SignalSet};
use crate::base::status::Status;
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{Gid, Pid, Uid, getpid};
use std::time::Duration;

/// Enough for a program's name and first operands, behind an interpreter's flags.
const COMMAND_LINE_LIMIT: usize = 4096;
/// USER_HZ is 100 on every architecture that Rust builds for.
const TICK_MS: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Sleeping,
    /// In the kernel, where it takes no signal.
    Blocked,
    Stopped,
    /// With its status, if that is shown to us.
    Zombie(Option<Status>),
}

/// `/proc/PID/stat`.
#[derive(Clone, Debug)]
pub struct Stat {
    pub name: String,
    pub state: State,
    /// 0 for a process that entered the namespace from outside, as with `docker exec`.
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// Since boot. It tells two users of one pid apart.
    pub born: Duration,
    /// It has not called `exec`, so its command line is its parent's.
    pub forked: bool,
    /// It grows whenever the process reaps a child.
    pub childrens_faults: u64,
}

/// From `/proc/PID/status`. gVisor shows none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Masks {
    pub caught: SignalSet,
    pub ignored: SignalSet,
    pub blocked: SignalSet,
    pub pending: SignalSet,
}

impl Masks {
    /// A program that takes signals from a descriptor shows them as blocked.
    pub fn handle(self, signal: Signal) -> bool {
        self.caught.has(signal) || self.blocked.has(signal)
    }
}

/// Whether /proc is there, and shows our own PID namespace.
pub fn is_visible() -> bool {
    let shown = nix::fcntl::readlink(c"/proc/self").unwrap_or_default();
    bytes::number(shown.as_encoded_bytes(), 10) == Some(getpid().as_raw())
}

/// On the clock of `Stat::born`.
pub fn uptime() -> Duration {
    clock_gettime(ClockId::CLOCK_BOOTTIME).map(Duration::from).unwrap_or_default()
}

pub fn stat(pid: Pid) -> Option<Stat> {
    parse_stat(&read(&format!("/proc/{pid}/stat"))?)
}

pub fn parse_stat(line: &[u8]) -> Option<Stat> {
    // The name is the process's own choice, and may hold spaces, brackets and newlines.
    let (_, rest) = bytes::cut(line, b'(')?;
    let (name, rest) = rest.split_at_checked(rest.iter().rposition(|&b| b == b')')?)?;
    let fields: Vec<&[u8]> = bytes::words(rest).collect();
    // Numbered as in proc_pid_stat(5).
    let field = |number: usize| bytes::number::<u64>(fields.get(number - 2)?, 10);
    let pid = |number| Some(Pid::from_raw(field(number)?.try_into().ok()?));
    // To a reader who may not see them, the exit code and the wait channel both show as 0.
    let status =
        field(52).filter(|&raw| raw != 0 || field(35) > Some(0)).map(|raw| Status::from_raw(raw as i32));
    let state = match *fields.get(1)? {
        // A main thread that has exited before the others shows as a zombie too.
        b"Z" | b"X" if field(20)? <= 1 => State::Zombie(status),
        b"R" => State::Running,
        b"D" => State::Blocked,
        b"T" => State::Stopped,
        _ => State::Sleeping,
    };
    Some(Stat {
        name: bytes::text(name).into(),
        state,
        parent: pid(4)?,
        group: pid(5)?,
        session: pid(6)?,
        born: Duration::from_millis(field(22)?.saturating_mul(TICK_MS)),
        forked: field(9)? & libc::PF_FORKNOEXEC as u64 != 0,
        childrens_faults: field(11)?,
    })
}

fn status(pid: Pid) -> Option<Vec<u8>> {
    read(&format!("/proc/{pid}/status"))
}

pub fn masks(pid: Pid) -> Option<Masks> {
    parse_masks(&status(pid)?)
}

pub fn parse_masks(status: &[u8]) -> Option<Masks> {
    let mask = |key| bytes::number(bytes::field(status, key)?, 16).map(SignalSet);
    Some(Masks {
        caught: mask("SigCgt:")?,
        ignored: mask("SigIgn:")?,
        blocked: mask("SigBlk:")?,
        pending: mask("ShdPnd:")?,
    })
}

/// The effective user and group.
pub fn owner(pid: Pid) -> Option<(Uid, Gid)> {
    let status = status(pid)?;
    let id = |key| bytes::number(bytes::words(bytes::field(&status, key)?).nth(1)?, 10);
    Some((Uid::from_raw(id("Uid:")?), Gid::from_raw(id("Gid:")?)))
}

/// The start of it. It is empty in the middle of an `exec`.
pub fn command_line(pid: Pid) -> Vec<Secret> {
    secret::split_at_nul(&read_start(&format!("/proc/{pid}/cmdline"), COMMAND_LINE_LIMIT).unwrap_or_default())
}

/// Every process of the namespace, by ascending pid.
pub fn all() -> Vec<(Pid, Stat)> {
    let pids = numbers_in("/proc", usize::MAX).unwrap_or_default().into_iter().map(Pid::from_raw);
    pids.filter_map(|pid| Some((pid, stat(pid)?))).collect()
}

/// Oldest first, zombies included. Those of pid 0 are PID 1 and whatever entered from outside.
pub fn children(parent: Pid) -> Vec<Pid> {
    let of_thread = |thread: &i32| read(&format!("/proc/{parent}/task/{thread}/children"));
    let threads = numbers_in(&format!("/proc/{parent}/task"), usize::MAX).unwrap_or(vec![parent.as_raw()]);
    let lists: Vec<Vec<u8>> = threads.iter().filter_map(of_thread).collect();
    // Not every kernel has that file.
    if lists.is_empty() && (parent.as_raw() == 0 || stat(parent).is_some()) {
        return all().iter().filter(|(_, stat)| stat.parent == parent).map(|(pid, _)| *pid).collect();
    }
    bytes::words(&lists.concat()).filter_map(|pid| bytes::number(pid, 10)).map(Pid::from_raw).collect()
}

/// Each after its parent. It reads no further than it is asked to.
pub fn descendants(root: Pid) -> impl Iterator<Item = Pid> {
    let (mut found, mut given, mut listed) = (vec![root], 1, 0);
    std::iter::from_fn(move || {
        while given == found.len() {
            found.extend(children(*found.get(listed)?));
            listed += 1;
        }
        given += 1;
        found.get(given - 1).copied()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat_line(name: &[u8], state: &str, threads: u32, channel: u8, code: u32) -> Option<Stat> {
        let rest = format!("{}{channel} {}{code}", "0 ".repeat(12), "0 ".repeat(16));
        let fields = format!(") {state} 4 5 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 777 {rest}\n");
        parse_stat(&[b"9 (", name, fields.as_bytes()].concat())
    }

    #[test]
    fn no_name_can_pass_for_the_fields_after_it() {
        for name in [&b"a) Z 1 1 1"[..], b"((\n))", b"\xff\xfe", b""] {
            let stat = stat_line(name, "S", 1, 1, 0).unwrap();
            let ids = [stat.parent, stat.group, stat.session].map(Pid::as_raw);
            assert_eq!((ids, stat.born.as_millis(), stat.state), ([4, 5, 6], 7770, State::Sleeping));
        }
    }

    #[test]
    fn a_zombies_code_of_0_is_believed_only_where_it_is_shown() {
        let state = |threads, channel, code| stat_line(b"x", "Z", threads, channel, code).unwrap().state;
        assert_eq!(state(1, 1, 0), State::Zombie(Some(Status::SUCCESS)));
        assert_eq!(state(1, 0, 7 << 8), State::Zombie(Some(Status::Exited(7))));
        assert_eq!(state(1, 0, 0), State::Zombie(None));
        assert_eq!(state(2, 1, 0), State::Sleeping);
    }

    #[test]
    fn what_is_not_shown_is_unknown() {
        assert!(parse_stat(b"9 (x) S 4 5").is_none());
        assert!(parse_masks(b"Name:\tsh\nState:\tS\n").is_none());
        assert!(masks(getpid()).unwrap().ignored.has(Signal::PIPE));
    }
}

//! Reading processes from /proc. Any of them may vanish between two reads, and is then left out.

use super::{Kind, Links, Process, Pulse, Snapshot, programs};
use crate::bytes;
use crate::signal::SignalSet;
use crate::sys::fd;
use nix::fcntl::{AT_FDCWD, OFlag, openat, readlink};
use nix::sys::stat::Mode;
use nix::sys::uio::pread;
use nix::unistd::{Pid, Uid, getpid};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

/// Enough for a program's name and first operands, behind an interpreter's flags.
const COMMAND_LINE_LIMIT: usize = 1024;
const CROWD: usize = 16;

/// Which processes a snapshot holds, with all their descendants.
#[derive(Clone, Copy)]
pub struct Scope {
    /// The children of this process.
    pub under: Pid,
    /// Those that entered our namespace from outside.
    pub outsiders: bool,
    /// But not this process group.
    pub except: Option<Pid>,
    /// Stop reading at this time, and make do with what there is.
    pub until: Option<Instant>,
}

impl Scope {
    pub fn under(under: Pid) -> Self {
        Self { under, outsiders: false, except: None, until: None }
    }

    pub fn expired(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() >= until)
    }
}

/// Our pid, if /proc shows our own PID namespace.
pub(super) fn own_pid() -> Option<Pid> {
    let shown = bytes::number(readlink(c"/proc/self").ok()?.as_encoded_bytes(), 10).map(Pid::from_raw);
    shown.filter(|&pid| pid == getpid())
}

/// `None` where there is no /proc of our own.
pub fn snapshot(scope: Scope) -> Option<Snapshot> {
    let init = own_pid()?;
    let mut all = Vec::new();
    for pid in numbers_in("/proc", scope)?.into_iter().map(Pid::from_raw) {
        if scope.expired() {
            break;
        }
        all.extend((pid != init).then(|| stat(pid)).flatten());
    }
    find_new_parents(&mut all, init);
    let processes = complete_all(select(all, scope), scope);

    Some(Snapshot { init, processes, linked: false })
}

/// A process whose parent died during the scan was read with a parent that is not there.
fn find_new_parents(all: &mut [Process], init: Pid) {
    let pids: Vec<Pid> =
        all.iter().filter(|process| !process.pulse.zombie).map(|process| process.pid).collect();
    for process in all {
        let parent = process.pulse.parent;
        if parent.as_raw() > 1 && parent != init && pids.binary_search(&parent).is_err() {
            process.pulse.parent = stat(process.pid).map_or(parent, |again| again.pulse.parent);
        }
    }
}

/// Whether the pid is still this process's.
pub fn still_there(process: &Process) -> bool {
    stat(process.pid).is_some_and(|now| now.born == process.born)
}

/// Those of `all` that are in `scope`, each after its parent.
pub(super) fn select(mut all: Vec<Process>, scope: Scope) -> Vec<Process> {
    all.sort_unstable_by_key(|process| process.pulse.parent);
    let mut processes = Vec::new();
    let mut parents = vec![scope.under];
    parents.extend(scope.outsiders.then_some(Pid::from_raw(0)));
    // The bound is for a reused pid, which could make the parents a circle.
    while let Some(parent) = parents.pop().filter(|_| processes.len() < all.len()) {
        let from = all.partition_point(|process| process.pulse.parent < parent);
        for child in all.iter().skip(from).take_while(|child| child.pulse.parent == parent) {
            if Some(child.group) != scope.except {
                parents.push(child.pid);
                processes.push(child.clone());
            }
        }
    }
    processes
}

pub(super) fn with_command_line<T>(file: &OwnedFd, read: impl FnOnce(&[u8]) -> T) -> T {
    let mut buffer = [0; COMMAND_LINE_LIMIT];
    let length = pread(file, &mut buffer, 0).unwrap_or(0);
    read(buffer.get(..length).unwrap_or_default())
}

pub(super) fn open_to_read(path: &str) -> Option<OwnedFd> {
    // musl's `open` makes a second system call for O_CLOEXEC.
    openat(AT_FDCWD, path, OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty()).ok()
}

/// A whole file. `std::fs::read` would ask for a size that /proc does not give.
pub fn read(path: &str) -> Option<Vec<u8>> {
    let (file, mut all, mut buffer) = (open_to_read(path)?, Vec::new(), [0; 2048]);
    loop {
        match nix::unistd::read(&file, &mut buffer).ok()? {
            0 => return Some(all),
            length => all.extend_from_slice(buffer.get(..length)?),
        }
    }
}

/// The entries of a directory that are numbers, in the kernel's order, which is ascending.
pub(super) fn numbers_in(directory: &str, scope: Scope) -> Option<Vec<i32>> {
    numbers_at(open_to_read(directory)?.as_fd(), scope)
}

/// The same, from where an open directory stands.
pub(super) fn numbers_at(directory: BorrowedFd, scope: Scope) -> Option<Vec<i32>> {
    let mut numbers = Vec::new();
    let mut add = |name: &[u8]| {
        numbers
            .extend(name.first().filter(|b| b.is_ascii_digit()).and_then(|_| bytes::number::<i32>(name, 10)))
    };
    fd::list_directory(directory, &mut add, &|| !scope.expired()).ok()?;
    Some(numbers)
}

pub(super) fn stat(pid: Pid) -> Option<Process> {
    parse_stat(pid, &read(&format!("/proc/{pid}/stat"))?)
}

/// A master's workers past the first few are only sketched: from `stat`, and from their sibling.
/// That is a quarter of the cost, all of which comes before the master's signal.
fn complete_all(selected: Vec<Process>, scope: Scope) -> Vec<Process> {
    let mut done: Vec<Process> = Vec::with_capacity(selected.len());
    let (mut siblings, mut crowded) = (0, false);
    for mut process in selected {
        let sibling = done.last().filter(|last| last.pulse.parent == process.pulse.parent);
        (siblings, crowded) = if sibling.is_some() { (siblings + 1, crowded) } else { (0, false) };
        if siblings == CROWD {
            crowded = done
                .iter()
                .any(|parent| parent.pid == process.pulse.parent && !parent.kind.only_starts_others());
        }
        match sibling.filter(|sibling| crowded && sibling.name == process.name && !sibling.pulse.zombie) {
            Some(sibling) => {
                (process.kind, process.command, process.uid) = (sibling.kind, sibling.command, sibling.uid);
                // With no count of its switches, it may always have stirred.
                (process.sketched, process.pulse.running) = (true, true);
            }
            None if scope.expired() || complete(&mut process).is_some() => {}
            None => continue,
        }
        done.push(process);
    }
    done
}

pub(super) fn complete(process: &mut Process) -> Option<()> {
    if !process.pulse.zombie {
        parse_status(process, &read(&format!("/proc/{}/status", process.pid))?);
        let hash =
            |line: &[u8]| line.iter().fold(0u32, |hash, &b| hash.wrapping_mul(31).wrapping_add(b.into()));
        let file = open_to_read(&format!("/proc/{}/cmdline", process.pid))?;
        (process.kind, process.command) =
            with_command_line(&file, |line| (programs::classify(line), hash(line)));
    }
    Some(())
}

pub fn parse_stat(pid: Pid, line: &[u8]) -> Option<Process> {
    // The name is the process's own choice, and may hold spaces, brackets and newlines.
    let (_, rest) = bytes::cut(line, b'(')?;
    let (name, fields) = rest.split_at_checked(rest.iter().rposition(|&b| b == b')')?)?;
    let mut fields = bytes::words(fields).skip(1);
    let state = fields.next()?;
    let mut pid_field = || bytes::number(fields.next()?, 10).map(Pid::from_raw);
    let (parent, group, session) = (pid_field()?, pid_field()?, pid_field()?);
    let forked = bytes::number::<u32>(fields.nth(2)?, 10)? & libc::PF_FORKNOEXEC as u32 != 0;
    let threads: u64 = bytes::number(fields.nth(10)?, 10)?;
    let born = bytes::number(fields.nth(1)?, 10)?;
    // These hold only the first 31 signals. `status` has all.
    let mut masks = fields.skip(8).map(|mask| SignalSet(bytes::number(mask, 10).unwrap_or(0)));
    let [pending, blocks, ignores, catches] = [(); 4].map(|()| masks.next().unwrap_or_default());
    let pulse = Pulse {
        parent,
        // A main thread that has exited before the others shows as a zombie too.
        zombie: matches!(state, b"Z" | b"X") && threads <= 1,
        running: matches!(state, b"R" | b"D"),
        switches: 0,
        catches,
        ignores,
        blocks,
        pending,
    };
    let (name, uid) = (bytes::text(name).into(), Uid::from_raw(0));
    Some(Process {
        pid,
        born,
        group,
        session,
        uid,
        name,
        kind: Kind::Other,
        command: 0,
        sketched: false,
        forked,
        pulse,
        links: Links::default(),
    })
}

pub fn parse_status(process: &mut Process, status: &[u8]) {
    let pulse = &mut process.pulse;
    for (key, value) in bytes::split(status, b'\n').filter_map(|line| bytes::cut(line, b':')) {
        let set = || SignalSet(bytes::number(value, 16).unwrap_or(0));
        let word = |place| {
            bytes::words(value).nth(place).and_then(|word| bytes::number::<u64>(word, 10)).unwrap_or(0)
        };
        match key {
            b"SigCgt" => pulse.catches = set(),
            b"SigIgn" => pulse.ignores = set(),
            b"SigBlk" => pulse.blocks = set(),
            b"ShdPnd" => pulse.pending = set(),
            b"voluntary_ctxt_switches" | b"nonvoluntary_ctxt_switches" => {
                pulse.switches = pulse.switches.wrapping_add(word(0))
            }
            // The last of the four owns the sockets that it opens.
            b"Uid" => process.uid = Uid::from_raw(word(3) as u32),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signal::Signal;

    fn stat_line(name: &[u8], state: &str, threads: u32) -> Option<Process> {
        let fields = format!(") {state} 4 5 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 777 0 0\n");
        parse_stat(Pid::from_raw(9), &[b"9 (", name, fields.as_bytes()].concat())
    }

    #[test]
    fn no_name_can_pass_for_the_fields_after_it() {
        for name in [&b"a) Z 1 1 1"[..], b"((\n))", b"\xff\xfe", b""] {
            let process = stat_line(name, "S", 1).unwrap();
            let ids = [process.pulse.parent, process.group, process.session].map(Pid::as_raw);
            assert_eq!((ids, process.born, process.pulse.zombie), ([4, 5, 6], 777, false));
        }
    }

    #[test]
    fn a_process_with_a_live_thread_is_no_zombie() {
        assert!(stat_line(b"x", "Z", 1).unwrap().pulse.zombie);
        assert!(!stat_line(b"x", "Z", 2).unwrap().pulse.zombie);
    }

    #[test]
    fn stat_and_status_agree_on_the_classic_signals() {
        let mut own = stat(getpid()).unwrap();
        let sketch = own.pulse;
        complete(&mut own).unwrap();
        assert!(sketch.ignores.has(Signal::PIPE) && sketch.catches.has(Signal::SEGV));
        assert_eq!(
            [sketch.ignores.0, sketch.catches.0],
            [own.pulse.ignores, own.pulse.catches].map(|set| set.0 & 0x7fff_ffff)
        );
    }

    #[test]
    fn a_cut_line_is_no_process() {
        assert!(parse_stat(Pid::from_raw(9), b"9 (x) S 4 5").is_none());
    }

    #[test]
    fn a_reused_pid_is_not_the_same_process() {
        let own = stat(getpid()).unwrap();
        assert!(still_there(&own));
        assert!(!still_there(&Process { born: own.born + 1, ..own }));
    }
}

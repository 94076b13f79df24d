//! Taking and sending signals. The masks go to the kernel directly, because glibc and musl each
//! hide a few signals that an init has to pass on.

use crate::base::signal::{Signal, SignalSet};
use nix::errno::Errno;
use nix::unistd::{Pid, getpid};
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Duration;
use std::{mem, ptr};

const SET_SIZE: usize = size_of::<SignalSet>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// The kernel: for a terminal, as a rule.
    Kernel,
    /// Pid 0 stands for a process outside our PID namespace.
    Process(Pid),
}

/// The word that `sigqueue` carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Payload(usize);

#[derive(Clone, Copy, Debug)]
pub struct Received {
    pub signal: Signal,
    pub sender: Sender,
    pub payload: Option<Payload>,
}

fn block_only(set: SignalSet) {
    // SAFETY: the kernel reads SET_SIZE bytes of `set`.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &set, 0usize, SET_SIZE) };
}

/// From here on signals wait for `take`.
pub fn block_all() {
    block_only(SignalSet::ALL);
}

/// For a new child.
pub fn unblock_all() {
    block_only(SignalSet::EMPTY);
}

/// The kernel's `struct sigaction`, which begins with the handler.
type Action = [usize; 5];

/// Gives each signal that was ignored on entry its default action, which children then inherit.
/// While CHLD is ignored the kernel also reaps children itself, and their codes are lost.
pub fn ignore_none() {
    let default: Action = [libc::SIG_DFL, 0, 0, 0, 0];
    for number in Signal::all().map(Signal::number) {
        let mut action = Action::default();
        // SAFETY: an `Action` is as large as the kernel's structure, and this installs no handler.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, number, 0usize, &raw mut action, SET_SIZE);
            // Setting an action unasked would discard a WINCH that is pending.
            if let [libc::SIG_IGN, ..] = action {
                libc::syscall(libc::SYS_rt_sigaction, number, &default, 0usize, SET_SIZE);
            }
        }
    }
}

/// The next pending signal in `set`. Waits for at most `limit`, or without end.
pub fn take(set: SignalSet, limit: Option<Duration>) -> Option<Received> {
    // The call takes two longs, whatever the size of libc's `time_t`.
    let limit = limit.map(|limit| [limit.as_secs() as libc::c_long, limit.subsec_nanos() as libc::c_long]);
    let limit = limit.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: `siginfo_t` is plain data that the kernel fills, so any of its fields can be read.
    // The other pointers are null or valid for the call.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        let number = libc::syscall(libc::SYS_rt_sigtimedwait, &set, &mut info, limit, SET_SIZE);
        let from_process = info.si_code <= libc::SI_USER;
        let queued = info.si_code == libc::SI_QUEUE;
        Some(Received {
            signal: Signal::new(number as i32)?,
            sender: if from_process { Sender::Process(Pid::from_raw(info.si_pid())) } else { Sender::Kernel },
            payload: queued.then(|| Payload(info.si_value().sival_ptr as usize)),
        })
    }
}

/// A descriptor that is readable while any signal is pending.
pub fn pending_fd() -> nix::Result<OwnedFd> {
    // SAFETY: the kernel reads SET_SIZE bytes of the set, and returns a descriptor that is new.
    unsafe {
        let fd = libc::syscall(libc::SYS_signalfd4, -1, &SignalSet::ALL, SET_SIZE, libc::SFD_CLOEXEC);
        Ok(OwnedFd::from_raw_fd(Errno::result(fd)? as i32))
    }
}

fn kill(target: i32, number: i32) -> nix::Result<()> {
    // SAFETY: no memory is involved.
    Errno::result(unsafe { libc::kill(target, number) }).map(drop)
}

/// Pids of 1 and below are never a descendant, and `kill` gives most of them a wider meaning.
fn descendant(pid: Pid) -> nix::Result<i32> {
    Some(pid.as_raw()).filter(|&raw| raw > 1).ok_or(Errno::ESRCH)
}

pub fn send(pid: Pid, signal: Signal, payload: Option<Payload>) -> nix::Result<()> {
    let Some(Payload(word)) = payload else { return kill(descendant(pid)?, signal.number()) };
    let value = libc::sigval { sival_ptr: ptr::without_provenance_mut(word) };
    // SAFETY: the value is passed on, never read through.
    Errno::result(unsafe { libc::sigqueue(descendant(pid)?, signal.number(), value) }).map(drop)
}

pub fn send_group(group: Pid, signal: Signal) -> nix::Result<()> {
    kill(-descendant(group)?, signal.number())
}

pub fn group_exists(group: Pid) -> bool {
    descendant(group).is_ok_and(|group| kill(-group, 0) != Err(Errno::ESRCH))
}

/// Proof that we are PID 1, which alone may signal every process.
#[derive(Clone, Copy)]
pub struct Namespace(());

impl Namespace {
    pub fn owned() -> Option<Self> {
        (getpid().as_raw() == 1).then_some(Self(()))
    }

    pub fn has_others(self) -> bool {
        kill(-1, 0) != Err(Errno::ESRCH)
    }

    pub fn kill_others(self) {
        // It reports success even when every target refused, so the result says nothing.
        let _ = kill(-1, libc::SIGKILL);
    }
}

/// Stops this process with a job-control signal, and says whether it was stopped and continued.
/// The kernel drops that signal for PID 1 and for an orphaned group, where nobody could type `fg`.
pub fn suspend(signal: Signal) -> bool {
    let _ = kill(getpid().as_raw(), signal.number());
    block_only(SignalSet::ALL.without(signal));
    block_only(SignalSet::ALL);
    take(SignalSet::of(Signal::CONT), Some(Duration::ZERO)).is_some()
}

pub fn on_parent_death(signal: Signal) -> nix::Result<()> {
    // SAFETY: no memory is involved.
    Errno::result(unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal.number() as libc::c_ulong) }).map(drop)
}

//! A quick look at our own child, which most often spares a snapshot.

use super::procfs::{Scope, complete, numbers_at, open_to_read, own_pid, stat, with_command_line};
use super::{Kind, programs};
use crate::signal::Signal;
use nix::sys::uio::pread;
use nix::unistd::{Pid, Whence, lseek};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

/// Where /proc's processes begin, past its other entries.
const FIRST_PROCESS: libc::off_t = 256;

/// Open files on our child, which follow it through `exec`. A read of each shows whether it is
/// plainly the app, which keeps the forwarding of a signal cheap.
pub struct Peephole {
    init: Pid,
    child: Pid,
    command_line: OwnedFd,
    /// Those of its main thread. Not every kernel has the file.
    children: Option<OwnedFd>,
    /// /proc itself, if we are PID 1.
    everyone: Option<OwnedFd>,
}

impl Peephole {
    pub fn open(child: Pid) -> Option<Self> {
        let init = own_pid()?;
        let command_line = open_to_read(&format!("/proc/{child}/cmdline"))?;
        Some(Self {
            init,
            child,
            command_line,
            children: open_to_read(&format!("/proc/{child}/task/{child}/children")),
            everyone: (init.as_raw() == 1).then(|| open_to_read("/proc")).flatten(),
        })
    }

    pub fn kind(&self) -> Kind {
        with_command_line(&self.command_line, programs::classify)
    }

    /// Whether it has children and no use for `signal`, as a wrapper would.
    pub fn may_wrap(&self, signal: Signal) -> bool {
        let handles = || {
            stat(self.child).and_then(|mut child| complete(&mut child).map(|()| child.pulse.handles(signal)))
        };
        self.children.as_ref().is_some_and(|file| pread(file, &mut [0], 0) == Ok(1))
            && handles() == Some(false)
    }

    /// Whether the namespace holds nothing but us and the child. One listing tells: pids
    /// ascend, so one that shows PID 1 has skipped none.
    pub fn is_alone(&self) -> bool {
        let everyone =
            self.everyone.as_ref().filter(|proc| lseek(proc, FIRST_PROCESS, Whence::SeekSet).is_ok());
        everyone
            .and_then(|proc| numbers_at(proc.as_fd(), Scope::under(self.init)))
            .is_some_and(|pids| pids == [1, self.child.as_raw()])
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.children.iter().chain(&self.everyone).chain([&self.command_line]).map(AsFd::as_fd)
    }
}

//! The controlling terminal: lending it to the app, and job control.

use crate::base::signal::{Signal, SignalSet};
use crate::sys::fd::STDIO;
use crate::sys::signals;
use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::{Pid, getpgrp, getpid, getsid, read, tcgetpgrp, tcsetpgrp};
use std::os::fd::OwnedFd;

pub struct Terminal {
    pub fd: OwnedFd,
    lent_to: Option<Pid>,
}

impl Terminal {
    pub fn find() -> Option<Self> {
        let flags = OFlag::O_RDWR | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK;
        let fd = match open(c"/dev/tty", flags, Mode::empty()) {
            Ok(fd) => fd,
            Err(Errno::ENXIO) => return None,
            Err(_) => STDIO.into_iter().find(|fd| tcgetpgrp(fd).is_ok())?.try_clone_to_owned().ok()?,
        };
        Some(Self { fd, lent_to: None })
    }

    fn in_foreground(&self) -> bool {
        // Every group outside our PID namespace shows as 0. There, a read tells: with TTIN
        // blocked it fails in the background.
        tcgetpgrp(&self.fd) == Ok(getpgrp())
            && (getpgrp().as_raw() != 0 || read(&self.fd, &mut []) != Err(Errno::EIO))
    }

    /// In `drainit app | less` the pager shares our group and needs the terminal. The app then
    /// gets it only when it asks, by reading from it.
    pub fn is_ours_to_lend(&self) -> bool {
        let [_, stdout, _] = STDIO;
        let piped = fstat(stdout).is_ok_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFIFO);
        self.in_foreground() && (!piped || getsid(None) == Ok(getpid()))
    }

    pub fn give_to(&self, group: Pid) {
        let _ = tcsetpgrp(&self.fd, group);
    }

    pub fn lend(&mut self, group: Pid) {
        self.lent_to = Some(group);
    }

    pub fn is_lent(&self) -> bool {
        self.lent_to.is_some()
    }

    /// Unless someone who is still there, such as the shell that started us, has taken it since.
    pub fn take_back(&mut self) {
        let Some(borrower) = self.lent_to.take() else { return };
        if tcgetpgrp(&self.fd).is_ok_and(|holder| holder == borrower || !signals::group_exists(holder)) {
            self.give_to(getpgrp());
        }
    }

    /// The app's `group` was stopped by `signal`. Returns whether to continue it.
    pub fn app_stopped(&mut self, group: Pid, signal: Signal) -> bool {
        if !SignalSet::JOB_CONTROL.has(signal) {
            return false;
        }
        let needs_terminal = signal != Signal::TSTP;
        let mut resume = needs_terminal && self.in_foreground();
        if !resume {
            // Stopping too gives a shell its prompt back. Where we cannot, nobody can type `fg`.
            self.take_back();
            resume = signals::suspend(signal) || !needs_terminal;
        }
        if self.is_ours_to_lend() || (needs_terminal && self.in_foreground()) {
            self.give_to(group);
            self.lend(group);
        }
        resume
    }
}

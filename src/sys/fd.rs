//! Calls on descriptors that nix lacks, or on those that we inherited and so do not own.

use nix::fcntl::{OFlag, open};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::stat::Mode;
use std::io::{IoSlice, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, RawFd};

// SAFETY: drainit never closes 0 to 2, and `reserve_stdio` opens those that it found closed.
pub const STDIO: [BorrowedFd; 3] =
    unsafe { [BorrowedFd::borrow_raw(0), BorrowedFd::borrow_raw(1), BorrowedFd::borrow_raw(2)] };

/// Closing descriptors one by one stops here, since the limit can be a billion.
const CLOSE_LIMIT: u64 = 1 << 16;

/// Fills any gap in 0 to 2, so that a log line never lands in one of our sockets. The app still
/// finds them closed.
pub fn reserve_stdio() {
    let mut fds = STDIO.map(|fd| PollFd::new(fd, PollFlags::empty()));
    let _ = poll(&mut fds, PollTimeout::ZERO);
    for _ in fds.iter().filter(|fd| fd.revents() == Some(PollFlags::POLLNVAL)) {
        let _ = open(c"/", OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty()).map(IntoRawFd::into_raw_fd);
    }
}

/// Writes `line` unless that would block. O_NONBLOCK on stderr is no way to do it: the app shares the flag.
pub fn write_stderr(line: &[u8]) {
    let [_, _, stderr] = STDIO;
    let slice = IoSlice::new(line);
    // SAFETY: `IoSlice` has the layout of `iovec`. An offset of -1, in two halves, is the current position.
    if unsafe { libc::syscall(libc::SYS_pwritev2, 2, &slice, 1usize, -1isize, -1isize, libc::RWF_NOWAIT) }
        >= 0
    {
        return;
    }
    // Terminals, most files and older kernels refuse that flag. A terminal is writable while it has
    // room for one byte, so it is opened anew, with flags of our own.
    let flags = OFlag::O_WRONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let reopen = || {
        open(c"/proc/self/fd/2", flags, Mode::empty())
            .or_else(|_| open(c"/dev/tty", flags, Mode::empty()))
            .ok()
    };
    let terminal = stderr.is_terminal().then(reopen).flatten();
    let output = terminal.as_ref().map_or(stderr, AsFd::as_fd);
    if poll(&mut [PollFd::new(output, PollFlags::POLLOUT)], PollTimeout::ZERO) == Ok(1) {
        let _ = nix::unistd::write(output, line);
    }
}

/// Closes everything above stderr but `own`, which lists every descriptor that will be used again.
pub fn close_inherited(own: &[BorrowedFd]) {
    let mut first = 3;
    while let Some(kept) = own.iter().map(AsRawFd::as_raw_fd).filter(|&fd| fd >= first).min() {
        close_range(first, kept - 1);
        first = kept + 1;
    }
    close_range(first, RawFd::MAX);
}

fn close_range(first: RawFd, last: RawFd) {
    // SAFETY: by the contract of `close_inherited`, nothing uses these descriptors again.
    if first > last || unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0 {
        return;
    }
    for fd in first..=last.min(limit().min(CLOSE_LIMIT) as RawFd) {
        // SAFETY: as above.
        unsafe { libc::close(fd) };
    }
}

/// How many descriptors this process may have open.
pub fn limit() -> u64 {
    getrlimit(Resource::RLIMIT_NOFILE).map_or(CLOSE_LIMIT, |(soft, _)| soft as _)
}

/// Has a TCP listener hold back each connection until it has data, for some seconds.
pub fn defer_accept(listener: BorrowedFd) {
    let seconds: libc::c_int = 5;
    let (value, size) = ((&raw const seconds).cast(), size_of_val(&seconds) as libc::socklen_t);
    // SAFETY: `value` points to `size` bytes.
    unsafe { libc::setsockopt(listener.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_DEFER_ACCEPT, value, size) };
}

/// How many bytes wait in a pipe.
pub fn unread(pipe: BorrowedFd) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: the kernel writes one int.
    unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &raw mut count) };
    count as usize
}

//! What a process has open.

use super::sockets::Socket;
use super::{numbers_in, process, read_start};
use crate::base::bytes;
use crate::base::secret::Secret;
use crate::sys;
use nix::errno::Errno;
use nix::fcntl::{OFlag, open, readlink};
use nix::sys::stat::Mode;
use nix::unistd::Pid;
use std::cell::Cell;
use std::os::fd::OwnedFd;

/// dash and busybox keep the script that they run at the first free one from 10, and bash at 255.
const SCRIPT_DESCRIPTORS: [i32; 5] = [10, 11, 12, 13, 255];
const SCRIPT_LIMIT: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// By inode.
    Pipe(u64),
    Socket(u64),
    /// By number.
    Terminal(u64),
    /// `/dev/null` opened for reading alone, as a shell does for `command &`.
    Nothing,
    Other,
}

/// stdin, stdout and stderr.
pub type Stdio = [Stream; 3];

/// Runs `read` on the process's descriptors, as its owner if they are closed to us.
fn opened<T>(pid: Pid, read: &dyn Fn() -> nix::Result<T>) -> nix::Result<T> {
    match read() {
        Err(Errno::EACCES) => {
            process::owner(pid).map_or(Err(Errno::EACCES), |(uid, gid)| sys::process::as_user(uid, gid, read))
        }
        result => result,
    }
}

fn stream(pid: Pid, fd: i32) -> nix::Result<Stream> {
    let path = format!("/proc/{pid}/fd/{fd}");
    let target = match readlink(path.as_str()) {
        Err(Errno::ENOENT) => return Ok(Stream::Other),
        target => target?,
    };
    let target = target.as_encoded_bytes();
    let number =
        |prefix: &[u8]| bytes::number(bytes::leading(target.strip_prefix(prefix)?, |b| b != b']'), 10);
    let named = number(b"pipe:[")
        .map(Stream::Pipe)
        .or(number(b"socket:[").map(Stream::Socket))
        .or(number(b"/dev/pts/").map(Stream::Terminal));
    Ok(named.unwrap_or(if fd == 0 && target == b"/dev/null" { Stream::Nothing } else { Stream::Other }))
}

/// A container's own stdin is often `/dev/null` too, but opened for writing as well.
fn input(pid: Pid) -> nix::Result<Stream> {
    let stream = stream(pid, 0)?;
    if stream != Stream::Nothing {
        return Ok(stream);
    }
    let info = super::read(&format!("/proc/{pid}/fdinfo/0")).unwrap_or_default();
    let flags: i32 =
        bytes::field(&info, "flags:").and_then(|flags| bytes::number(flags, 8)).ok_or(Errno::ENODATA)?;
    Ok(if flags & libc::O_ACCMODE == libc::O_RDONLY { Stream::Nothing } else { Stream::Other })
}

pub fn stdio(pid: Pid) -> Option<Stdio> {
    opened(pid, &|| Ok([input(pid)?, stream(pid, 1)?, stream(pid, 2)?])).ok()
}

/// A write end of the pipe that is the process's stdin. While it is open, the input does not end.
pub fn open_input(pid: Pid) -> Option<OwnedFd> {
    let flags = OFlag::O_WRONLY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    opened(pid, &|| open(format!("/proc/{pid}/fd/0").as_str(), flags, Mode::empty())).ok()
}

/// The text of the script file that a shell runs.
pub fn script(pid: Pid) -> Option<Secret> {
    let command = process::command_line(pid);
    let text = |fd| {
        let path = format!("/proc/{pid}/fd/{fd}");
        let target = readlink(path.as_str())?;
        let is_named = command
            .iter()
            .skip(1)
            .any(|word| bytes::base_name(word.expose()) == bytes::base_name(target.as_encoded_bytes()));
        // Reading a pipe or a terminal would take what is the shell's.
        if !is_named || nix::sys::stat::stat(path.as_str())?.st_mode & libc::S_IFMT != libc::S_IFREG {
            return Err(Errno::EINVAL);
        }
        read_start(&path, SCRIPT_LIMIT).filter(|text| text.len() < SCRIPT_LIMIT).ok_or(Errno::EFBIG)
    };
    SCRIPT_DESCRIPTORS
        .into_iter()
        .find_map(|fd| opened(pid, &|| text(fd)).ok())
        .map(|text| Secret::new(&text))
}

/// How many descriptors one look may read, so that no app can make it slow. Each process gets a
/// share of what is left, and always its first few: listeners are opened early.
pub struct Allowance(Cell<usize>);

impl Default for Allowance {
    fn default() -> Self {
        Self(Cell::new(8 * 1024))
    }
}

/// Those of `sockets`, which are sorted by inode, that the process holds.
pub fn held(pid: Pid, sockets: &[Socket], allowance: &Allowance) -> Option<Vec<Socket>> {
    if sockets.is_empty() {
        return Some(Vec::new());
    }
    let limit = (allowance.0.get() / 8).max(32);
    let search = || {
        let (fds, mut found) =
            (numbers_in(&format!("/proc/{pid}/fd"), limit).ok_or(Errno::EACCES)?, Vec::new());
        allowance.0.set(allowance.0.get().saturating_sub(fds.len()));
        for &fd in &fds {
            if let Stream::Socket(inode) = stream(pid, fd)? {
                let place = sockets.binary_search_by_key(&inode, |socket| socket.inode.into()).ok();
                found.extend(place.and_then(|place| sockets.get(place)));
            }
            if found.len() == sockets.len() {
                break;
            }
        }
        Ok((fds.len() < limit || !found.is_empty()).then_some(found))
    };
    opened(pid, &search).ok()?
}

//! Starting children and learning how they ended.

use crate::base::secret::Secret;
use crate::base::signal::Signal;
use crate::base::status::Status;
use nix::errno::Errno;
use nix::sys::prctl;
use nix::unistd::{ForkResult, Gid, Pid, Uid, setfsgid, setfsuid};
use std::ffi::CStr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{mem, ptr};

/// Runs `child` in a copy of this process, which exits with the code that it returns.
pub fn fork(child: &mut dyn FnMut() -> u8) -> nix::Result<Pid> {
    // SAFETY: with one thread, the copy holds no lock that nobody will release.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        // SAFETY: it does not return, so the parent's destructors never run in the copy.
        ForkResult::Child => unsafe { libc::_exit(child().into()) },
    }
}

/// Starts a program as the leader of a new group, with no signal blocked or ignored.
pub fn spawn(path: &CStr, args: &[Secret], env: &[Secret]) -> nix::Result<Pid> {
    let pointers = |words: &[Secret]| -> Vec<_> {
        words.iter().map(|word| word.as_ref().as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
    };
    let (args, env, mut pid) = (pointers(args), pointers(env), 0);
    // SAFETY: the attributes and the set are plain data, and each list is null-terminated C strings.
    let error = unsafe {
        let (mut attributes, mut set): (libc::posix_spawnattr_t, libc::sigset_t) = mem::zeroed();
        libc::posix_spawnattr_init(&mut attributes);
        libc::posix_spawnattr_setsigmask(&mut attributes, &set);
        // glibc would leave signals 32 and 33 ignored, and its `sigaddset` refuses them.
        let words = (&raw mut set).cast::<libc::c_ulong>();
        [31, 32].into_iter().for_each(|bit: u32| {
            *words.add((bit / libc::c_ulong::BITS) as usize) |= 1 << (bit % libc::c_ulong::BITS)
        });
        libc::posix_spawnattr_setsigdefault(&mut attributes, &set);
        libc::posix_spawnattr_setflags(
            &mut attributes,
            (libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF) as _,
        );
        libc::posix_spawn(&mut pid, path.as_ptr(), ptr::null(), &attributes, args.as_ptr(), env.as_ptr())
    };
    // musl restores the mask without signals 32 to 34.
    super::signals::block_all();
    if error == 0 { Ok(Pid::from_raw(pid)) } else { Err(Errno::from_raw(error)) }
}

/// Runs `read` with a user's file permissions. That opens the user's `/proc/PID/fd` to a root that
/// lacks CAP_SYS_PTRACE, as it does under Docker's defaults.
pub fn as_user<T>(uid: Uid, gid: Gid, read: &dyn Fn() -> T) -> T {
    // A change of credentials clears these two.
    let (dumpable, mut parent_death) = (prctl::get_dumpable(), 0);
    // SAFETY: the kernel writes one int.
    unsafe { libc::prctl(libc::PR_GET_PDEATHSIG, &raw mut parent_death) };
    let own = (setfsuid(uid), setfsgid(gid));
    let result = read();
    let _ = (setfsuid(own.0), setfsgid(own.1), dumpable.map(prctl::set_dumpable));
    let _ = Signal::new(parent_death).map(super::signals::on_parent_death);
    result
}

pub enum Wait {
    Ended(Pid, Status),
    Stopped(Pid, Signal),
    Nothing,
    NoChildren,
}

/// Reaps one child if any has ended. nix's `waitpid` loses a death by a real-time signal.
pub fn wait_any() -> Wait {
    let mut raw = 0;
    // SAFETY: `raw` is valid for the call.
    let pid = unsafe { libc::waitpid(-1, &mut raw, libc::WNOHANG | libc::WUNTRACED) };
    match (Errno::result(pid), Signal::new(libc::WSTOPSIG(raw))) {
        (Err(Errno::ECHILD), _) => Wait::NoChildren,
        (Err(_) | Ok(0), _) => Wait::Nothing,
        (_, Some(signal)) if libc::WIFSTOPPED(raw) => Wait::Stopped(Pid::from_raw(pid), signal),
        _ => Wait::Ended(Pid::from_raw(pid), Status::from_raw(raw)),
    }
}

/// Whether one of our children is in `group`. While one is, the number cannot be anyone else's.
pub fn has_child_in(group: Pid) -> bool {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: `siginfo_t` is plain data, valid for the call.
    unsafe { libc::waitid(libc::P_PGID, group.as_raw() as libc::id_t, &mut mem::zeroed(), flags) == 0 }
}

/// A handle on a process, whoever its parent is. Linux 5.3.
pub struct PidFd(OwnedFd);

impl PidFd {
    pub fn open(pid: Pid) -> nix::Result<Self> {
        // SAFETY: the call returns a descriptor that is new.
        unsafe {
            let fd = Errno::result(libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0))?;
            Ok(Self(OwnedFd::from_raw_fd(fd as i32)))
        }
    }

    /// How the process ended, once its parent has reaped it. Linux 6.15.
    pub fn status(&self) -> Option<Status> {
        // SAFETY: `pidfd_info` is plain data, and the request number carries its size.
        unsafe {
            let mut info: libc::pidfd_info = mem::zeroed();
            info.mask = libc::PIDFD_INFO_EXIT.into();
            let done = libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO as _, &mut info) == 0;
            let known = info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0;
            (done && known).then(|| Status::from_raw(info.exit_code))
        }
    }
}

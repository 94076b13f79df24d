//! Starting drainit in the surroundings that a test asks for.

use super::run::Run;
use super::{app, has_namespaces};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, io, thread};

type Step = Box<dyn Fn() + Send + Sync>;

const LOAD: u32 = libc::BPF_LD | libc::BPF_W | libc::BPF_ABS;
const IF_EQUAL: u32 = libc::BPF_JMP | libc::BPF_JEQ;

/// One instruction of a seccomp filter. A test that fails skips `jf` more.
fn op(code: u32, jf: u8, k: u32) -> libc::sock_filter {
    libc::sock_filter { code: code as u16, jt: 0, jf, k }
}

pub struct Launch {
    command: Command,
    pid_1: bool,
    on_terminal: bool,
    steps: Vec<Step>,
}

pub fn can_be_pid_1() -> bool {
    spawn(Command::new("true"), true, Vec::new()).and_then(|mut child| child.wait()).is_ok()
}

fn spawn(mut command: Command, pid_1: bool, steps: Vec<Step>) -> io::Result<Child> {
    let prepare = move || {
        nix::unistd::setsid()?;
        if pid_1 {
            unshare(CloneFlags::CLONE_NEWNS)?;
            mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)?;
            mount(
                Some("proc"),
                "/proc",
                Some("proc"),
                MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC,
                None::<&str>,
            )?;
        }
        steps.iter().for_each(|step| step());
        Ok(())
    };
    // SAFETY: the steps make system calls, and take no lock but the allocator's, which `fork` resets.
    unsafe { command.pre_exec(prepare) };
    if !pid_1 {
        return command.spawn();
    }
    // A thread can make one PID namespace only.
    thread::spawn(move || {
        unshare(CloneFlags::CLONE_NEWPID).map_err(Into::into).and_then(|()| command.spawn())
    })
    .join()
    .unwrap()
}

impl Launch {
    pub fn new(dir: &Path, line: &str) -> Self {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(dir.join(&words[0]));
        let path = format!("{}:{}", dir.display(), env::var("PATH").unwrap());
        command.args(&words[1..]).current_dir(dir).env_clear().env("PATH", path).env(app::MARKER, dir);
        Self { command, pid_1: has_namespaces(), on_terminal: false, steps: Vec::new() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn on_terminal(self) -> Self {
        // SAFETY: it takes no pointer.
        Self { on_terminal: true, ..self }
            .before(|| assert_eq!(unsafe { libc::ioctl(0, libc::TIOCSCTTY, 0) }, 0))
    }

    /// Runs `step` in drainit's process, just before the `exec`.
    pub fn before(mut self, step: impl Fn() + Send + Sync + 'static) -> Self {
        self.steps.push(Box::new(step));
        self
    }

    /// Has the kernel refuse these system calls, as a seccomp profile or an old kernel would.
    pub fn refusing(self, calls: &[libc::c_long], error: i32) -> Self {
        let mut filter = vec![op(LOAD, 0, 0)];
        for &call in calls {
            filter.push(op(IF_EQUAL, 1, call as u32));
            filter.push(op(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | error as u32));
        }
        self.filtered(filter)
    }

    /// Has the kernel refuse SIGKILL alone.
    pub fn refusing_kill(self) -> Self {
        // The low half of the second argument in `seccomp_data`.
        let signal_at = if cfg!(target_endian = "big") { 28 } else { 24 };
        let refuse = op(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32);
        self.filtered(vec![
            op(LOAD, 0, 0),
            op(IF_EQUAL, 3, libc::SYS_kill as u32),
            op(LOAD, 0, signal_at),
            op(IF_EQUAL, 1, libc::SIGKILL as u32),
            refuse,
        ])
    }

    fn filtered(self, mut filter: Vec<libc::sock_filter>) -> Self {
        filter.push(op(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
        self.before(move || {
            nix::sys::prctl::set_no_new_privs().unwrap();
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            // SAFETY: `program` and its filter are valid for the call.
            assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) }, 0);
        })
    }

    /// stdout and stderr are one stream, so that the order of lines is the order of events.
    pub fn spawn(mut self) -> Run {
        let (ours, theirs): (OwnedFd, OwnedFd) = if self.on_terminal {
            open_terminal()
        } else {
            io::pipe().map(|(r, w)| (r.into(), w.into())).unwrap()
        };
        let input = match self.on_terminal {
            true => theirs.try_clone().unwrap().into(),
            // As runc opens it.
            false => Stdio::from(File::options().read(true).write(true).open("/dev/null").unwrap()),
        };
        self.command.stdin(input).stdout(theirs.try_clone().unwrap()).stderr(theirs);
        Run::new(spawn(self.command, self.pid_1, self.steps).unwrap(), ours.into())
    }

    pub fn ready(self) -> Run {
        let mut run = self.spawn();
        run.port = run.expect("app ready").parse().unwrap_or(0);
        run
    }
}

/// `openpty` would leak the descriptors to other tests' children.
pub fn open_terminal() -> (OwnedFd, OwnedFd) {
    use nix::fcntl::{OFlag, open};
    let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let master = nix::pty::posix_openpt(flags).unwrap();
    nix::pty::unlockpt(&master).unwrap();
    let slave =
        open(nix::pty::ptsname_r(&master).unwrap().as_str(), flags, nix::sys::stat::Mode::empty()).unwrap();
    (master.into(), slave)
}

//! Starting the app and the hooks: as whom, where, on which terminal, and why it failed.

pub mod diagnose;
mod exec;
pub mod install;
pub mod terminal;
pub mod user;

use crate::base::bytes;
use crate::base::secret::{Environment, Secret};
use crate::base::status::OWN_FAILURE;
use crate::config::Config;
use crate::config::hook::{self, Job};
use crate::sys::fd::{self, STDIO};
use crate::sys::{process, signals};
use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::sys::stat::{Mode, fchmod, fstat, makedev};
use nix::sys::statfs::fstatfs;
use nix::unistd::{self, AccessFlags, Pid, Uid};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use terminal::Terminal;
use user::User;

/// For a hook whose directory has gone. Unlike in `/`, a relative path can do no harm there.
const NOWHERE: &str = "/proc/self/fdinfo";
const PIPEFS_MAGIC: u32 = 0x5049_5045;

pub struct Spawner {
    command: Vec<Secret>,
    /// Every child's environment.
    pub env: Environment,
    user: Option<User>,
    /// Where drainit started. It moves to / once the app runs, so later children need the way back.
    origin: Option<PathBuf>,
    workdir: Option<PathBuf>,
}

impl Spawner {
    /// Takes the command and the environment out of `config`.
    pub fn new(config: &mut Config) -> Result<Self, String> {
        let (command, mut env) = (std::mem::take(&mut config.command), std::mem::take(&mut config.env));
        let user = config.user.as_deref().map(User::look_up).transpose()?;
        if let Some(user) = &user {
            env.set("HOME", &user.home);
        }
        let workdir = config.workdir.as_ref().map(|path| current_directory().join(path));
        let origin = (workdir.is_none() && config.starts_later()).then(current_directory);
        let spawner = Self { command, env, user, origin, workdir };
        spawner.look_for_hook_programs(config);
        Ok(spawner)
    }

    /// Only a warning, since the entrypoint may yet create one.
    fn look_for_hook_programs(&self, config: &Config) {
        let directory = self.workdir.as_deref().unwrap_or(Path::new(""));
        let can_run = |path: std::ffi::CString| {
            let path = directory.join(std::ffi::OsStr::from_bytes(path.as_bytes()));
            unistd::access(&path, AccessFlags::X_OK).is_ok() && !path.is_dir()
        };
        for (id, kind, hook) in config.hooks.all() {
            let Ok(Some(Job::Command(words))) = hook.job(&hook::sample_environment(kind, &self.env)) else {
                continue;
            };
            let name = words.first().map(Secret::expose).unwrap_or_default();
            if !exec::candidates(name, &self.env).any(can_run) {
                let hint = Some(diagnose::hint_for_name(name)).filter(|hint| !hint.is_empty());
                let hint = hint
                    .unwrap_or("; a URL begins with http://, and a shell's own command needs sh -c '...'");
                warn!("--{}: there is no such executable yet{hint}", config.hooks.name(id));
            }
        }
    }

    /// That of `--user`.
    pub fn uid(&self) -> Option<Uid> {
        self.user.as_ref().map(|user| user.uid)
    }

    /// Lets go of what no later start needs. A command line can be megabytes.
    pub fn settle(&mut self, config: &Config) {
        if !config.restarts() {
            self.command = Vec::new();
        }
        if !config.starts_later() {
            self.env = Environment::default();
        }
    }

    /// Returns once the app's `exec` has succeeded. If it did not, the cause has been logged, and
    /// the error is the exit code for it.
    pub fn start_app(&mut self, shown: &str, terminal: Option<&Terminal>) -> Result<Pid, u8> {
        mark_foreground_input();
        let has_moved = self.origin.as_deref().is_some_and(|origin| !is_here(origin));
        let is_plain = !has_moved && terminal.is_none() && self.user.is_none() && self.workdir.is_none();
        // With nothing to set up in the child, `posix_spawn` spares the copy that `fork` makes.
        let started = if is_plain && self.env.get(b"LISTEN_PID").is_none() {
            exec::start(&self.command, &self.env, shown, process::spawn)
        } else {
            self.fork_app(shown, terminal)
        };
        // The app may be on this CPU, and what is left of our own start can wait.
        std::thread::yield_now();
        started
    }

    fn fork_app(&mut self, shown: &str, terminal: Option<&Terminal>) -> Result<Pid, u8> {
        let failed = |error: nix::Error| {
            error!("cannot start a process: {}", crate::log::cause(error));
            OWN_FAILURE
        };
        let (reader, writer) = unistd::pipe2(OFlag::O_CLOEXEC).map_err(failed)?;
        let pid = process::fork(&mut || {
            if self
                .env
                .get(b"LISTEN_PID")
                .is_some_and(|pid| bytes::number(pid, 10) == Some(unistd::getppid().as_raw()))
            {
                self.env.set("LISTEN_PID", unistd::getpid().to_string().as_bytes());
            }
            let code = self
                .enter(terminal, false)
                .map_or_else(|code| code, |()| exec::run(&self.command, &self.env, shown));
            let _ = unistd::write(&writer, &[code]);
            code
        });
        drop(writer);
        let (pid, mut code) = (pid.map_err(failed)?, [0]);
        if unistd::read(&reader, &mut code) == Ok(1) { Err(u8::from_ne_bytes(code)) } else { Ok(pid) }
    }

    /// Runs `work` in a child that is set up as the app is. It does not wait for any `exec`: a hook on
    /// a hung file system must not hold up the stop.
    pub fn start_hook(&self, work: &dyn Fn() -> u8) -> nix::Result<Pid> {
        let pid = process::fork(&mut || {
            fd::close_inherited(&[]);
            self.enter(None, true).map_or_else(|code| code, |()| work())
        })?;
        // In both processes, so that the group exists whichever runs first.
        let _ = unistd::setpgid(pid, pid);
        Ok(pid)
    }

    /// In the child.
    fn enter(&self, terminal: Option<&Terminal>, is_hook: bool) -> Result<(), u8> {
        let own = Pid::from_raw(0);
        let _ = unistd::setpgid(own, own);
        if let Some(terminal) = terminal {
            terminal.give_to(unistd::getpid());
        }
        // Before the change of user, as if it were inherited.
        change_directory(self.origin.as_deref().filter(|origin| !is_here(origin)), is_hook)?;
        if let Some(user) = &self.user {
            open_stdio_to(user.uid);
            user.assume().map_err(|error| {
                error!(
                    "--user: cannot change user: {}; that takes root with CAP_SETUID and CAP_SETGID",
                    crate::log::cause(error)
                );
                OWN_FAILURE
            })?;
        }
        change_directory(self.workdir.as_deref(), is_hook)?;
        signals::unblock_all();
        Ok(())
    }
}

pub use exec::run as exec;

/// `/dev/null` opened for reading alone is how the stop rule knows a background command, so the
/// app's own input must not look like that.
fn mark_foreground_input() {
    let [stdin, ..] = STDIO;
    let is_read_only =
        fcntl(stdin, FcntlArg::F_GETFL).is_ok_and(|flags| flags & libc::O_ACCMODE == libc::O_RDONLY);
    if is_read_only && fstat(stdin).is_ok_and(|file| file.st_rdev == makedev(1, 3)) {
        let _ =
            open(c"/dev/null", OFlag::O_RDWR | OFlag::O_CLOEXEC, Mode::empty()).and_then(unistd::dup2_stdin);
    }
}

/// Opening `/dev/stdout` is checked against the owner of the pipe or terminal behind it.
fn open_stdio_to(uid: Uid) {
    for fd in STDIO {
        // A pipe with no name can be reached only through those who hold it already.
        if fstatfs(fd).is_ok_and(|system| system.filesystem_type().0 as u32 == PIPEFS_MAGIC) {
            let _ = fchmod(fd, Mode::from_bits_truncate(0o666));
        // A terminal is the container's own only if its session is PID 1's.
        } else if fd.is_terminal()
            && nix::sys::termios::tcgetsid(fd) == Ok(Pid::from_raw(1))
            && unistd::getppid().as_raw() == 1
        {
            let _ = unistd::fchown(fd, Some(uid), None);
        }
    }
}

pub fn current_directory() -> PathBuf {
    unistd::getcwd().unwrap_or(NOWHERE.into())
}

fn is_here(directory: &Path) -> bool {
    current_directory().as_os_str() == directory.as_os_str()
}

fn change_directory(directory: Option<&Path>, is_hook: bool) -> Result<(), u8> {
    let Some((directory, Err(error))) = directory.map(|directory| (directory, unistd::chdir(directory)))
    else {
        return Ok(());
    };
    if is_hook && unistd::chdir(NOWHERE).is_ok() {
        return Ok(());
    }
    error!(
        "cannot enter the working directory {}: {}",
        directory.to_string_lossy(),
        crate::log::cause(error)
    );
    Err(OWN_FAILURE)
}

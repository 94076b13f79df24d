//! Making a child, and setting it up before it runs.

use super::exec::Exec;
use super::terminal::Terminal;
use super::user::User;
use crate::bytes;
use crate::config::Config;
use crate::config::hook::Job;
use crate::status::OWN_FAILURE;
use crate::sys::strings::CList;
use crate::sys::{fd, process, signals};

use nix::unistd::{self, Pid, Uid};
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub struct Spawner {
    user: Option<User>,
    /// Where drainit started. It moves to / once the app runs, so later children need the way back.
    origin: Option<PathBuf>,
    workdir: Option<PathBuf>,
    /// Every child's environment.
    pub env: CList,
}

impl Spawner {
    pub fn new(config: &Config) -> Result<Self, String> {
        let user = config.user.as_deref().map(User::look_up).transpose()?;
        let mut env = config.env.clone();
        if let Some(user) = &user {
            env.set_variable("HOME", &user.home);
        }
        let absolute = |path| std::path::absolute(path).map_err(|error| format!("--workdir {path}: {error}"));
        let workdir = config.workdir.as_ref().map(absolute).transpose()?;
        let origin = (workdir.is_none() && config.starts_later()).then(unistd::getcwd).and_then(Result::ok);
        Ok(Self { user, origin, workdir, env })
    }

    /// That of `--user`.
    pub fn uid(&self) -> Option<Uid> {
        self.user.as_ref().map(|user| user.uid)
    }

    /// Returns once the app's `exec` has succeeded. If it did not, the cause has been logged, and
    /// the error is the exit code for it.
    pub fn start_app(&self, command: &CList, terminal: Option<&Terminal>) -> Result<Pid, u8> {
        let mut failure = None;
        let mut exec = Exec::new(command, self.env.clone());
        let activated = self
            .env
            .variable(b"LISTEN_PID")
            .is_some_and(|pid| bytes::number(pid, 10) == Some(unistd::getpid().as_raw()));
        let pid = process::vfork(&mut || {
            if activated {
                exec.env.set_variable("LISTEN_PID", unistd::getpid().to_string().as_bytes());
            }
            *failure.insert(self.enter(terminal).map_or_else(|code| code, |()| exec.run()))
        });
        let pid = pid
            .inspect_err(|error| error!("cannot start a process: {}", error.desc()))
            .or(Err(OWN_FAILURE))?;
        // qemu-user makes `vfork` a `fork`. There the group may not exist yet, and a failure
        // shows only as the child's exit code.
        let _ = unistd::setpgid(pid, pid);
        failure.map_or(Ok(pid), Err)
    }

    /// Does not wait for the `exec`: a hook on a hung file system must not hold up the stop.
    pub fn start_hook(&self, job: &Job, env: &CList, name: &dyn Display) -> nix::Result<Pid> {
        let pid = process::fork(&mut || {
            fd::close_inherited(&[]);
            if let Err(code) = self.enter(None) {
                return code;
            }
            match job {
                Job::Command(words) => Exec::new(words, env.clone()).run(),
                Job::Http(request) => {
                    request.send().inspect_err(|cause| warn!("{name} failed: {cause}")).is_err().into()
                }
            }
        })?;
        // In both processes, so that the group exists whichever runs first.
        let _ = unistd::setpgid(pid, pid);
        Ok(pid)
    }

    /// In the child.
    fn enter(&self, terminal: Option<&Terminal>) -> Result<(), u8> {
        let own = Pid::from_raw(0);
        let _ = unistd::setpgid(own, own);
        if let Some(terminal) = terminal {
            terminal.give_to(unistd::getpid());
        }
        // Before the change of user, as if it were inherited.
        change_directory(self.origin.as_deref().filter(|origin| unistd::getcwd().as_deref() != Ok(origin)))?;
        if let Some(Err(error)) = self.user.as_ref().map(User::assume) {
            error!(
                "--user: cannot change user: {}; that takes root with CAP_SETUID and CAP_SETGID",
                error.desc()
            );
            return Err(OWN_FAILURE);
        }
        change_directory(self.workdir.as_deref())?;
        signals::unblock_all();
        Ok(())
    }
}

fn change_directory(directory: Option<&Path>) -> Result<(), u8> {
    let Some(directory) = directory else { return Ok(()) };
    unistd::chdir(directory).map_err(|error| {
        error!("cannot enter the working directory {}: {}", directory.display(), error.desc());
        OWN_FAILURE
    })
}

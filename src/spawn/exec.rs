//! `execvp`, but the same on every libc, and with the real cause when it fails.

use super::diagnose::{self, HEADER};
use crate::base::bytes::{self, text};
use crate::base::command::is_shell;
use crate::base::secret::{Environment, Secret, c_string};
use crate::base::status::{CANNOT_RUN, NOT_FOUND, OWN_FAILURE};
use crate::inspect;
use nix::errno::Errno;
use nix::sys::stat::stat;
use nix::unistd::{Pid, execve};
use std::ffi::{CStr, CString};

/// Docker's.
const DEFAULT_PATH: &[u8] = b"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The files that `name` may stand for, in the order to try them.
pub fn candidates<'a>(name: &'a [u8], env: &'a Environment) -> impl Iterator<Item = CString> + 'a {
    let search = if name.contains(&b'/') { b"" } else { env.get(b"PATH").unwrap_or(DEFAULT_PATH) };
    // An empty entry in PATH stands for the current directory.
    let join = move |directory: &[u8]| {
        c_string(&[directory, if directory.is_empty() { b"" } else { b"/" }, name].concat())
    };
    bytes::split(search, b':').filter(|_| !name.is_empty()).map(join)
}

/// `execve`, or a call that makes a process and does that in it.
pub type Launch = fn(&CStr, &[Secret], &[Secret]) -> nix::Result<Pid>;

/// Returns only on failure.
pub fn run(command: &[Secret], env: &Environment, shown: &str) -> u8 {
    start(command, env, shown, |path, args, env| execve(path, args, env).map(|never| match never {}))
        .err()
        .unwrap_or(CANNOT_RUN)
}

/// An error is the exit code, and its cause has been logged. `shown` is what that calls the program.
pub fn start(command: &[Secret], env: &Environment, shown: &str, launch: Launch) -> Result<Pid, u8> {
    let name = command.first().map(Secret::expose).unwrap_or_default();
    let is_path = name.contains(&b'/');
    let is_there = |path: &CString| {
        stat(path.as_c_str()).map_or_else(|error| is_path && error == Errno::EACCES, |_| true)
    };
    let mut first_failure = None;
    for path in candidates(name, env).filter(is_there) {
        match attempt(&path, command, env, launch) {
            Ok(pid) => return Ok(pid),
            Err(error) => _ = first_failure.get_or_insert((path, error)),
        }
    }
    let Some((path, error)) = first_failure else {
        let search = text(env.get(b"PATH").unwrap_or(DEFAULT_PATH));
        let searched = if is_path { String::new() } else { format!(" in PATH ({search})") };
        error!("cannot run \"{shown}\": not found{searched}{}", diagnose::hint_for_name(name));
        return Err(NOT_FOUND);
    };
    let directory = text(path.as_bytes().strip_suffix(name).unwrap_or_default());
    error!("cannot run {directory}{shown}: {}", diagnose::cause(&path, error));
    Err(if error == Errno::EAGAIN { OWN_FAILURE } else { CANNOT_RUN })
}

fn attempt(path: &CStr, command: &[Secret], env: &Environment, launch: Launch) -> nix::Result<Pid> {
    // A file can be executable and not readable.
    let header = |path: &CStr| inspect::read_at(path, 0, HEADER).unwrap_or_default();
    let start = header(path);
    let shebang = diagnose::shebang(&start);
    if shebang.is_some_and(|(interpreter, rest)| is_sure_to_fail(interpreter, rest, env)) {
        return Err(Errno::ENOENT);
    }
    let is_for_another_machine =
        || shebang.is_some_and(|(interpreter, _)| diagnose::is_elf(&header(&c_string(interpreter))));
    match launch(path, command, &env.0) {
        Err(Errno::ENOEXEC) if diagnose::is_text(&start) && !is_for_another_machine() => {
            let script = [Secret::from_static(c"/bin/sh"), Secret::new(path.to_bytes())];
            launch(c"/bin/sh", &[&script, command.get(1..).unwrap_or_default()].concat(), &env.0)
        }
        outcome => outcome,
    }
}

/// With a CR after them, `#!/usr/bin/env bash` and `#!/bin/sh -e` pass `exec`, and then fail obscurely.
fn is_sure_to_fail(interpreter: &[u8], rest: &[u8], env: &Environment) -> bool {
    let argument = rest.get(rest.iter().take_while(|b| b" \t".contains(b)).count()..).unwrap_or_default();
    let is_missing = || !candidates(argument, env).any(|path| stat(path.as_c_str()).is_ok());
    let env_looks_in_vain =
        bytes::base_name(interpreter) == b"env" && !argument.starts_with(b"-") && is_missing();
    rest.len() > 1 && rest.ends_with(b"\r") && (is_shell(interpreter) || env_looks_in_vain)
}

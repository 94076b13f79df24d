//! `execvp`, but the same on every libc, and with the real cause when it fails.

use super::diagnose::{self, HEADER};
use crate::base::bytes::{self, text};
use crate::base::command::is_shell;
use crate::base::secret::{Environment, Secret, c_string};
use crate::base::status::{CANNOT_RUN, NOT_FOUND};
use crate::inspect;
use nix::errno::Errno;
use nix::sys::stat::stat;
use nix::unistd::execve;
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

/// Returns only on failure, with the cause logged. `shown` is what the messages call the program.
pub fn run(command: &[Secret], env: &Environment, shown: &str) -> u8 {
    let name = command.first().map(Secret::expose).unwrap_or_default();
    let is_path = name.contains(&b'/');
    let is_there = |path: &CString| {
        stat(path.as_c_str()).map_or_else(|error| is_path && error == Errno::EACCES, |_| true)
    };
    let failures: Vec<(CString, Errno)> = candidates(name, env)
        .filter(is_there)
        .map(|path| (path.clone(), attempt(&path, command, env)))
        .collect();
    let Some((path, error)) = failures.first() else {
        let search = text(env.get(b"PATH").unwrap_or(DEFAULT_PATH));
        let searched = if is_path { String::new() } else { format!(" in PATH ({search})") };
        error!("cannot run \"{shown}\": not found{searched}{}", diagnose::hint_for_name(name));
        return NOT_FOUND;
    };
    let directory = text(path.as_bytes().strip_suffix(name).unwrap_or_default());
    error!("cannot run {directory}{shown}: {}", diagnose::cause(path, *error));
    CANNOT_RUN
}

fn attempt(path: &CStr, command: &[Secret], env: &Environment) -> Errno {
    // A file can be executable and not readable.
    let header = |path: &CStr| inspect::read_at(path, 0, HEADER).unwrap_or_default();
    let start = header(path);
    let shebang = diagnose::shebang(&start);
    if shebang.is_some_and(|(interpreter, rest)| is_sure_to_fail(interpreter, rest, env)) {
        return Errno::ENOENT;
    }
    let Err(error) = execve(path, command, &env.0);
    let is_for_another_machine =
        || shebang.is_some_and(|(interpreter, _)| diagnose::is_elf(&header(&c_string(interpreter))));
    if error != Errno::ENOEXEC || !diagnose::is_text(&start) || is_for_another_machine() {
        return error;
    }
    let script = [Secret::from_static(c"/bin/sh"), Secret::new(path.to_bytes())];
    let Err(error) = execve(c"/bin/sh", &[&script, command.get(1..).unwrap_or_default()].concat(), &env.0);
    error
}

/// With a CR after them, `#!/usr/bin/env bash` and `#!/bin/sh -e` pass `exec`, and then fail obscurely.
fn is_sure_to_fail(interpreter: &[u8], rest: &[u8], env: &Environment) -> bool {
    let argument = rest.get(rest.iter().take_while(|b| b" \t".contains(b)).count()..).unwrap_or_default();
    let is_missing = || !candidates(argument, env).any(|path| stat(path.as_c_str()).is_ok());
    let env_looks_in_vain =
        bytes::base_name(interpreter) == b"env" && !argument.starts_with(b"-") && is_missing();
    rest.len() > 1 && rest.ends_with(b"\r") && (is_shell(interpreter) || env_looks_in_vain)
}

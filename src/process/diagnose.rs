//! Why a command cannot run. The kernel says "no such file" for most of the causes.

use crate::bytes::{self, array, text};
use crate::tree::programs;
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, openat};
use nix::sys::stat::{Mode, stat};
use nix::sys::uio::pread;
use std::ffi::CStr;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const PT_INTERP: u32 = 3;
/// `e_machine`, and Rust's name for it.
const MACHINES: [(u16, &str); 8] = [
    (3, "x86"),
    (21, "powerpc64"),
    (22, "s390x"),
    (40, "arm"),
    (62, "x86_64"),
    (183, "aarch64"),
    (243, "riscv64"),
    (258, "loongarch64"),
];

/// Reads a file at an offset.
pub type ReadAt<'a> = &'a dyn Fn(u64, usize) -> Vec<u8>;

/// As much of a file as the kernel looks at to choose a format.
pub struct Header {
    buffer: [u8; 256],
    length: usize,
}

impl Default for Header {
    fn default() -> Self {
        Self { buffer: [0; 256], length: 0 }
    }
}

fn read_at(path: &CStr, offset: u64, buffer: &mut [u8]) -> nix::Result<usize> {
    let flags = OFlag::O_RDONLY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    // As in `procfs::open_to_read`, `openat` spares a system call.
    pread(openat(AT_FDCWD, path, flags, Mode::empty())?, buffer, offset as libc::off_t)
}

impl Header {
    pub fn read(path: &CStr) -> nix::Result<Self> {
        let mut header = Self::default();
        header.length = read_at(path, 0, &mut header.buffer)?;
        Ok(header)
    }

    fn bytes(&self) -> &[u8] {
        self.buffer.get(..self.length).unwrap_or_default()
    }

    /// `#!/usr/bin/env bash` and `#!/bin/sh -e` with a CR pass `exec`, and then fail obscurely.
    pub fn fails_later(&self) -> bool {
        let picky = |interpreter| bytes::base_name(interpreter) == b"env" || programs::is_shell(interpreter);
        shebang(self.bytes()).is_some_and(|(interpreter, crlf)| crlf && picky(interpreter))
    }

    pub fn is_plain_script(&self) -> bool {
        is_plain_script(self.bytes())
    }
}

fn is_plain_script(start: &[u8]) -> bool {
    let first_line = bytes::split(start, b'\n').next().unwrap_or_default();
    !start.starts_with(ELF_MAGIC) && shebang(start).is_none() && !first_line.contains(&0)
}

/// The interpreter, and whether its line ends in CRLF.
fn shebang(start: &[u8]) -> Option<(&[u8], bool)> {
    let line = bytes::split(start.strip_prefix(b"#!")?, b'\n').next()?;
    Some((bytes::words(line).next()?, line.ends_with(b"\r")))
}

pub fn hint_for_name(name: &[u8]) -> &'static str {
    match name {
        [b'[', ..] => "; an ENTRYPOINT or CMD in brackets has to be JSON, with double quotes",
        [.., b'\r'] => "; the name ends in a carriage return, from a file with CRLF endings",
        _ if name.contains(&b' ') => "; give the program and its arguments as separate words",
        _ if name.contains(&b'$') => "; --expand-env expands ${VAR}",
        _ => "",
    }
}

pub fn cause(path: &CStr, error: Errno) -> String {
    let mode = stat(path).map(|status| status.st_mode);
    let read = |offset, length| {
        let mut buffer = vec![0; length];
        let length = read_at(path, offset, &mut buffer).unwrap_or(0);
        buffer.truncate(length);
        buffer
    };
    match mode {
        Ok(mode) if mode & libc::S_IFMT == libc::S_IFDIR => "it is a directory".into(),
        Ok(mode) if mode & 0o111 == 0 => "it is not executable; chmod +x it".into(),
        _ => cause_in_contents(&read, error).unwrap_or_else(|| error.desc().into()),
    }
}

pub fn cause_in_contents(read: ReadAt, error: Errno) -> Option<String> {
    let start = read(0, 256);
    let own = std::env::consts::ARCH;
    match (shebang(&start), machine(&start), error) {
        (Some((_, true)), _, Errno::ENOENT) => {
            Some("its first line ends in CRLF; save it with LF endings".into())
        }
        (Some((interpreter, _)), _, Errno::ENOENT) => {
            Some(format!("its interpreter {} is missing, or lacks its own loader", text(interpreter)))
        }
        (Some((interpreter, _)), _, Errno::ENOEXEC) => {
            Some(format!("its interpreter {} is not a program for {own}", text(interpreter)))
        }
        (_, Some(machine), Errno::ENOEXEC | Errno::ENOENT) if machine != own => {
            Some(format!("it is built for {machine}, and this is {own}"))
        }
        (_, Some(_), Errno::ENOENT) => Some(format!(
            "its loader {} is missing; it was built for another C library, such as glibc on Alpine",
            text(&loader(&start, read)?)
        )),
        (_, _, Errno::ENOENT) if is_plain_script(&start) => {
            Some("it has no #! line, and there is no /bin/sh to run it with".into())
        }
        _ => None,
    }
}

fn machine(start: &[u8]) -> Option<String> {
    let big_endian = start.strip_prefix(ELF_MAGIC)?.get(1)? == &2;
    let number = array(start, 18).map(if big_endian { u16::from_be_bytes } else { u16::from_le_bytes })?;
    let known = MACHINES.iter().find(|(known, _)| *known == number);
    Some(known.map_or_else(|| format!("ELF machine {number}"), |(_, name)| (*name).into()))
}

/// From a 64-bit file for this machine.
fn loader(start: &[u8], read: ReadAt) -> Option<Vec<u8>> {
    let half = |offset| array(start, offset).map(u16::from_ne_bytes).map(usize::from);
    let (size, count) = (half(54).filter(|size| (56..=256).contains(size))?, half(56)?.min(256));
    let table = read(array(start, 32).map(u64::from_ne_bytes)?, size * count);
    let entry =
        table.chunks(size).find(|entry| array(entry, 0).map(u32::from_ne_bytes) == Some(PT_INTERP))?;
    let name = read(array(entry, 8).map(u64::from_ne_bytes)?, 256);
    bytes::split(&name, 0).next().map(Vec::from)
}

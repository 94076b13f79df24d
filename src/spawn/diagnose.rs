//! Why a command cannot run. The kernel says "no such file" for most of the causes.

use crate::base::bytes::{self, array, text};
use nix::errno::Errno;
use nix::sys::stat::stat;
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
pub const HEADER: usize = 256;

pub fn is_elf(start: &[u8]) -> bool {
    start.starts_with(ELF_MAGIC)
}

/// Whether it is text, which `execvp` hands to `sh` when the kernel will not run it.
pub fn is_text(start: &[u8]) -> bool {
    !is_elf(start) && !bytes::leading(start, |b| b != b'\n').contains(&0)
}

/// The interpreter, and the rest of its line with any CR.
pub fn shebang(start: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = bytes::leading(start.strip_prefix(b"#!")?, |b| b != b'\n').trim_ascii_start();
    let interpreter = bytes::words(line).next()?;
    Some((interpreter, line.get(interpreter.len()..)?))
}

pub fn hint_for_name(name: &[u8]) -> &'static str {
    match name {
        [b'[', ..] => "; an ENTRYPOINT or CMD in brackets has to be JSON, with double quotes",
        [.., b'\r'] => "; the name ends in a carriage return, from a file with CRLF endings",
        _ if bytes::leading(name, |b| b != b' ').contains(&b'=') => "; a variable is set with env or ENV",
        _ if name.contains(&b' ') => "; give the program and its arguments as separate words",
        _ if name.contains(&b'$') => "; --expand-env expands ${VAR}",
        _ => "",
    }
}

pub fn cause(path: &CStr, error: Errno) -> String {
    let mode = stat(path).map(|status| status.st_mode);
    let read = |offset, length| crate::inspect::read_at(path, offset, length).unwrap_or_default();
    match mode {
        Ok(mode) if mode & libc::S_IFMT == libc::S_IFDIR => "it is a directory".into(),
        Ok(mode) if mode & 0o111 == 0 => "it is not executable; chmod +x it".into(),
        _ => cause_in_contents(&read, error).unwrap_or_else(|| crate::log::cause(error)),
    }
}

pub fn cause_in_contents(read: ReadAt, error: Errno) -> Option<String> {
    let start = read(0, HEADER);
    let own = std::env::consts::ARCH;
    match (shebang(&start), machine(&start), error) {
        (Some((_, [.., b'\r'])), _, Errno::ENOENT) => {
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
        (_, _, Errno::ENOENT) if is_text(&start) => {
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

/// From a file for this machine, whose words are as wide as ours.
fn loader(start: &[u8], read: ReadAt) -> Option<Vec<u8>> {
    const WORD: usize = size_of::<usize>();
    let word = |bytes: &[u8], offset| array(bytes, offset).map(|word| usize::from_ne_bytes(word) as u64);
    let half = |offset| array(start, offset).map(u16::from_ne_bytes).map(usize::from);
    // e_phentsize, e_phnum, e_phoff, and then p_offset.
    let (size, count) =
        (half(30 + 3 * WORD).filter(|size| (32..=256).contains(size))?, half(32 + 3 * WORD)?.min(256));
    let table = read(word(start, 24 + WORD)?, size * count);
    let entry =
        table.chunks(size).find(|entry| array(entry, 0).map(u32::from_ne_bytes) == Some(PT_INTERP))?;
    Some(bytes::leading(&read(word(entry, WORD)?, HEADER), |b| b != 0).into())
}

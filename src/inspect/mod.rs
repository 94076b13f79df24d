//! What the kernel says of processes, sockets and the OOM killer. It decides nothing, and a fact
//! that it cannot read is `None`.

pub mod descriptors;
pub mod diag;
pub mod oom;
pub mod process;
pub mod sockets;

use crate::base::bytes;
use nix::NixPath;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use std::os::fd::OwnedFd;

fn open_to_read(path: &(impl NixPath + ?Sized)) -> nix::Result<OwnedFd> {
    open(path, OFlag::O_RDONLY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK | OFlag::O_NOCTTY, Mode::empty())
}

/// A whole file. `std::fs::read` would ask for a size that /proc does not give.
pub fn read(path: &str) -> Option<Vec<u8>> {
    read_start(path, usize::MAX)
}

/// A file, up to the first block that reaches `limit` bytes.
fn read_start(path: &str, limit: usize) -> Option<Vec<u8>> {
    let (file, mut all, mut buffer) = (open_to_read(path).ok()?, Vec::new(), [0; 2048]);
    while all.len() < limit {
        match nix::unistd::read(&file, &mut buffer).ok()? {
            0 => break,
            length => all.extend_from_slice(buffer.get(..length)?),
        }
    }
    Some(all)
}

/// Part of a file.
pub fn read_at(path: &std::ffi::CStr, offset: u64, length: usize) -> nix::Result<Vec<u8>> {
    let mut buffer = vec![0; length];
    let length = nix::sys::uio::pread(open_to_read(path)?, &mut buffer, offset as _)?;
    buffer.truncate(length);
    Ok(buffer)
}

/// The first `limit` entries of a directory that are numbers. In /proc they ascend.
fn numbers_in(directory: &str, limit: usize) -> Option<Vec<i32>> {
    let mut numbers = Vec::new();
    for entry in std::fs::read_dir(directory).ok()? {
        numbers.extend(bytes::number::<i32>(entry.ok()?.file_name().as_encoded_bytes(), 10));
        if numbers.len() == limit {
            break;
        }
    }
    Some(numbers)
}

//! ELF and shebang headers.
#![no_main]

use drainit::spawn::diagnose::cause_in_contents;
use nix::errno::Errno;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let read = |offset: u64, length: usize| file.iter().skip(offset as usize).take(length).copied().collect();
    for error in [Errno::ENOENT, Errno::ENOEXEC] {
        cause_in_contents(&read, error);
    }
});

//! `least`, but its app starts with every signal's default action, as drainit's does.

#![no_std]
#![no_main]

mod bare;

use syscalls::{Sysno, raw_syscall};

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    static DEFAULT: [u64; 4] = [0; 4];
    for signal in 1..=64 {
        // SAFETY: `DEFAULT` is as large as the kernel's `struct sigaction`, and names no handler.
        unsafe { raw_syscall!(Sysno::rt_sigaction, signal, DEFAULT.as_ptr(), 0, size_of::<u64>()) };
    }
    bare::run_stamp()
}

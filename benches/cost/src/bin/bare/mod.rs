//! An init of raw system calls.

use syscalls::{Sysno, raw_syscall};

#[inline(always)]
pub fn run_stamp() -> ! {
    const APP: &core::ffi::CStr = c"./stamp";
    let (args, env) = ([APP.as_ptr(), core::ptr::null()], [0usize]);
    // SAFETY: both lists end in null. The child shares our stack, but writes nothing that we read.
    unsafe {
        if raw_syscall!(Sysno::clone, libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD, 0) == 0 {
            raw_syscall!(Sysno::execve, APP.as_ptr(), args.as_ptr(), env.as_ptr());
        } else {
            raw_syscall!(Sysno::wait4, -1isize, 0, 0, 0);
        }
    }
    exit()
}

fn exit() -> ! {
    loop {
        // SAFETY: the call takes no pointer.
        unsafe { raw_syscall!(Sysno::exit_group, 0) };
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit()
}

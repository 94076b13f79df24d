//! The least that any init does: it starts `./stamp` and waits. There is no libc start-up, and no
//! argument is read.

#![no_std]
#![no_main]

mod bare;

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    bare::run_stamp()
}

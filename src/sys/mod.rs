//! All `unsafe` code: what nix lacks, or has only for signals below 32.
//!
//! drainit has one thread, and the code here relies on it.

pub mod fd;
pub mod process;
pub mod signals;

use crate::base::secret::Secret;
use std::ffi::{CStr, c_char};

/// # Safety
/// `list` is a null-terminated array of C strings that all stay unchanged for good.
pub unsafe fn words(list: *const *const c_char) -> Vec<Secret> {
    // SAFETY: the caller's promise; the count stops at the terminator.
    unsafe {
        let count = (0..).take_while(|&place| !(*list.add(place)).is_null()).count();
        (0..count).map(|place| Secret::from_static(CStr::from_ptr(*list.add(place)))).collect()
    }
}

/// Defines the C `main` of a binary that runs `$run(args, env)`.
#[macro_export]
macro_rules! entry {
    ($run:path) => {
        #[unsafe(no_mangle)]
        extern "C" fn main(
            _count: ::core::ffi::c_int,
            args: *const *const ::core::ffi::c_char,
            env: *const *const ::core::ffi::c_char,
        ) -> ::core::ffi::c_int {
            // SAFETY: the C runtime passes two null-terminated arrays, which nothing changes.
            let (args, env) = unsafe { ($crate::sys::words(args), $crate::sys::words(env)) };
            $run(args, env).into()
        }
    };
}

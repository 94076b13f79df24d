//! The files of /proc, and the account files.
#![no_main]

use drainit::base::secret::split_at_nul;
use drainit::inspect::process;
use drainit::inspect::sockets::{self, States};
use drainit::rule::known;
use drainit::spawn::user::User;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    process::parse_stat(data);
    // Whatever the name, the fields after it are read rightly.
    let line = [b"9 (", data, b") S 4 5 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 777 0"].concat();
    let stat = process::parse_stat(&line).unwrap();
    assert_eq!((stat.parent.as_raw(), stat.born.as_millis()), (4, 7770));
    process::parse_masks(data);
    let command = split_at_nul(data);
    let _ = (known::classify(&command), known::names(&command, &stat.name), known::inline_script(&command));
    sockets::parse_tcp_row(data, States::CONNECTED);
    let (user, files) = data.split_at(data.len().min(4));
    assert!(!User::resolve(user, files, files).is_ok_and(|user| user.uid.as_raw() == u32::MAX));
});

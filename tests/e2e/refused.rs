//! Old kernels, seccomp profiles and gVisor: with any one call refused, the core still works.

use crate::support::Sandbox;
use libc::*;

/// All that drainit calls beyond what no Linux program can do without. The app and `sh` inherit
/// the filter, so theirs are left out too.
const CALLS: &[(&str, c_long)] = &[
    ("pidfd_open", SYS_pidfd_open),
    ("ioctl", SYS_ioctl),
    ("close_range", SYS_close_range),
    ("pwritev2", SYS_pwritev2),
    ("signalfd4", SYS_signalfd4),
    ("socket", SYS_socket),
    ("inotify_init1", SYS_inotify_init1),
    ("inotify_add_watch", SYS_inotify_add_watch),
    ("getdents64", SYS_getdents64),
    ("waitid", SYS_waitid),
    ("eventfd2", SYS_eventfd2),
    ("getpgid", SYS_getpgid),
    ("chdir", SYS_chdir),
    ("pread64", SYS_pread64),
];

#[test]
fn it_still_forwards_reaps_kills_on_time_and_exits_rightly() {
    let sandbox = Sandbox::new();
    for &(name, call) in CALLS {
        println!("refusing {name}");
        let start = |line: &str| {
            sandbox.launch(&format!("drainit --stop-file off {line}")).refusing(&[call], ENOSYS).ready()
        };
        let mut run = start("app orphans=3 exit=7");
        run.expect("made its orphans");
        crate::support::eventually("the orphans are reaped", || run.children().len() == 1);
        run.sync();
        run.stop().exited(7).said(&["got SIGTERM"]);
        start("--grace 50ms app hold -- app name=worker").stop().exited(137);
        // The dynamic loader needs this one, and so `sh` does.
        if call != SYS_pread64 {
            start("sh -c 'app exit=7; echo next command'")
                .stop()
                .exited(7)
                .said(&["got SIGTERM"])
                .never("next command");
        }
        let run = start("app exit=7");
        sandbox.touch("off");
        run.finish().exited(7);
        std::fs::remove_file(sandbox.dir.join("off")).unwrap();
    }
}

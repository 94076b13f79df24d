//! Descriptors, limits, and bare or odd file systems.

use crate::support::{Sandbox, eventually, mount_empty};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::mount::{MsFlags, mount};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::statvfs::{FsFlags, statvfs};
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;

fn place_at(from: RawFd, to: RawFd) -> impl Fn() {
    // SAFETY: in the child, which owns neither.
    move || unsafe {
        assert_eq!(libc::dup2(from, to), to);
        // `dup2` leaves the flag as it is when the two are the same.
        libc::fcntl(to, libc::F_SETFD, 0);
    }
}

#[test]
fn closed_stdio_stays_closed_for_the_app_and_holds_none_of_ours() {
    let sandbox = Sandbox::new();
    sandbox.program(
        "check",
        "#!/bin/sh\n[ ! -e /proc/$$/fd/$1 ] && ! readlink /proc/$PPID/fd/$1 | grep -q : && exit 7\n",
    );
    for fd in 0..3 {
        let line = format!(
            "drainit -v --health 127.0.0.1:{} --stop-file off ./check {fd}",
            crate::support::http::free_port()
        );
        // SAFETY: in the child, which does not use it again.
        sandbox.launch(&line).before(move || _ = unsafe { libc::close(fd) }).spawn().finish().exited(7);
    }
}

#[test]
fn the_app_gets_none_of_our_descriptors() {
    let line = format!(
        "drainit --health 127.0.0.1:{} --stop-file off ls /proc/self/fd",
        crate::support::http::free_port()
    );
    let with_no_init = std::process::Command::new("ls").arg("/proc/self/fd").output().unwrap().stdout;
    assert_eq!(Sandbox::new().run(&line).lines.len(), with_no_init.split_inclusive(|&b| b == b'\n').count());
}

#[test]
fn a_full_stderr_blocks_nothing_and_stays_blocking() {
    let sandbox = Sandbox::new();
    for refused in [vec![], vec![libc::SYS_pwritev2]] {
        let (_reader, mut writer) = io::pipe().unwrap();
        let size = fcntl(&writer, FcntlArg::F_GETPIPE_SZ).unwrap();
        writer.write_all(&vec![b'x'; size as usize]).unwrap();
        let launch = sandbox.launch("drainit -vv app exit=7").refusing(&refused, libc::ENOSYS);
        launch.before(place_at(writer.as_raw_fd(), 2)).ready().stop().exited(7);
        assert_eq!(fcntl(&writer, FcntlArg::F_GETFL).unwrap() & OFlag::O_NONBLOCK.bits(), 0);
    }
}

#[test]
fn a_terminal_that_nobody_reads_blocks_nothing() {
    let sandbox = Sandbox::new();
    let (_unread, terminal) = crate::support::open_terminal();
    let launch = sandbox.launch("drainit -w app orphans=1500 exit=7");
    let mut run = launch.before(place_at(terminal.as_raw_fd(), 2)).ready();
    run.expect("made its orphans");
    eventually("the orphans are reaped", || run.children().len() == 1);
    run.stop().exited(7);
}

#[test]
fn our_own_sigpipe_is_not_forwarded() {
    let broken = || {
        let (_, writer) = io::pipe().unwrap();
        place_at(writer.as_raw_fd(), 2)();
    };
    let sandbox = Sandbox::new();
    let mut run = sandbox.launch("drainit -vv app exit=7").before(broken).ready();
    run.sync();
    run.stop().exited(7).never("SIGPIPE");
}

#[test]
fn an_inherited_descriptor_is_the_apps_alone() {
    let sandbox = Sandbox::new();
    for refused in [vec![], vec![libc::SYS_close_range]] {
        let (mut reader, writer) = io::pipe().unwrap();
        let launch =
            sandbox.launch("drainit sh -c 'echo hello >&9; exec app 9>&-'").refusing(&refused, libc::ENOSYS);
        let run = launch.before(place_at(writer.as_raw_fd(), 9)).ready();
        drop(writer);
        eventually("drainit closes its copy", || {
            run.descriptors().iter().filter(|fd| fd.starts_with("pipe:")).count() == 2
        });
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        assert_eq!(text, "hello\n");
    }
}

#[test]
fn an_inherited_descriptor_is_kept_for_a_restart() {
    let sandbox = Sandbox::new();
    let launch = sandbox.launch("drainit --restart on-failure:2 sh -c 'echo through >&9; exit 3'");
    assert_eq!(launch.before(place_at(1, 9)).spawn().finish().exited(3).count("through"), 3);
}

#[test]
fn listen_pid_names_the_app_if_it_named_the_init() {
    let sandbox = Sandbox::new();
    sandbox.run(r#"drainit sh -c 'LISTEN_PID=$$ exec drainit sh -c "[ \$LISTEN_PID = \$\$ ]"'"#).exited(0);
    sandbox
        .launch("drainit printenv LISTEN_PID")
        .env("LISTEN_PID", "4000000")
        .spawn()
        .finish()
        .said(&["4000000"]);
}

#[test]
fn it_works_on_a_read_only_root_with_no_proc_or_dev() {
    needs!(namespaces);
    let bare = || {
        ["/proc", "/dev", "/sys"].into_iter().for_each(mount_empty);
        // In a user namespace the flags that the mount has are locked, and have to be repeated.
        let locked = MsFlags::from_bits_truncate(
            statvfs("/").unwrap().flags().bits() & (libc::ST_NOSUID | libc::ST_NODEV | libc::ST_NOEXEC),
        );
        let flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | locked;
        mount(None::<&str>, "/", None::<&str>, flags, None::<&str>).unwrap();
        assert!(statvfs("/").unwrap().flags().contains(FsFlags::ST_RDONLY));
    };
    let sandbox = Sandbox::new();
    for line in ["drainit app exit=7", "drainit sh -c 'app exit=7; echo next'"] {
        sandbox
            .launch(line)
            .before(bare)
            .ready()
            .stop()
            .exited(7)
            .said(&["got SIGTERM"])
            .never("next")
            .silent();
    }
    sandbox.launch("drainit --grace 100ms app hold").before(bare).ready().stop().exited(137);
    let mut run = sandbox.launch("drainit app on=HUP exit=7 -- app name=helper").before(bare).ready();
    run.expect("helper ready");
    run.signal("HUP");
    run.finish().exited(7).said(&["helper got SIGTERM", "helper done"]);
}

#[test]
fn another_namespaces_proc_is_not_trusted() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let launch = sandbox
        .launch("drainit sh -c 'app exit=7; echo next'")
        .before(|| nix::mount::umount("/proc").unwrap());
    launch.ready().stop().exited(7).said(&["got SIGTERM"]);
}

#[test]
fn a_stop_needs_no_fork() {
    needs!(root);
    let sandbox = Sandbox::new();
    // RLIMIT_NPROC counts by user, so it takes one that has no other processes.
    let as_lone_user = || {
        setrlimit(Resource::RLIMIT_NPROC, 2, 2).unwrap();
        nix::unistd::setuid(54321.into()).unwrap();
    };
    sandbox.program("init", std::fs::read(sandbox.dir.join("drainit")).unwrap());
    let launch = sandbox.launch("init --pre-stop true sh -c 'echo app ready; exec sleep 100'");
    launch
        .before(as_lone_user)
        .ready()
        .stop()
        .exited(143)
        .said(&["pre-stop hook true failed: it cannot start"]);
}

#[test]
fn it_leaves_its_working_directory_and_relative_paths_still_work() {
    let sandbox = Sandbox::new();
    sandbox.program("hook", "#!/bin/sh\necho hook ran\n");
    let run = sandbox.start("drainit --stop-file off --pre-stop ./hook app");
    eventually("drainit moves to /", || {
        std::fs::read_link(format!("/proc/{}/cwd", run.pid())).unwrap().as_os_str() == "/"
    });
    sandbox.touch("off");
    run.finish().exited(0).said(&["hook ran", "got SIGTERM"]);
}

#[test]
fn hooks_run_when_their_directory_has_gone_but_not_in_the_root() {
    let sandbox = Sandbox::new();
    for line in
        ["drainit sh -c 'cd release && exec drainit HOOKS app'", "drainit --workdir release HOOKS app"]
    {
        std::fs::create_dir(sandbox.dir.join("release")).unwrap();
        let server = crate::support::http::Server::new();
        let hooks = format!("--pre-stop http://127.0.0.1:{}/leave --post-stop /bin/pwd", server.port());
        let run = sandbox.start(&line.replace("HOOKS", &hooks));
        std::fs::remove_dir(sandbox.dir.join("release")).unwrap();
        run.signal("TERM");
        assert!(server.answer(200).starts_with("GET /leave "));
        run.finish().exited(0).said(&["/proc/"]).silent();
    }
}

#[test]
fn arguments_and_environment_arrive_byte_for_byte() {
    let sandbox = Sandbox::new();
    let odd = OsStr::from_bytes(b" \xff\xfe\r");
    let launch = sandbox
        .launch(r#"drainit --grace 5 sh -c 'printf %s "$0|$1|$ODD" | od -An -tx1'"#)
        .args([odd, OsStr::new("")]);
    launch.env("ODD", odd).spawn().finish().said(&["20 ff fe 0d 7c 7c 20 ff fe 0d"]);
    for options in ["", "-s", "--grace 5 --"] {
        let launch = sandbox
            .launch(&format!("drainit {options} sh -c 'echo $# ${{200000}}' sh"))
            .args(["x"].repeat(199_999))
            .args(["-g"]);
        // The kernel allows arguments a quarter of the stack's limit.
        let room = || _ = setrlimit(Resource::RLIMIT_STACK, 16 << 20, 16 << 20);
        launch.before(room).spawn().finish().said(&["200000 -g"]);
    }
}

#[test]
fn parsing_ends_at_the_command() {
    let sandbox = Sandbox::new();
    for options in ["", "-s", "--grace 5", "--grace=5 --", "-s -- "] {
        assert_eq!(
            sandbox.run(&format!("drainit {options} echo -g --help -- -v")).lines,
            ["-g --help -- -v"]
        );
    }
}

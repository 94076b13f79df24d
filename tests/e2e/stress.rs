//! Load, in a PID namespace. Run with `--ignored --test-threads=1`.

use crate::support::http::{free_port, get};
use crate::support::{Run, Sandbox, eventually, has_namespaces};
use drainit::base::signal::Signal;
use drainit::sys::signals;
use std::fs;
use std::time::{Duration, Instant};

fn sandbox() -> Sandbox {
    assert!(has_namespaces(), "the stress tests run only in a PID namespace");
    Sandbox::new()
}

/// Private memory in kB, and open descriptors.
fn footprint(run: &mut Run) -> (u64, usize) {
    run.sync();
    eventually("drainit sleeps", || run.proc("stat").contains(") S "));
    (run.figure("smaps_rollup", "Anonymous:"), run.descriptors().len())
}

#[track_caller]
fn assert_flat(before: (u64, usize), after: (u64, usize)) {
    println!("{before:?} -> {after:?}");
    assert!(after.0 <= before.0 + 16 && after.1 == before.1, "{before:?} -> {after:?}");
}

#[test]
#[ignore = "stress"]
fn a_hundred_thousand_orphans() {
    let sandbox = sandbox();
    let mut run = sandbox.start("drainit app orphans=100000");
    let before = footprint(&mut run);
    eventually("the storm is over", || run.has_said("made its orphans") && run.children().len() == 1);
    assert_flat(before, footprint(&mut run));
    run.stop().exited(0).silent();
}

#[test]
#[ignore = "stress"]
fn sigkill_comes_and_never_early_in_a_flood_of_signals_and_orphans() {
    let sandbox = sandbox();
    for command in ["app hold orphans=1000000 >/dev/null", "exec app hold orphans=1000000 >/dev/null"] {
        let run = sandbox.start(&format!("drainit --grace 2s sh -c 'echo app ready; {command}; true'"));
        std::thread::sleep(Duration::from_millis(300));
        let pid = run.pid();
        let began = Instant::now();
        run.signal("TERM");
        // Until just after the deadline, while the pid is still ours.
        while began.elapsed() < Duration::from_millis(2100) {
            ["HUP", "USR2", "TERM", "RTMAX"]
                .into_iter()
                .for_each(|name| _ = signals::send(pid, Signal::parse(name).unwrap(), None));
        }
        let ended = run.finish();
        let line = ended.exited(137).lines.iter().find(|line| line.contains("sent SIGKILL")).unwrap();
        // The line is written after the kill.
        let at: f64 = line.split(['+', 's']).nth(1).unwrap().parse().unwrap();
        // How late it is depends on the machine, and is for the benchmark to say.
        assert!(at >= 2.0, "{line}");
    }
}

#[test]
#[ignore = "stress"]
fn two_thousand_stops_during_start_up() {
    let sandbox = sandbox();
    // Like npm, flock dies of a TERM that comes before its child.
    std::os::unix::fs::symlink("/usr/bin/flock", sandbox.dir.join("npm")).unwrap();
    let commands =
        ["app once", "-g app once", "sh -c 'app once; echo next'", "./npm start sh -c 'app once; echo next'"];
    let mut handled = 0;
    for round in 0..2000 {
        // A timer outlives the `exec`, and is far more exact than a signal from here. The kernel
        // drops a signal for any PID 1 that has not blocked it yet, so that is done first.
        let set_timer = move || {
            nix::sys::signal::SigSet::all().thread_block().unwrap();
            let after = |tv_usec| libc::timeval { tv_sec: 0, tv_usec };
            let timer = libc::itimerval { it_interval: after(0), it_value: after(1 + round * 7919 % 4000) };
            // SAFETY: `timer` is valid for the call.
            assert_eq!(unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) }, 0);
        };
        let line =
            format!("drainit --stop-on ALRM -r ALRM:TERM {}", commands[round as usize % commands.len()]);
        let ended = sandbox.launch(&line).before(set_timer).spawn().finish();
        assert!(ended.count("app got") <= 1 && [0, 142, 143].contains(&ended.code), "{ended:#?}");
        handled += ended.never("next").count("app got");
        assert_eq!(ended.count("drainit:"), ended.count("cut short"), "{ended:#?}");
    }
    println!("{handled} of 2000 came after the app's handler");
    assert!((1..2000).contains(&handled));
}

#[test]
#[ignore = "stress"]
fn a_thousand_restarts() {
    let sandbox = sandbox();
    sandbox.program("no-shebang", "app; true\n");
    let mut run = sandbox.start("drainit --stop-file off --restart always --post-stop true no-shebang");
    let mut restart = |times| {
        for _ in 0..times {
            sandbox.touch("off");
            run.expect("is not started while");
            fs::remove_file(sandbox.dir.join("off")).unwrap();
            run.expect("app ready");
        }
        footprint(&mut run)
    };
    assert_flat(restart(20), restart(1000));
}

#[test]
#[ignore = "stress"]
fn a_hundred_thousand_health_requests() {
    let sandbox = sandbox();
    let port = free_port();
    let mut run = sandbox.start(&format!("drainit --health 127.0.0.1:{port} app listen"));
    let mut ask = |times| {
        (0..times).for_each(|_| assert_eq!(get(port, "/ready"), 200));
        footprint(&mut run)
    };
    assert_flat(ask(100), ask(100_000));
}

#[test]
#[ignore = "stress"]
fn the_descriptor_and_memory_limits_are_reached_before_the_stop() {
    let sandbox = sandbox();
    // With no descriptor there is no /proc: an app that will not stop has until the last call, and the code is its shell's.
    for (resource, stuck) in [(libc::RLIMIT_NOFILE, 143), (libc::RLIMIT_AS, 137)] {
        for (app, code) in [("app exit=7", 7), ("app hold", stuck)] {
            let options = format!(
                "--grace 2s --hook-timeout 500ms --pre-stop true --health 127.0.0.1:{} --drain 100ms --drain-quiet 50ms",
                free_port()
            );
            let mut run = sandbox.start(&format!("drainit {options} sh -c '{app} listen; echo next'"));
            run.sync();
            // No descriptor at all, or a megabyte more than it has.
            let most =
                if resource == libc::RLIMIT_AS { (run.figure("status", "VmSize:") + 1024) * 1024 } else { 0 };
            let limit = libc::rlimit { rlim_cur: most as _, rlim_max: most as _ };
            let pid = run.pid().as_raw();
            // SAFETY: `limit` is valid for the call.
            assert_eq!(unsafe { libc::prlimit(pid, resource, &limit, std::ptr::null_mut()) }, 0);
            run.stop().exited(code).said(&["got SIGTERM"]).never("next");
        }
    }
}

//! The grace period, repeated signals, escalation, and saying how it ended.

use crate::support::http::Connection;
use crate::support::{Sandbox, eventually, mount_empty};
use drainit::base::signal::Signal;
use drainit::sys::signals;
use std::fs;
use std::time::{Duration, Instant};

#[test]
fn a_clean_stop_is_silent_and_the_grace_is_no_sleep() {
    Sandbox::new().start("drainit --grace 1h -- app exit=7").stop().exited(7).said(&["got SIGTERM"]).silent();
}

#[test]
fn an_app_that_will_not_stop_is_killed_at_the_grace_with_all_its_processes() {
    let sandbox = Sandbox::new();
    // The second is not PID 1, and has to find each process.
    for init in ["drainit", "drainit -c --wait-all drainit"] {
        let mut run =
            sandbox.start(&format!("{init} --grace 300ms -e 137 app hold -- app name=helper setsid"));
        run.expect("helper ready");
        let began = Instant::now();
        let ended = run.stop();
        assert!(began.elapsed() >= Duration::from_millis(300));
        ended
            .exited(137)
            .said(&["--grace is over while waiting for the app to stop: sent SIGKILL to app (pid"])
            .never("helper got");
    }
}

#[test]
fn with_no_grace_it_says_what_it_waits_for_and_leaves_the_kill_to_the_platform() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit app hold exit=7");
    run.signal("TERM");
    run.expect("still waiting for the app to stop, with app (pid 2)");
    sandbox.release();
    run.finish().exited(7);
}

#[test]
fn a_repeated_term_is_not_delivered_but_a_repeated_int_is() {
    let sandbox = Sandbox::new();
    for (target, terms) in [("app", 1), ("child", 2), ("group", 2)] {
        let mut run = sandbox.start(&format!("drainit --target {target} app hold"));
        run.signal("TERM");
        run.expect("got SIGTERM");
        run.signal("TERM");
        // A pending INT would overtake it.
        (1..terms).for_each(|_| _ = run.expect("got SIGTERM"));
        run.sync();
        run.signal("INT");
        run.expect("got SIGINT");
        signals::send(run.children()[0], Signal::KILL, None).unwrap();
        assert_eq!(run.finish().count("got SIGTERM"), terms);
    }
}

#[test]
fn stop_on_chooses_what_begins_a_stop() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --stop-on usr2 --pre-stop 'echo hook ran' app on=USR2");
    run.signal("TERM");
    run.expect("got SIGTERM");
    run.signal("USR2");
    run.finish().exited(0).said(&["got SIGTERM", "hook ran", "got SIGUSR2"]).silent();
}

#[test]
fn a_stop_signal_that_is_not_in_stop_on_gets_a_hint() {
    let sandbox = Sandbox::new();
    let run = sandbox.start("drainit --drain 1h app on=USR2");
    run.signal("USR2");
    run.finish().exited(0).said(&["exited after SIGUSR2, so the hooks and the drain were skipped"]);
}

#[test]
fn escalation_reaches_the_app_in_order_behind_a_shell() {
    let sandbox = Sandbox::new();
    let run =
        sandbox.start("drainit --escalate 200ms:USR2 --escalate 50ms:USR1 sh -c 'app on=USR2 exit=7; true'");
    run.stop().exited(7).said(&["got SIGTERM"]).said(&["got SIGUSR1", "got SIGUSR2"]).silent();
}

#[test]
fn verbose_gives_timed_lines() {
    let ended = Sandbox::new().start("drainit -v --pre-stop true --drain 50ms --post-stop true app").stop();
    assert!(ended.count("drainit: +") >= 6, "{ended:#?}");
}

#[test]
fn term_after_an_int_that_the_app_survived_is_delivered() {
    let sandbox = Sandbox::new();
    for command in ["app on=TERM exit=7", "sh -c 'app on=TERM exit=7; true'"] {
        let mut run = sandbox.start(&format!("drainit {command}"));
        run.signal("INT");
        run.expect("got SIGINT");
        run.stop().exited(7).said(&["got SIGINT", "got SIGTERM"]);
    }
}

#[test]
fn a_dropped_stop_signal_changes_nothing() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.start("drainit -r TERM:0 --pre-stop 'echo hook ran' sh -c 'app on=HUP; echo next command'");
    run.signal("TERM");
    run.sync();
    run.signal("HUP");
    run.finish().exited(0).said(&["next command"]).never("hook ran").never("SIGTERM");
}

#[test]
fn escalation_reaches_each_app_counted_from_its_own_telling() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.start("drainit --escalate 100ms:USR2 sh -c 'app name=second on=USR2 & app on=USR2; true'");
    run.expect("second ready");
    run.stop().said(&["app got SIGUSR2", "second got SIGTERM", "second got SIGUSR2"]);
}

#[test]
fn requests_on_old_connections_are_named_with_their_cure() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    for (grace, line) in [("", "still waiting"), ("--grace 3s", "--grace is over")] {
        let mut run = sandbox.start(&format!("drainit --drain 0 {grace} sh -c 'app listen hold; true'"));
        let (mut used, mut idle) = (Connection::to(run.port), Connection::to(run.port));
        assert_eq!([used.ask("/").status(), idle.ask("/").status()], [200; 2]);
        run.signal("TERM");
        run.expect("got SIGTERM");
        eventually(line, || {
            let _ = std::io::Write::write_all(used.0.get_mut(), b"GET /close HTTP/1.1\r\n\r\n");
            used.message();
            run.has_said(line)
        });
        assert!(
            run.expect(line).contains(
                "on 1 kept-alive connection(s): once told, it has to answer with Connection: close"
            )
        );
    }
}

#[test]
fn an_unclean_end_goes_to_the_termination_log_within_its_limit() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let log = sandbox.dir.join("log");
    for (before, wanted) in [(3, "by a SIGKILL that was not drainit's\n"), (4090, "xdraini")] {
        fs::write(&log, "x".repeat(before)).unwrap();
        let target = log.clone();
        let provide = move || {
            mount_empty("/dev");
            std::os::unix::fs::symlink(&target, "/dev/termination-log").unwrap();
        };
        let run = sandbox.launch("drainit app").before(provide).ready();
        signals::send(run.children()[0], Signal::KILL, None).unwrap();
        run.finish().exited(137).said(&["the app was killed while it was running"]);
        assert!(fs::read_to_string(&log).unwrap().ends_with(wanted));
    }
}

#[test]
fn the_oom_killer_is_named_when_the_cgroup_shows_it() {
    needs!(namespaces);
    let provide = || {
        mount_empty("/sys/fs/cgroup");
        fs::write("/sys/fs/cgroup/memory.events", "oom 2\noom_kill 2\n").unwrap();
    };
    let sandbox = Sandbox::new();
    for (count, is_old, wanted) in
        [(2, false, "was not drainit's"), (3, false, "the OOM killer"), (3, true, "was not drainit's")]
    {
        let mut run = sandbox.launch("drainit app hold").before(provide).ready();
        run.sync();
        fs::write(
            format!("/proc/{}/root/sys/fs/cgroup/memory.events", run.pid()),
            format!("oom_kill {count}\n"),
        )
        .unwrap();
        if is_old {
            run.signal("TERM");
            run.expect("got SIGTERM");
        }
        signals::send(run.children()[0], Signal::KILL, None).unwrap();
        run.finish().exited(137).said(&[wanted]);
    }
}

#[test]
fn escalation_reaches_a_pipes_reader_and_an_app_that_is_only_about_to_be_told() {
    let sandbox = Sandbox::new();
    sandbox.start("drainit --escalate 2s:USR2 sh -c 'sleep 100 | app on=USR2 exit=7; true'").stop().exited(7);
    sandbox.start("drainit --escalate 0s:USR2 sh -c 'app on=USR2; true'").stop().said(&["got SIGUSR2"]);
}

#[test]
fn processes_that_die_together_stall_no_stop() {
    let sandbox = Sandbox::new();
    for _ in 0..30 {
        sandbox.start("drainit -g --grace 1h sh -c 'sleep 100 | app bare; true'").stop().exited(143);
    }
}

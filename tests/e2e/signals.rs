//! Forwarding, reaping and exit codes.

use crate::support::{Run, Sandbox, eventually};
use drainit::base::signal::Signal;
use drainit::sys::signals;
use nix::sys::signal::{SIGTERM, SIGWINCH, SigSet};
use std::fs;
use std::time::Duration;

#[test]
fn the_exit_code_is_the_apps() {
    let sandbox = Sandbox::new();
    sandbox.run("drainit app quit exit=7").exited(7).silent();
    sandbox.run("drainit sh -c 'kill -USR1 $$'").exited(138).silent();
    sandbox.run("drainit sh -c 'kill -37 $$'").exited(165).silent();
    sandbox.run("drainit -e 3,7 -e 9 app quit exit=7").exited(0);
    sandbox.start("drainit -e 143 app bare").stop().exited(0);
}

#[test]
fn every_signal_that_can_be_forwarded_is() {
    let sandbox = Sandbox::new();
    for target in ["app", "child", "group"] {
        let mut run = sandbox.start(&format!("drainit --target {target} --stop-on RTMAX app raw"));
        for signal in
            Signal::all().filter(|signal| ![Signal::KILL, Signal::STOP, Signal::CHLD].contains(signal))
        {
            signals::send(run.pid(), signal, None).unwrap();
            run.expect(&format!("got {signal} "));
        }
    }
}

#[test]
fn queued_signals_keep_their_count_and_value() {
    let sandbox = Sandbox::new();
    for line in ["drainit app raw", "drainit sh -c 'app raw; true'", "drainit -g app raw"] {
        let mut run = sandbox.start(line);
        for value in 1..=100 {
            let value = libc::sigval { sival_ptr: value as *mut _ };
            // SAFETY: the value is never read through.
            assert_eq!(unsafe { libc::sigqueue(run.pid().as_raw(), 40, value) }, 0);
        }
        for value in 1..=100 {
            assert_eq!(run.expect("got SIGRTMIN+6"), format!("Some(Payload({value}))."));
        }
    }
}

/// For `Launch::before`.
fn pending(signal: nix::sys::signal::Signal) -> impl Fn() {
    move || {
        SigSet::all().thread_block().unwrap();
        nix::sys::signal::kill(nix::unistd::getpid(), signal).unwrap();
    }
}

#[test]
fn a_term_that_is_waiting_at_the_start_reaches_the_app() {
    let sandbox = Sandbox::new();
    for target in ["app", "child", "group"] {
        let line = format!("drainit --target {target} sleep 100");
        sandbox.launch(&line).before(pending(SIGTERM)).spawn().finish().exited(143);
    }
}

#[test]
fn a_waiting_stop_signal_that_is_harmless_by_default_is_not_lost() {
    let line = "drainit --stop-on WINCH --rewrite WINCH:TERM sleep 100";
    Sandbox::new().launch(line).before(pending(SIGWINCH)).spawn().finish().exited(143);
}

#[test]
fn the_app_starts_with_no_signal_blocked_or_ignored() {
    let spoil = || {
        SigSet::all().thread_block().unwrap();
        for number in 1..=64 {
            // SAFETY: no handler is installed. libc would refuse the signals that it keeps for itself.
            unsafe {
                libc::syscall(libc::SYS_rt_sigaction, number, &[libc::SIG_IGN, 0, 0, 0], 0usize, 8usize)
            };
        }
    };
    let ended = Sandbox::new().launch("drainit grep ^Sig /proc/self/status").before(spoil).spawn().finish();
    ended.exited(0).said(&["SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000"]);
}

#[test]
fn the_app_leads_its_own_process_group() {
    let sandbox = Sandbox::new();
    let run = sandbox.start("drainit app");
    assert_eq!(nix::unistd::getpgid(Some(run.children()[0])), Ok(run.children()[0]));
}

#[test]
fn a_stopped_app_is_continued_to_hear_its_term() {
    let sandbox = Sandbox::new();
    sandbox.drainit_as("tini");
    for line in ["drainit app exit=7", "drainit -g app exit=7", "tini app exit=7"] {
        let mut run = sandbox.start(line);
        let app = run.children()[0];
        run.sync();
        signals::send(app, Signal::STOP, None).unwrap();
        eventually("the app stops", || {
            fs::read_to_string(format!("/proc/{app}/stat")).unwrap().contains(") T ")
        });
        run.stop().exited(7);
    }
}

#[test]
fn a_signal_that_is_not_permitted_gets_one_warning() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.launch("drainit app exit=7").refusing(&[libc::SYS_kill], libc::EPERM).ready();
    run.signal("HUP");
    run.expect("CAP_KILL");
    run.signal("TERM");
    signals::send(run.children()[0], Signal::TERM, None).unwrap();
    run.finish().exited(7).said(&["CAP_KILL"]);
}

#[test]
fn rewrites_change_or_drop_a_signal() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit -r hup:usr2 -r USR1:0 --rewrite 15:3 app on=QUIT exit=7");
    run.signal("USR1");
    run.signal("HUP");
    run.expect("got SIGUSR2");
    run.stop().exited(7).said(&["got SIGQUIT"]).never("SIGUSR1").never("SIGHUP").never("SIGTERM");
}

#[test]
fn only_the_group_target_signals_the_apps_children() {
    let sandbox = Sandbox::new();
    for (flag, heard) in [("--target=app", 0), ("-c", 0), ("-g", 1)] {
        let mut run = sandbox.start(&format!("drainit {flag} app -- app name=worker"));
        run.expect("worker ready");
        run.signal("HUP");
        run.expect("app got SIGHUP");
        let worker = fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.children()[0])).unwrap();
        signals::send(nix::unistd::Pid::from_raw(worker.trim().parse().unwrap()), Signal::TERM, None)
            .unwrap();
        run.expect("worker done");
        assert_eq!(run.stop().count("worker got SIGHUP"), heard);
    }
}

/// A drainit that is stopped, with more zombies than one batch behind its one SIGCHLD.
fn with_zombies(sandbox: &Sandbox, options: &str, count: usize) -> Run {
    let script =
        format!("echo app ready; until [ -e release ]; do sleep 0.01; done; exec app orphans={count}");
    let mut run = sandbox.launch(&format!("drainit {options} sh -c")).args([script]).ready();
    run.signal("STOP");
    sandbox.release();
    run.expect("made its orphans");
    run
}

#[test]
fn orphans_are_reaped_and_logged_on_request() {
    let sandbox = Sandbox::new();
    let run = with_zombies(&sandbox, "-w", 600);
    run.signal("CONT");
    eventually("no zombie is left", || run.children().len() == 1);
    assert_eq!(run.stop().exited(0).count("reaped pid"), 600);
}

#[test]
fn a_subreaper_adopts_orphans() {
    let ended = Sandbox::new().run("drainit drainit -w --wait-all sh -c '(app quit exit=3 &) | cat'");
    ended.said(&["exited with code 3"]);
}

#[test]
fn the_app_and_its_orphans_may_exit_together() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit -c app orphans=50 exit=7 hold");
    run.expect("made its orphans");
    let app = run.children()[0];
    run.signal("TERM");
    run.expect("got SIGTERM");
    run.signal("STOP");
    sandbox.release();
    eventually("the app is a zombie", || {
        fs::read_to_string(format!("/proc/{app}/stat")).unwrap().contains(") Z ")
    });
    run.signal("CONT");
    run.finish().exited(7);
}

fn term_comes_before_zombies(count: usize) {
    let sandbox = Sandbox::new();
    let run = with_zombies(&sandbox, "-vvwc", count);
    run.signal("TERM");
    run.signal("CONT");
    let ended = run.finish();
    let first =
        ended.lines.iter().find(|line| line.contains("reaped pid") || line.contains("SIGTERM to pid"));
    assert!(first.is_some_and(|line| !line.contains("reaped pid")), "{first:?}");
    ended.exited(0).said(&["got SIGTERM"]);
}

#[test]
fn a_term_is_passed_on_before_waiting_zombies_are_reaped() {
    term_comes_before_zombies(600);
}

#[test]
#[ignore = "stress"]
fn a_term_is_passed_on_before_twenty_thousand_zombies_are_reaped() {
    term_comes_before_zombies(20_000);
}

#[test]
fn it_never_wakes_while_idle() {
    let sandbox = Sandbox::new();
    let options = "--grace 9 --drain 2 --drain-quiet 1 --pre-stop true --restart always --stop-file off";
    for options in
        [String::new(), format!("{options} --health 127.0.0.1:{}", crate::support::http::free_port())]
    {
        let mut run = sandbox.start(&format!("drainit {options} app"));
        run.sync();
        eventually("drainit sleeps", || run.proc("stat").contains(") S "));
        let before = run.figure("status", "voluntary_ctxt_switches:");
        std::thread::sleep(Duration::from_millis(1200));
        assert_eq!(run.figure("status", "voluntary_ctxt_switches:"), before);
    }
}

#[test]
fn the_parents_death_becomes_a_signal() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --wait-all app name=parent on=HUP -- drainit -p USR1 app");
    run.expect("parent ready");
    run.signal("HUP");
    run.expect("app got SIGUSR1");
    run.stop().exited(0);
}

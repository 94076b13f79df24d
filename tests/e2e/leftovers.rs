//! What the app leaves behind: helpers, daemons and `docker exec` sessions.

use crate::support::{Run, Sandbox};
use nix::sched::{CloneFlags, setns};
use std::process::{Child, Command, Stdio};

#[test]
fn what_the_app_leaves_is_stopped_and_its_code_is_kept() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.start("drainit app on=HUP exit=7 -- app name=master setsid exit=1 -- app name=worker");
    run.expect("master ready");
    run.expect("worker ready");
    run.signal("HUP");
    run.finish()
        .exited(7)
        .said(&["app done", "master got SIGTERM", "master done", "worker got SIGTERM"])
        .silent();
}

#[test]
fn a_leftover_that_ignores_term_does_not_hold_the_container() {
    let sandbox = Sandbox::new();
    for script in [
        "app name=deaf ignore=TERM & exec app exit=7",
        "app name=deaf ignore=TERM & app exit=7; true",
        "app exit=7 & app name=deaf ignore=TERM; true",
    ] {
        let mut run = sandbox.start(&format!("drainit --grace 1h sh -c '{script}'"));
        run.expect("deaf ready");
        run.stop().exited(7).said(&["which ignores SIGTERM"]);
    }
}

#[test]
fn each_of_many_workers_that_a_master_leaves_gets_one_signal() {
    let sandbox = Sandbox::new();
    let script = "for i in $(seq 40); do app name=worker once & done; exec app listen exit=7";
    let mut run = sandbox.launch("drainit sh -c").args([script]).ready();
    (0..40).for_each(|_| _ = run.expect("worker ready"));
    let ended = run.stop();
    assert_eq!([ended.exited(7).count("worker got SIGTERM"), ended.count("worker done")], [40, 40]);
}

#[test]
fn a_leftover_that_will_not_finish_is_killed_at_the_limit() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --grace 2s app on=HUP exit=7 -- app name=helper hold");
    run.expect("helper ready");
    run.signal("HUP");
    run.finish().exited(7).said(&["helper got SIGTERM", "while stopping what the app left: sent SIGKILL"]);
}

#[test]
fn a_daemon_gets_a_hint_or_is_waited_for() {
    let sandbox = Sandbox::new();
    sandbox.run("drainit sh -c 'sleep 100 &'").exited(0).said(&["--wait-all"]);
    let mut run = sandbox.start("drainit --wait-all sh -c 'app setsid exit=7 &'");
    run.await_only_child("app");
    run.sync();
    run.stop().exited(7).said(&["got SIGTERM"]).silent();
    sandbox.run("drainit --wait-all sh -c '(sleep 0.1; echo late) & exit 3'").exited(3).said(&["late"]);
}

#[test]
fn a_daemon_behind_a_placeholder_is_the_app() {
    let sandbox = Sandbox::new();
    let run = sandbox.start("drainit sh -c '(app listen setsid exit=7 &); exec tail -f /dev/null'");
    crate::support::eventually("the script is over", || {
        run.children().iter().any(|pid| {
            std::fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "tail\n")
        }) && run.children().len() == 2
    });
    run.stop().exited(7).said(&["app got SIGTERM"]);
}

/// As `docker exec` does: into the PID namespace, with a parent outside it.
pub fn enter(run: &Run, script: &'static str) -> Child {
    let namespace = std::fs::File::open(format!("/proc/{}/ns/pid", run.pid())).unwrap();
    let spawn = move || {
        setns(namespace, CloneFlags::CLONE_NEWPID).unwrap();
        let mut child = Command::new("sh")
            .args(["-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        child
    };
    std::thread::spawn(spawn).join().unwrap()
}

#[test]
fn an_exec_session_gets_term_once_the_app_has_gone() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    for refused in [vec![], vec![libc::SYS_pidfd_open]] {
        let run = sandbox.launch("drainit --grace 1h app exit=7").refusing(&refused, libc::ENOSYS).ready();
        let mut session = enter(&run, "trap 'exit 9' TERM; echo; read line");
        let _stdin = session.stdin.take();
        run.signal("TERM");
        assert_eq!(session.wait().unwrap().code(), Some(9));
        run.finish().exited(7).silent();
    }
}

#[test]
fn as_a_subreaper_it_signals_only_its_own_descendants() {
    let sandbox = Sandbox::new();
    let script = "app name=bystander & drainit --grace 0 --stop-file off app hold; echo inner ended; wait";
    let mut run = sandbox.launch("drainit sh -c").args([script]).ready();
    run.expect("bystander ready");
    sandbox.touch("off");
    run.expect("inner ended");
    run.stop().said(&["inner ended", "bystander got SIGTERM"]);
}

#[test]
fn in_a_stop_a_daemon_takes_its_time() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit sh -c '(app name=daemon setsid hold exit=1 &); exec app exit=7'");
    run.expect("daemon ready");
    run.signal("TERM");
    run.expect("still stopping what the app left, with app (pid");
    sandbox.release();
    run.finish().exited(7).said(&["app done", "daemon got SIGTERM", "daemon done"]);
}

#[test]
fn an_idle_interactive_shell_does_not_hold_the_container() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let run = sandbox.start("drainit --grace 1h app exit=7");
    let mut session = enter(&run, "trap '' TTOU; trap : TERM; echo; while :; do read line; done");
    let _stdin = session.stdin.take();
    run.signal("TERM");
    assert_eq!(session.wait().unwrap().code(), None);
    run.finish().exited(7);
}

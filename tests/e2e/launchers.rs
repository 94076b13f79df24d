//! Finding the app behind shells and launchers, and stopping what it leaves. The real-world suite
//! does the same with the real programs.

use crate::support::http::Connection;
use crate::support::{Run, Sandbox, eventually};
use nix::sched::{CloneFlags, setns};
use std::fs;
use std::process::{Child, Command, Stdio};

const SERVER: &str = "app listen hold once exit=7";

/// The pass rule: the request in flight completes, on one signal, and the code is the app's.
fn passes(sandbox: &Sandbox, command: &str, decision: &str) {
    let _ = std::fs::remove_file(sandbox.dir.join("release"));
    let mut run = sandbox.start(&format!("drainit -v {}", command.replace("SERVER", SERVER)));
    if command.contains("name=wrapper") {
        run.expect("wrapper ready");
    }
    let mut client = Connection::to(run.port);
    client.ask("/slow");
    run.expect("is working");
    run.signal("TERM");
    run.expect("app got SIGTERM");
    run.expect(decision);
    // A second signal would kill this app, which has a handler for one.
    std::thread::sleep(std::time::Duration::from_millis(100));
    sandbox.release();
    run.finish().exited(7).said(&["app got SIGTERM", "app done"]).never("next command");
}

#[test]
fn behind_shells() {
    let sandbox = Sandbox::new();
    for script in [
        "SERVER; echo next command",
        "SERVER & wait; echo next command",
        "while true; do SERVER; echo next command; done",
        "(SERVER; true); echo next command",
    ] {
        passes(&sandbox, &format!("sh -c '{script}'"), "is a shell");
    }
}

#[test]
fn behind_a_known_launcher() {
    let sandbox = Sandbox::new();
    sandbox.app_as("npm");
    passes(&sandbox, "npm start name=wrapper wait -- sh -c 'SERVER; echo next command'", "is a launcher");
}

#[test]
fn behind_wrappers_on_no_list() {
    let sandbox = Sandbox::new();
    passes(&sandbox, "app name=wrapper bare wait -- SERVER", "is the app");
    passes(&sandbox, "app name=wrapper forward wait -- SERVER", "is the app");
    passes(&sandbox, "app name=wrapper exit=1 -- SERVER", "is the app");
    passes(&sandbox, "app name=wrapper forward exit=1 -- SERVER", "is the app");
    passes(&sandbox, "sh -c 'trap \"kill \\$!\" TERM; SERVER & wait'", "is the app");
}

#[test]
fn a_server_behind_a_deferred_trap_is_told_when_patience_ends() {
    passes(
        &Sandbox::new(),
        "--grace 6s sh -c 'trap true TERM; SERVER; exit $?'",
        "a script with a trap is waiting for",
    );
}

#[test]
fn a_launcher_at_its_own_work_is_the_app() {
    let sandbox = Sandbox::new();
    sandbox.app_as("npm");
    let mut run = sandbox.start("drainit npm install name=npm exit=3 -- app");
    run.expect("npm ready");
    run.stop().exited(3).said(&["npm got SIGTERM", "npm done", "app got SIGTERM"]);
}

#[test]
fn a_relay_outlives_the_app() {
    let sandbox = Sandbox::new();
    sandbox.app_as("concurrently");
    let mut run = sandbox.start("drainit concurrently name=relay exit=1 -- sh -c 'app exit=7; true'");
    run.expect("relay ready");
    run.stop().exited(7).said(&["app got SIGTERM", "app done", "relay got SIGTERM"]);
}

#[test]
fn the_app_stops_before_its_sidecar_whichever_is_older() {
    let sandbox = Sandbox::new();
    for script in ["app name=sidecar & app listen exit=7", "app listen exit=7 & app name=sidecar"] {
        let mut run = sandbox.start(&format!("drainit sh -c '{script}; true'"));
        run.expect("sidecar ready");
        run.signal("HUP");
        run.expect("app got SIGHUP");
        run.stop().exited(7).said(&["app done", "sidecar got SIGTERM"]).never("sidecar got SIGHUP");
    }
}

#[test]
fn a_client_stops_before_the_sidecar_that_it_uses() {
    let sandbox = Sandbox::new();
    let port = crate::support::http::free_port();
    let script = format!(
        "(until [ -e release ]; do sleep 0.01; done; exec app connect={port} exit=7) & app name=proxy listen=127.0.0.1:{port}; true"
    );
    let mut run = sandbox.launch("drainit sh -c").args([script]).spawn();
    run.expect("proxy ready");
    sandbox.release();
    run.expect("app ready");
    run.stop().exited(7).said(&["app done", "proxy got SIGTERM"]);
}

#[test]
fn a_pipes_reader_gets_all_the_output() {
    let sandbox = Sandbox::new();
    for reader in ["cat", "while read line; do echo \"$line\"; done; true"] {
        sandbox
            .start(&format!("drainit sh -c 'app exit=7 | {reader}'"))
            .stop()
            .exited(7)
            .said(&["got SIGTERM", "app done"]);
    }
}

#[test]
fn a_script_that_ignores_term_is_left_to_finish() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit -v sh -c 'trap \"\" TERM; echo app ready; until [ -e release ]; do sleep 0.01; done; exit 7'");
    run.signal("TERM");
    run.expect("is the app");
    sandbox.release();
    run.finish().exited(7);
}

#[test]
fn other_signals_and_rewrites_reach_the_app_and_harm_no_launcher() {
    let sandbox = Sandbox::new();
    sandbox.app_as("npm");
    let mut run = sandbox.start(
        "drainit -r TERM:USR2 npm start name=npm bare wait -- sh -c 'app on=USR2 exit=7; echo next command'",
    );
    run.signal("HUP");
    run.expect("app got SIGHUP");
    run.stop().exited(7).said(&["got SIGHUP", "got SIGUSR2"]).never("next command").silent();
}

#[test]
fn other_signals_pass_a_wrapper_on_no_list_that_they_would_kill() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit app name=wrapper bare wait -- app listen exit=7");
    run.expect("wrapper ready");
    // Until it waits, it has every signal blocked, as one that handles them might.
    let status = format!("/proc/{}/status", run.children()[0]);
    eventually("the wrapper waits", || {
        fs::read_to_string(&status).unwrap().contains("SigBlk:\t0000000000000000")
    });
    run.signal("HUP");
    run.expect("app got SIGHUP");
    run.stop().exited(7);
}

#[test]
fn a_known_server_gets_its_own_signal_and_that_begins_a_stop() {
    let sandbox = Sandbox::new();
    for (server, own) in [("nginx", "QUIT"), ("httpd", "WINCH"), ("haproxy", "USR1")] {
        sandbox.app_as(server);
        for (sent, command) in
            [("TERM", "SERVER"), (own, "SERVER"), (own, "sh -c 'SERVER; true'"), (own, "-c SERVER")]
        {
            let run = sandbox.start(&format!(
                "drainit --pre-stop 'echo hook ran' {}",
                command.replace("SERVER", &format!("{server} on={own}"))
            ));
            run.signal(sent);
            run.finish().exited(0).said(&["hook ran", &format!("got SIG{own}")]).never("SIGTERM");
        }
    }
    sandbox.start("drainit -r TERM:TERM nginx").stop().said(&["got SIGTERM"]);
}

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
    let mut run = sandbox.start("drainit sh -c '(app listen setsid exit=7 &); exec app name=tail bare'");
    run.expect("tail ready");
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
fn any_process_name_is_survived() {
    let sandbox = Sandbox::new();
    sandbox.app_as(") Z 1 (\n");
    sandbox.launch("drainit sh -c").args(["') Z 1 (\n' exit=7; true"]).ready().stop().exited(7);
}

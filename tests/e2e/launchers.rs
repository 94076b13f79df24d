//! Finding the app behind shells, launchers and wrappers. The real-world suite does the same with
//! the real programs. The default drain could hide a broken rule, so these do without it.

use crate::support::http::Connection;
use crate::support::{Sandbox, eventually};
use std::fs;

const SERVER: &str = "app listen hold once exit=7";

/// The pass rule: the request in flight completes, on one signal, and the code is the app's.
pub fn passes(sandbox: &Sandbox, command: &str) -> crate::support::Ended {
    let _ = fs::remove_file(sandbox.dir.join("release"));
    let mut run = sandbox.start(&format!("drainit --drain 0 {}", command.replace("SERVER", SERVER)));
    if command.contains("name=wrapper") {
        run.expect("wrapper ready");
    }
    let mut client = Connection::to(run.port);
    client.ask("/slow");
    run.expect("is working");
    run.signal("TERM");
    run.expect("app got SIGTERM");
    // Time for a second signal, which would kill this app: its handler is for one.
    std::thread::sleep(std::time::Duration::from_millis(400));
    sandbox.touch("answer");
    assert_eq!(client.status(), 200);
    fs::remove_file(sandbox.dir.join("answer")).unwrap();
    sandbox.release();
    let ended = run.finish();
    ended.exited(7).said(&["app got SIGTERM", "app done"]).never("next command");
    ended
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
        passes(&sandbox, &format!("sh -c '{script}'"));
    }
}

#[test]
fn behind_a_known_launcher() {
    let sandbox = Sandbox::new();
    sandbox.app_as("npm");
    passes(&sandbox, "npm start name=wrapper wait -- sh -c 'SERVER; echo next command'").never("wrapper got");
}

#[test]
fn behind_wrappers_on_no_list() {
    let sandbox = Sandbox::new();
    for wrapper in ["bare wait", "forward wait", "exit=0", "forward exit=0"] {
        passes(&sandbox, &format!("app name=wrapper {wrapper} -- SERVER"));
    }
    passes(&sandbox, "timeout 100 SERVER");
}

#[test]
fn app_names_the_app_behind_a_wrapper_that_swallows_the_signal() {
    let sandbox = Sandbox::new();
    sandbox.app_as("swallower");
    passes(&sandbox, "--app APP swallower name=wrapper on=HUP -- SERVER").never("wrapper got");
    sandbox
        .start("drainit --app nope app exit=7")
        .stop()
        .exited(7)
        .said(&["--app nope: no process has that name"]);
}

#[test]
fn the_notice_suggests_app_for_a_server_that_has_not_been_told() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    sandbox.app_as("swallower");
    let mut run = sandbox.start("drainit --grace 1h swallower name=wrapper on=HUP -- app listen");
    run.expect("wrapper ready");
    run.signal("TERM");
    assert!(run.expect("still waiting").ends_with("if it is the app, add --app app"));
    assert_eq!(run.paused(), []);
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
fn a_launcher_that_relays_the_output_is_left_running_and_told_last() {
    let sandbox = Sandbox::new();
    sandbox.app_as("concurrently");
    let mut run = sandbox.start("drainit concurrently name=relay relay exit=1 -- sh -c 'app exit=7; true'");
    run.expect("relay ready");
    run.stop().exited(7).said(&["app got SIGTERM", "app done", "relay got SIGTERM"]);
}

#[test]
fn the_foreground_goes_first_unless_another_has_clients() {
    let sandbox = Sandbox::new();
    for (has_client, order) in
        [(false, ["worker done", "app got SIGTERM"]), (true, ["app done", "worker got SIGTERM"])]
    {
        let mut run = sandbox.start("drainit sh -c 'app listen & app name=worker; true'");
        run.expect("worker ready");
        let _client =
            has_client.then(|| Connection::to(run.port)).map(|mut client| (client.ask("/").status(), client));
        run.signal("HUP");
        run.expect("app got SIGHUP");
        run.stop().exited(0).said(&order).never("worker got SIGHUP");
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
fn other_signals_and_rewrites_reach_the_app_and_harm_no_launcher() {
    let sandbox = Sandbox::new();
    sandbox.app_as("npm");
    let mut run = sandbox.start(
        "drainit -r TERM:USR2 npm start name=npm bare wait -- sh -c 'app on=USR2 exit=7; echo next command'",
    );
    run.signal("HUP");
    run.expect("app got SIGHUP");
    run.stop().exited(7).said(&["got SIGHUP", "got SIGUSR2"]).never("next command");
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
                command.replace("SERVER", &format!("{server} listen on={own}"))
            ));
            run.signal(sent);
            run.finish().exited(0).said(&["hook ran", &format!("got SIG{own}")]).never("SIGTERM");
        }
    }
    sandbox.start("drainit -r TERM:TERM nginx").stop().said(&["got SIGTERM"]);
}

#[test]
fn a_server_that_waits_for_ever_on_its_own_signal_gets_the_last_call() {
    let sandbox = Sandbox::new();
    sandbox.app_as("nginx");
    for signal in ["TERM", "INT"] {
        let run = sandbox.start("drainit --grace 3s nginx exit=7");
        run.signal(signal);
        run.finish().exited(7).said(&["got SIGQUIT", &format!("got SIG{signal}")]);
    }
}

#[test]
fn any_process_name_is_survived() {
    let sandbox = Sandbox::new();
    sandbox.app_as(") Z 1 (\n");
    sandbox.launch("drainit sh -c").args(["') Z 1 (\n' exit=7; true"]).ready().stop().exited(7);
}

//! Under other inits' names. The real-world suite compares with their own binaries.

use crate::support::{Sandbox, eventually};

#[test]
fn docker_can_read_the_version() {
    let sandbox = Sandbox::new();
    for name in ["tini", "tini-static", "docker-init", "catatonit", "podman-init"] {
        sandbox.drainit_as(name);
        assert!(sandbox.run(&format!("{name} --version")).exited(0).lines[0].starts_with("tini version 0."));
    }
}

#[test]
fn a_name_or_a_peers_variable_sets_the_target() {
    let sandbox = Sandbox::new();
    ["tini", "dumb-init"].into_iter().for_each(|name| sandbox.drainit_as(name));
    for (name, variable, value, to_group) in [
        ("tini", "X", "", false),
        ("tini", "TINI_KILL_PROCESS_GROUP", "", true),
        ("dumb-init", "X", "", true),
        ("dumb-init", "DUMB_INIT_SETSID", "0", false),
    ] {
        let mut run = sandbox
            .launch(&format!("{name} -- app forward wait -- app name=worker"))
            .env(variable, value)
            .ready();
        run.expect("worker ready");
        run.signal("HUP");
        run.expect("app got SIGHUP");
        assert_eq!(run.stop().count("worker got SIGHUP"), usize::from(to_group), "{name} {variable}");
    }
}

#[test]
fn a_peer_knows_no_servers() {
    let sandbox = Sandbox::new();
    sandbox.drainit_as("tini");
    sandbox.app_as("nginx");
    sandbox.start("tini -- nginx").stop().said(&["got SIGTERM"]);
}

#[test]
fn dumb_init_passes_job_control_on_as_stop() {
    let sandbox = Sandbox::new();
    sandbox.drainit_as("dumb-init");
    let mut run = sandbox.start("dumb-init app");
    let stat = format!("/proc/{}/stat", run.children()[0]);
    run.signal("TSTP");
    eventually("the app stops", || std::fs::read_to_string(&stat).unwrap().contains(") T "));
    run.signal("CONT");
    run.sync();
}

#[test]
fn under_a_peers_name_a_running_app_gets_no_cont() {
    let sandbox = Sandbox::new();
    sandbox.drainit_as("dumb-init");
    for options in ["", "--single"] {
        let mut run = sandbox.start(&format!("dumb-init {options} app raw"));
        run.signal("TERM");
        run.sync();
        assert!(run.has_said("got SIGTERM") && !run.has_said("SIGCONT"));
    }
}

#[test]
fn pause_exits_0_on_a_stop_signal() {
    let sandbox = Sandbox::new();
    sandbox.drainit_as("catatonit");
    let mut run = sandbox.launch("catatonit -P").spawn();
    eventually("it takes signals", || {
        std::fs::read_link(format!("/proc/{}/cwd", run.pid())).unwrap().as_os_str() == "/"
    });
    run.signal("HUP");
    run.await_signals_taken();
    assert!(run.is_running());
    run.stop().exited(0);
}

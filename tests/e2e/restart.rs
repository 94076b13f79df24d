//! `--stop-file` and `--restart`.

use crate::health::state;
use crate::support::http::free_port;
use crate::support::{Sandbox, eventually};
use std::fs;
use std::os::unix::fs::symlink;

#[test]
fn the_stop_file_begins_the_staged_stop_by_creation_or_rename() {
    for by_rename in [false, true] {
        let sandbox = Sandbox::new();
        let mut run = sandbox
            .start("drainit --stop-file off --pre-stop 'echo hook ran' --restart on-failure app exit=7");
        sandbox.touch("other");
        run.sync();
        assert!(!run.has_said("hook ran"));
        if by_rename {
            fs::rename(sandbox.dir.join("other"), sandbox.dir.join("off")).unwrap()
        } else {
            sandbox.touch("off")
        }
        run.finish().exited(7).said(&["hook ran", "got SIGTERM"]).silent();
    }
}

#[test]
fn a_config_maps_swap_is_seen_in_a_subdirectory_too() {
    let sandbox = Sandbox::new();
    let publish = |version: &str, with_file: bool| {
        fs::create_dir_all(sandbox.dir.join(version).join("sub")).unwrap();
        if with_file {
            sandbox.touch(&format!("{version}/sub/off"));
        }
        symlink(version, sandbox.dir.join("..new")).unwrap();
        fs::rename(sandbox.dir.join("..new"), sandbox.dir.join("..data")).unwrap();
    };
    publish("..1", false);
    symlink("..data/sub", sandbox.dir.join("sub")).unwrap();
    let mut run = sandbox.start("drainit --stop-file sub/off --restart always app");
    for round in 0..2 {
        publish(&format!("..off{round}"), true);
        run.expect("is not started while");
        publish(&format!("..on{round}"), false);
        run.expect("app ready");
    }
}

#[test]
fn a_directory_that_is_replaced_is_watched_again() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.dir.join("site")).unwrap();
    let mut run = sandbox.start("drainit --stop-file site/off app");
    fs::remove_dir(sandbox.dir.join("site")).unwrap();
    run.sync();
    fs::create_dir(sandbox.dir.join("site")).unwrap();
    sandbox.touch("site/off");
    run.finish().exited(0);
}

#[test]
fn a_file_that_came_and_went_unseen_still_restarts_the_app() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --stop-file off --restart always app");
    run.signal("STOP");
    sandbox.touch("off");
    fs::remove_file(sandbox.dir.join("off")).unwrap();
    run.signal("CONT");
    run.expect("got SIGTERM");
    run.expect("app ready");
}

#[test]
fn a_stop_file_at_the_start_keeps_the_app_from_starting() {
    let sandbox = Sandbox::new();
    sandbox.touch("off");
    sandbox.run("drainit --stop-file off app").exited(0).never("app ready");
    let mut run = sandbox.launch("drainit --stop-file off --restart always app").spawn();
    run.expect("is not started while");
    run.stop().exited(0).never("app ready");
}

#[test]
fn offline_and_back_with_live_up_throughout() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let mut run = sandbox.start(&format!(
        "drainit --health 127.0.0.1:{port} --stop-file off --restart always app listen hold exit=7"
    ));
    assert_eq!(state(port), [200, 200]);
    sandbox.touch("off");
    run.expect("got SIGTERM");
    assert_eq!(state(port), [503, 200]);
    sandbox.release();
    run.expect("is not started while");
    assert_eq!(state(port), [503, 200]);
    fs::remove_file(sandbox.dir.join("off")).unwrap();
    run.expect("restarting the app");
    run.expect("app ready");
    assert_eq!(state(port), [200, 200]);
    run.stop().exited(7);
}

#[test]
fn on_failure_restarts_n_times_with_a_growing_back_off() {
    let sandbox = Sandbox::new();
    let ended = sandbox.run("drainit --restart on-failure:3 app quit exit=7");
    assert_eq!(
        ended
            .exited(7)
            .said(&["restart 1 is in 0.1s", "restart 2 is in 0.2s", "restart 3 is in 0.4s", "giving up"])
            .count("app ready"),
        4
    );
    sandbox.run("drainit --restart on-failure app quit").exited(0).said(&["app ready"]);
    sandbox.run("drainit --restart on-failure -e 7 app quit exit=7").exited(0).said(&["app ready"]);
}

#[test]
fn the_old_apps_processes_are_gone_before_the_next_start() {
    for target in ["app", "child"] {
        let sandbox = Sandbox::new();
        let mut run = sandbox.start(&format!("drainit --target {target} --grace 1h --restart always app on=HUP exit=1 -- app name=helper setsid hold"));
        run.expect("helper ready");
        run.signal("HUP");
        run.expect("helper got SIGTERM");
        assert!(!run.has_said("restart 1"));
        sandbox.release();
        run.expect("helper done");
        run.expect("app ready");
    }
}

#[test]
fn a_stop_signal_ends_it_for_good_during_a_back_off_too() {
    let sandbox = Sandbox::new();
    sandbox.start("drainit --restart always app exit=7").stop().exited(7).said(&["app ready"]);
    let port = free_port();
    let mut run = sandbox
        .launch(&format!("drainit --health 127.0.0.1:{port} --port none --restart always app quit exit=7"))
        .spawn();
    run.expect("restart 5 is in 1.6s");
    assert_eq!(state(port), [503, 200]);
    assert_eq!(run.stop().exited(7).count("app ready"), 5);
}

#[test]
fn only_a_first_start_that_fails_is_an_error() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("drainit --restart always ./nope").exited(127).lines.len(), 1);
    sandbox.app_as("replaced");
    let mut run = sandbox.start("drainit --restart always ./replaced on=HUP");
    fs::remove_file(sandbox.dir.join("replaced")).unwrap();
    run.signal("HUP");
    run.expect("not found");
    sandbox.app_as("replaced");
    run.expect("app ready");
}

#[test]
fn an_exec_session_lives_through_a_restart_and_is_stopped_at_the_end() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --grace 1s --stop-file off --restart always app hold");
    let mut session = crate::leftovers::enter(&run, "trap 'exit 9' TERM; echo; read line");
    sandbox.touch("off");
    run.expect("is not started while");
    assert!(session.try_wait().unwrap().is_none());
    run.signal("TERM");
    eventually("the session ends", || session.try_wait().unwrap().is_some());
    assert_eq!(session.wait().unwrap().code(), Some(9));
    run.finish().exited(137);
}

#[test]
fn the_stop_file_ends_a_back_off_at_once() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.launch("drainit --grace 1h --restart on-failure --stop-file off app quit exit=7").spawn();
    run.expect("restart 5 is in");
    sandbox.touch("off");
    run.finish().exited(7).never("SIGKILL");
}

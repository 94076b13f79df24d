//! `--pre-stop`, `--stop-with` and `--post-stop`.

use crate::support::Sandbox;
use crate::support::http::Server;

#[test]
fn hooks_run_in_order_around_the_stop() {
    let hooks = "--pre-stop 'echo first' --pre-stop signal:HUP --pre-stop 'echo \"${A}|x\"' --drain 50ms --post-stop 'echo last'";
    let sandbox = Sandbox::new();
    let ended = sandbox.launch(&format!("drainit {hooks} app exit=7")).env("A", "a; b").ready().stop();
    ended
        .exited(7)
        .said(&["first", "a; b|x", "got SIGTERM", "last"])
        .said(&["first", "got SIGHUP", "got SIGTERM"])
        .silent();
}

#[test]
fn it_can_leave_a_registry_and_call_an_actuator() {
    let sandbox = Sandbox::new();
    let server = Server::new();
    let base = format!("http://localhost:{}", server.port());
    let line = format!(
        r#"drainit --pre-stop 'DELETE {base}/instance?ip=${{POD_IP}}&name=${{NAME}}' --pre-stop 'post {base}/registry'
           --hook-header 'X-Token: ${{NAME}}' --hook-body '{{"who":"${{NAME}}"}}' app"#
    );
    let mut run = sandbox.launch(&line).env("POD_IP", "10.1.2.3").env("NAME", "a&\"b").ready();
    run.signal("TERM");
    let leave = server.answer(200);
    assert!(
        leave.starts_with("DELETE /instance?ip=10.1.2.3&name=a%26%22b HTTP/1.1\r\n")
            && !leave.contains("X-Token"),
        "{leave}"
    );
    let mut actuator = server.accept();
    let call = actuator.message().unwrap();
    for part in
        ["POST /registry ", "X-Token: a&\"b\r\n", "Content-Type: application/json\r\n", r#"{"who":"a&\"b"}"#]
    {
        assert!(call.contains(part), "{call}");
    }
    run.sync();
    assert!(!run.has_said("got SIGTERM"));
    actuator.answer(204);
    run.finish().exited(0).silent();
}

#[test]
fn a_failed_hook_is_retried_and_logged_without_its_secrets() {
    let sandbox = Sandbox::new();
    let server = Server::new();
    let run = sandbox.start(&format!(
        "drainit --hook-retries 2 --pre-stop http://me:secret@127.0.0.1:{}/x?secret app exit=7",
        server.port()
    ));
    run.signal("TERM");
    server.answer(500);
    server.answer(200);
    run.finish().exited(7).said(&["failed: the answer was 500"]).never("secret");
}

#[test]
fn a_hook_that_hangs_is_ended_with_its_children_and_blocks_nothing() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --hook-timeout 2s --pre-stop 'app name=hook -- app name=child setsid' --pre-stop ./nope app exit=7");
    run.signal("TERM");
    run.expect("child ready");
    run.sync();
    let ended = run.finish();
    ended
        .exited(7)
        .said(&["timed out after 2s", "(./nope) failed", "app got SIGTERM"])
        .never("child got")
        .never("hook got");
}

#[test]
fn a_second_int_skips_the_hooks_and_the_drain() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --hook-timeout 1h --pre-stop 'app name=hook' --drain 1h app exit=7");
    run.signal("INT");
    run.expect("hook ready");
    run.signal("INT");
    run.finish().exited(7).said(&["app got SIGINT"]);
}

#[test]
fn the_apps_exit_cuts_any_stage_short() {
    let sandbox = Sandbox::new();
    let run = sandbox.start("drainit --hook-timeout 1h --pre-stop signal:HUP --pre-stop 'sleep 1000' --drain 1h app on=HUP exit=7");
    run.stop().exited(7).silent();
}

#[test]
fn stop_with_replaces_the_signal_unless_it_fails() {
    let sandbox = Sandbox::new();
    sandbox.program("start", "#!/bin/sh\necho $$ >pid\nexec app on=USR2,TERM exit=7\n");
    sandbox.program("stop", "#!/bin/sh\nkill -USR2 $(cat pid)\nsleep 1000\n");
    for command in ["start", "sh -c 'start; echo next command'", "-c start"] {
        sandbox
            .start(&format!("drainit --stop-with stop {command}"))
            .stop()
            .exited(7)
            .never("got SIGTERM")
            .never("next command");
        sandbox
            .start(&format!("drainit --stop-with signal:USR2 {command}"))
            .stop()
            .exited(7)
            .never("got SIGTERM");
        sandbox
            .start(&format!("drainit --stop-with false {command}"))
            .stop()
            .exited(7)
            .said(&["false failed", "got SIGTERM"]);
    }
}

#[test]
fn post_stop_hooks_learn_how_it_ended_and_change_nothing() {
    let sandbox = Sandbox::new();
    let init =
        "drainit --post-stop false --post-stop 'echo end: ${DRAINIT_EXIT_CODE} ${DRAINIT_EXIT_REASON}'";
    sandbox.run(&format!("{init} app quit exit=3")).exited(3).said(&["end: 3 exited"]);
    sandbox.run(&format!("{init} sh -c 'kill -USR1 $$'")).exited(138).said(&["end: 138 crashed"]);
    sandbox.run(&format!("{init} sh -c 'kill -KILL $$'")).exited(137).said(&["end: 137 killed"]);
    sandbox.start(&format!("{init} app")).stop().exited(0).said(&["end: 0 stopped"]);
    sandbox.start(&format!("{init} --grace 50ms app hold")).stop().exited(137).said(&["end: 137 deadline"]);
}

#[test]
fn a_hooks_end_is_never_taken_for_the_apps() {
    let sandbox = Sandbox::new();
    let init = "drainit --wait-all --hook-timeout 500ms";
    sandbox.start(&format!("{init} --pre-stop 'sleep 100' app exit=7")).stop().exited(7);
    let mut run = sandbox
        .start(&format!("{init} --pre-stop signal:HUP --pre-stop 'sleep 100' sh -c 'app on=HUP exit=7 &'"));
    run.await_only_child("app");
    run.sync();
    run.stop().exited(7);
}

#[test]
fn what_stop_with_does_not_stop_gets_a_signal_afterwards() {
    for target in ["app", "group"] {
        let sandbox = Sandbox::new();
        let worker = "until [ -e quit ]; do sleep 0.01; done";
        sandbox.program("worker", format!("#!/bin/sh\ntrap true TERM\n{worker}\n"));
        let script =
            if target == "app" { "worker & app listen; true".into() } else { format!("app & {worker}") };
        let run =
            sandbox.start(&format!("drainit --target {target} --stop-with 'touch quit' sh -c '{script}'"));
        run.stop().exited(0).said(&["got SIGTERM"]);
    }
}

#[test]
fn the_signal_follows_a_stop_with_that_has_not_worked_in_time_to_clean_up() {
    let sandbox = Sandbox::new();
    for hook in ["true", "'sleep 1000'", "signal:HUP"] {
        let run = sandbox.start(&format!("drainit --grace 3s --stop-with {hook} sh -c 'app exit=7; true'"));
        run.stop().exited(7).said(&["got SIGTERM"]);
    }
}

#[test]
fn a_sigkill_that_we_were_asked_to_send_is_ours() {
    let sandbox = Sandbox::new();
    for how in ["--stop-with signal:KILL", "--escalate 0:KILL", "-r TERM:KILL"] {
        let run = sandbox.start(&format!(
            "drainit {how} --post-stop 'echo end: ${{DRAINIT_EXIT_REASON}}' sh -c 'app hold; true'"
        ));
        run.stop().exited(137).said(&["end: deadline"]).never("not drainit's");
    }
}

#[test]
fn what_a_hook_leaves_behind_has_no_say_in_the_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.program("hook", "#!/bin/sh\nkill $(cat pid)\n(while kill -0 $(cat pid); do sleep 0.01; done; exit 3) 2>&- &\nsetsid app name=stray exit=4 &\n");
    let run = sandbox.start("drainit --wait-all --drain 1s --pre-stop hook sh -c 'app & echo $! >pid'");
    run.await_only_child("app");
    run.stop().exited(0).said(&["stray got SIGTERM"]);
}

#[test]
fn a_value_in_a_shells_script_is_data() {
    let sandbox = Sandbox::new();
    let launch = sandbox
        .launch(r#"drainit --expand-env --post-stop "sh -c 'echo \"hook \${A}\"'" sh -c 'echo "app ${A}"'"#);
    launch.env("A", "$(echo run)").spawn().finish().exited(0).said(&["app $(echo run)", "hook $(echo run)"]);
}

#[test]
fn a_command_that_is_not_there_is_said_at_the_start_and_may_yet_be_made() {
    let sandbox = Sandbox::new();
    let ended = sandbox.run("drainit --post-stop './later ran' sh -c 'echo started; ln -s /bin/echo later'");
    ended.exited(0).said(&["./later: there is no such executable yet", "started", "ran"]);
}

//! Entrypoint scripts: traps, pipes, and being cut short.

use crate::launchers::passes;
use crate::support::{Sandbox, eventually};

#[test]
fn a_script_that_is_cut_short_says_so_and_reports_0_only_for_a_server() {
    let sandbox = Sandbox::new();
    for (script, code, lines) in [
        ("app; echo next command", 143, 1),
        ("app exit=7; echo next command", 7, 1),
        ("app listen; echo next command", 0, 1),
        ("app name=proxy listen & app; echo next command", 143, 1),
        ("cd . && app listen", 0, 0),
        ("app 2>&1", 0, 0),
    ] {
        let ended = sandbox.launch("drainit sh -c").args([script]).ready().stop();
        assert_eq!(ended.exited(code).never("next command").count("cut short"), lines, "{script}");
    }
    for (rest, lines) in [("", 0), ("exit $?\n# the end\n", 0), ("echo next command\n", 1)] {
        sandbox.program("entry", format!("#!/bin/sh\napp listen\n{rest}"));
        assert_eq!(sandbox.start("drainit entry").stop().exited(0).count("cut short"), lines, "{rest}");
    }
}

#[test]
fn a_trap_runs_after_the_server_in_its_foreground() {
    let sandbox = Sandbox::new();
    // The server has to have run for most of the script's life.
    let mut run = sandbox.start("drainit sh -c 'trap \"echo trap ran\" TERM; app listen exit=7; exit $?'");
    run.sync();
    run.stop().exited(7).said(&["app done", "trap ran"]);
}

#[test]
fn a_placeholder_does_not_keep_a_trap_from_running() {
    let sandbox = Sandbox::new();
    passes(
        &sandbox,
        r#"sh -c 'trap "kill \$p; wait \$p; exit \$?" TERM; (sleep 0.2; exec SERVER) & p=$!; sleep 1000'"#,
    );
}

#[test]
fn the_app_gets_one_signal_whatever_its_scripts_trap_does() {
    let sandbox = Sandbox::new();
    for trap in [
        "kill $p; wait $p; exit $?",
        "kill $p",
        "exit 0",
        "sleep 0.5; kill $p; exit 0",
        "trap : TERM; kill 0; exit 0",
    ] {
        sandbox.program(
            "entry",
            format!("#!/bin/sh\ntrap '{trap}' TERM\napp listen hold once exit=7 & p=$!\nwait $p\n"),
        );
        passes(&sandbox, "--grace 1h entry");
    }
}

#[test]
fn a_trap_that_only_waits_has_its_server_told_when_patience_ends() {
    passes(&Sandbox::new(), "--grace 8s sh -c 'trap \"wait \\$p; exit \\$?\" TERM; SERVER & p=$!; wait $p'");
}

#[test]
fn a_trap_for_int_alone_runs() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(
        "drainit sh -c 'trap \"echo trap ran; kill \\$p; wait \\$p; exit 7\" INT; app & p=$!; wait $p'",
    );
    run.signal("INT");
    run.finish().exited(7).said(&["trap ran", "app got SIGTERM"]).never("got SIGINT");
}

#[test]
fn a_job_behind_a_trap_is_left_to_finish_unless_it_is_named() {
    let sandbox = Sandbox::new();
    let script = "sh -c 'trap \"echo trap ran\" TERM; app on=TERM,HUP exit=7; exit $?'";
    let mut run = sandbox.start(&format!("drainit {script}"));
    run.signal("TERM");
    run.await_signals_taken();
    run.signal("HUP");
    run.finish().exited(7).said(&["app got SIGHUP", "trap ran"]).never("got SIGTERM");
    run = sandbox.start(&format!("drainit --app app {script}"));
    run.stop().exited(7).said(&["app got SIGTERM", "app done", "trap ran"]);
}

#[test]
fn a_script_that_ignores_term_is_left_to_finish() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(
        "drainit sh -c 'trap \"\" TERM; echo app ready; until [ -e release ]; do sleep 0.01; done; exit 7'",
    );
    run.signal("TERM");
    run.await_signals_taken();
    sandbox.release();
    run.finish().exited(7);
}

#[test]
fn a_reader_sees_the_end_of_its_input_only_if_that_is_whole() {
    let sandbox = Sandbox::new();
    for (writer, code, published) in [
        ("app", 143, 1),
        ("app listen exit=7", 7, 1),
        ("app exit=1", 1, 0),
        ("app bare", 143, 0),
        ("app bare | cat", 143, 0),
    ] {
        let ended = sandbox.start(&format!("drainit sh -c '{writer} | {{ cat; echo published; }}'")).stop();
        assert_eq!(ended.exited(code).count("published"), published, "{writer}");
        assert_eq!(ended.count("app done"), usize::from(!writer.contains("bare")), "{writer}");
    }
}

#[test]
fn nothing_is_left_paused_when_the_deadline_cuts_a_stop_short() {
    let sandbox = Sandbox::new();
    // The inner drainit may not kill, so whatever it has paused stays for all to see.
    let script =
        "drainit --grace 2s --stop-file off sh -c 'app hold; true'; echo inner ended; exec app name=outer";
    let mut run = sandbox.launch("drainit sh -c").args([script]).refusing_kill().ready();
    sandbox.touch("off");
    eventually("the shell is paused", || run.paused().len() == 1);
    run.expect("inner ended");
    assert_eq!(run.paused(), []);
}

//! On a real pseudo-terminal.

use crate::support::{Run, Sandbox, eventually};
use nix::unistd::Pid;

const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";

/// An interactive shell under drainit, as with `docker run -it IMAGE sh`.
fn shell(sandbox: &Sandbox) -> Run {
    let mut run = sandbox.launch("drainit sh -i").on_terminal().spawn();
    at_prompt(&mut run);
    run
}

/// The sum keeps the terminal's echo from passing for the answer.
fn at_prompt(run: &mut Run) {
    run.type_in("echo prompt $((20 + 22))\n");
    run.expect("prompt 42");
}

fn app_reads(run: &mut Run, line: &str) {
    run.type_in(&format!("{line}\n"));
    run.expect(&format!("app read {line}"));
}

fn foreground_group(run: &Run) -> Pid {
    Pid::from_raw(run.proc("stat").rsplit(") ").next().unwrap().split(' ').nth(5).unwrap().parse().unwrap())
}

/// Ctrl-Z, until the shell has the terminal again.
fn suspend(run: &mut Run) {
    run.type_in(CTRL_Z);
    eventually("the shell is in the foreground", || foreground_group(run) == run.children()[0]);
    at_prompt(run);
}

#[test]
fn job_control_works_in_a_shell_and_each_signal_arrives_once() {
    let sandbox = Sandbox::new();
    let mut run = shell(&sandbox);
    run.type_in("app read\n");
    run.expect("app ready");
    suspend(&mut run);
    run.type_in("fg\n");
    app_reads(&mut run, "back");
    run.resize();
    run.expect("got SIGWINCH");
    run.type_in(CTRL_C);
    run.expect("app done");
    eventually("the shell is in the foreground", || foreground_group(&run) == run.children()[0]);
    run.type_in("exit 7\n");
    run.finish().exited(7).said(&["got SIGWINCH", "got SIGINT"]).silent();
}

#[test]
fn ctrl_z_does_not_freeze_an_app_that_nobody_could_resume() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.launch("drainit app read").on_terminal().ready();
    assert_eq!(foreground_group(&run), run.children()[0]);
    for line in ["one", "two"] {
        run.type_in(CTRL_Z);
        app_reads(&mut run, line);
    }
}

#[test]
fn the_terminal_is_found_when_stdin_is_redirected() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.launch("drainit sh -c 'exec drainit app read </dev/null 2>/dev/null'").on_terminal().ready();
    app_reads(&mut run, "hello");
}

#[test]
fn from_a_shell_it_stops_and_resumes_with_the_app() {
    let sandbox = Sandbox::new();
    let mut run = shell(&sandbox);
    run.type_in("drainit app read\n");
    run.expect("app ready");
    for line in ["one", "two"] {
        suspend(&mut run);
        run.type_in("fg\n");
        app_reads(&mut run, line);
    }
}

#[test]
fn a_script_gets_the_terminal_back() {
    let sandbox = Sandbox::new();
    let mut run = sandbox
        .launch("drainit sh -c 'drainit true; drainit ./nope; read line; echo \"read <$line>\"'")
        .on_terminal()
        .spawn();
    run.type_in("hello\n");
    run.finish().exited(0).said(&["read <hello>"]);
}

#[test]
fn a_background_job_leaves_the_terminal_to_the_shell() {
    let sandbox = Sandbox::new();
    let mut run = shell(&sandbox);
    run.type_in("drainit app &\n");
    run.expect("app ready");
    assert_eq!(foreground_group(&run), run.children()[0]);
    at_prompt(&mut run);
}

#[test]
fn a_pager_keeps_the_terminal() {
    let sandbox = Sandbox::new();
    let mut run = shell(&sandbox);
    run.type_in("drainit app name=writer | (read first; exec app read)\n");
    run.expect("app ready");
    app_reads(&mut run, "q");
}

#[test]
fn an_app_in_a_pipeline_gets_the_terminal_when_it_asks() {
    let sandbox = Sandbox::new();
    let mut run = shell(&sandbox);
    run.type_in("drainit app read | cat\n");
    run.expect("app ready");
    app_reads(&mut run, "password");
}

#[test]
fn ctrl_c_behind_a_launcher_adds_no_signal_and_waits() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.launch("drainit app bare name=launcher -- app hold once exit=7").on_terminal().ready();
    run.expect("launcher ready");
    run.type_in(CTRL_C);
    run.expect("app got SIGINT");
    run.await_only_child("app");
    sandbox.release();
    run.finish().exited(7).said(&["got SIGINT", "app done"]).never("SIGTERM");
}

#[test]
fn a_thousand_starts_bring_no_stray_hup() {
    let sandbox = Sandbox::new();
    let script = "i=0; while [ $i -lt 1000 ]; do drainit true || exit; i=$((i + 1)); done; exit 7";
    sandbox.launch("drainit sh -c").args([script]).on_terminal().spawn().finish().exited(7);
    for _ in 0..100 {
        sandbox.launch("drainit sh -c 'exit 7'").on_terminal().spawn().finish().exited(7);
    }
}

#[test]
fn ctrl_c_ends_a_series_of_restarts() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.launch("drainit --restart always app").on_terminal().ready();
    run.type_in(CTRL_C);
    run.finish().exited(0).said(&["app ready", "got SIGINT"]);
}

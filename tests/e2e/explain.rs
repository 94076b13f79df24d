//! `--explain` alone, from inside a running container.

use crate::support::{Run, Sandbox};
use nix::sched::{CloneFlags, setns, unshare};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// As `docker exec` would run it. Returns its exit code and its output.
fn explain(sandbox: &Sandbox, run: &Run, options: &[&str]) -> (i32, String) {
    let [pids, mounts] =
        ["pid", "mnt"].map(|kind| File::open(format!("/proc/{}/ns/{kind}", run.pid())).unwrap());
    let mut command = Command::new(sandbox.dir.join("drainit"));
    command.arg("--explain").args(options).env_clear();
    // SAFETY: two system calls.
    unsafe {
        command.pre_exec(move || {
            Ok(unshare(CloneFlags::CLONE_FS).and_then(|()| setns(&mounts, CloneFlags::CLONE_NEWNS))?)
        })
    };
    let output = std::thread::spawn(move || setns(pids, CloneFlags::CLONE_NEWPID).map(|()| command.output()))
        .join()
        .unwrap()
        .unwrap()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn it_shows_the_tree_and_the_running_inits_options_and_touches_nothing() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let launch = sandbox.launch("drainit --grace 25s sh -c 'app listen exit=7 s3cret; echo next command'");
    let run = launch.env("DRAINIT_DRAIN", "10ms").ready();
    let (code, text) = explain(&sandbox, &run, &[]);
    for part in [
        &format!("app :{}", run.port),
        "drain for 0.01s",
        "allow 26 seconds",
        "exit code is that of app",
        "lines of sh will not run",
    ] {
        assert!(text.contains(part), "{part} in {text}");
    }
    assert!(code == 0 && !text.contains("s3cret") && text.lines().all(|line| line.len() <= 80), "{text}");
    let (_, json) = explain(&sandbox, &run, &["--log-format", "json"]);
    assert!(
        json.contains(r#""name":"app","count":1,"role":"app""#) && json.contains(r#""platform_timeout":26"#),
        "{json}"
    );
    assert_eq!(run.paused(), []);
    run.stop().exited(7).said(&["app got"]);
}

#[test]
fn it_exits_1_with_the_cure_where_work_would_be_lost() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let script = "sh -c 'trap : TERM; app; true'";
    for (line, wanted, text) in [
        (format!("drainit {script}"), 1, "Add --app app"),
        (format!("drainit --app app {script}"), 0, "1. SIGTERM"),
        ("drainit app bare".into(), 1, "no handler"),
    ] {
        let run = sandbox.start(&line);
        // Birth times are whole ticks, and a command is the main one only once some have passed.
        std::thread::sleep(std::time::Duration::from_millis(500));
        let (code, said) = explain(&sandbox, &run, &[]);
        assert!(code == wanted && said.contains(text), "{line}: {code} {said}");
    }
}

#[test]
fn with_no_init_it_says_what_a_stop_does_today() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("/bin/sh", sandbox.dir.join("sh")).unwrap();
    for (line, wanted, text) in [("sh -c 'app; true'", 1, "never told"), ("app", 0, "is waited for")] {
        let (code, said) = explain(&sandbox, &sandbox.start(line), &[]);
        assert!(
            code == wanted && said.replace("\n  ", " ").contains(text) && said.contains("Under drainit"),
            "{line}: {code} {said}"
        );
    }
}

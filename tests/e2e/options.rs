//! The command line and the environment, from outside.

use crate::support::Sandbox;

#[test]
fn bad_input_is_one_message_and_125_before_anything_starts() {
    let sandbox = Sandbox::new();
    for (options, message) in [
        ("--graec 5", "unknown option --graec; the nearest is --grace"),
        ("-x", "unknown option -x"),
        ("--grace soon", r#"--grace: "soon" is not accepted; give a duration"#),
        ("--grace -5", r#"--grace: "-5" is not accepted"#),
        ("--target all", "app, child or group"),
        ("-e 256", "0 to 255"),
        ("--wait-all=yes", "--wait-all takes no value"),
        ("--drain-quiet 1s", "needs --drain"),
        ("--drain 35 --grace 30", "can take 35s"),
        ("--pre-stop https://me:secret@host/x?secret", "for https, use curl"),
        ("--pre-stop http://host/${NOPE}", "NOPE is not set"),
        ("--stop-file /no/such/file", "/no/such does not exist"),
        ("--workdir /no/such", "cannot enter the working directory /no/such"),
        ("--user nobody-here", "no such user"),
        ("--health 192.0.2.77:1", "cannot listen"),
    ] {
        let ended = sandbox.run(&format!("drainit {options} app quit"));
        assert_eq!(ended.exited(125).said(&[message]).never("secret").lines.len(), 1, "{ended:#?}");
    }
    sandbox.run("drainit").exited(125).said(&["no command"]);
    sandbox.run("drainit --grace").exited(125).said(&["--grace needs a value: a duration"]);
    let launch = sandbox.launch("drainit app").env("DRAINIT_WAIT_ALL", "maybe");
    launch
        .spawn()
        .finish()
        .exited(125)
        .said(&[r#"DRAINIT_WAIT_ALL: "maybe" is not accepted; give 1, 0, true"#]);
}

#[test]
fn settings_come_from_the_environment_and_are_kept_from_the_app() {
    let sandbox = Sandbox::new();
    let launch =
        sandbox.launch("drainit sh -c 'env; exit 7'").env("DRAINIT_OK_EXIT", " 7\r").env("DRAINIT_GRACE", "");
    let ended = launch.env("DRAINIT_GRAEC", "5").spawn().finish();
    ended
        .exited(0)
        .said(&["DRAINIT_GRAEC is not a setting; the nearest is DRAINIT_GRACE"])
        .never("DRAINIT_OK_EXIT=")
        .never("DRAINIT_GRACE=");
}

#[test]
fn json_lines_are_json_errors_included() {
    let ended = Sandbox::new().run(r#"drainit --grace 'a"b' --log-format JSON app"#);
    assert!(
        ended.lines[0]
            .starts_with(r#"{"source":"drainit","level":"error","message":"--grace: \"a\"b\" is not"#),
        "{ended:?}"
    );
}

#[test]
fn help_version_and_licence() {
    let sandbox = Sandbox::new();
    sandbox.run("drainit -h").exited(0).said(&["Usage: drainit", "--drain-quiet DURATION"]);
    sandbox.run("drainit -V").exited(0).said(&[concat!("drainit ", env!("CARGO_PKG_VERSION"))]);
    for flag in ["-l", "-L", "--license"] {
        sandbox.run(&format!("drainit {flag}")).exited(0).said(&["MIT License"]);
    }
}

#[test]
fn explain_prints_the_plan_and_runs_nothing() {
    let ended = Sandbox::new()
        .run("drainit --explain --grace 25 --pre-stop a --drain 5 --escalate 8:INT --post-stop b app");
    let plan = [
        "0s  pre-stop hook a",
        "5s  drain for 5s",
        "10s  the app is told",
        "18s  escalate to SIGINT",
        "25s  SIGKILL",
        "25s  post-stop",
    ];
    ended
        .exited(0)
        .said(&plan)
        .said(&["terminationGracePeriodSeconds: 31", "docker stop -t 31"])
        .never("app ready");
}

#[test]
fn expand_env_keeps_each_value_one_word() {
    let sandbox = Sandbox::new();
    let line = "printf '<%s>' '${A}' 'x${B:-y z}' '$A'";
    assert_eq!(
        sandbox.launch(&format!("drainit --expand-env {line}")).env("A", "a *").spawn().finish().lines,
        ["<a *><xy z><$A>"]
    );
    assert_eq!(sandbox.run(&format!("drainit {line}")).lines, ["<${A}><x${B:-y z}><$A>"]);
}

#[test]
fn workdir_is_the_apps_and_the_hooks() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.dir.join("sub")).unwrap();
    assert_eq!(sandbox.run("drainit --workdir sub --post-stop pwd pwd").exited(0).count("/sub"), 2);
}

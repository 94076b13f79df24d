use super::hook::{Hook, HookKind, Job};
use super::*;

/// `line` is split as a shell would. Words before the program's name are variables.
pub fn read(line: &str) -> Result<Config, String> {
    let words = shlex::split(line).unwrap();
    let (env, args) = words.split_at(words.iter().position(|word| !word.contains('=')).unwrap());
    let mut config = Config::default();
    let secrets = |words: &[String]| words.iter().map(|word| Secret::new(word.as_bytes())).collect();
    config.read(secrets(args), secrets(env)).map(|()| config)
}

fn refusal(line: &str) -> String {
    read(line).err().unwrap_or_else(|| panic!("accepted: {line}"))
}

#[test]
fn durations_as_people_type_them() {
    let typed = ["30", "1.5s", "500ms", "1m30s", "30 s", "30S", " 30\r", ".25", "2 Minutes", "0"];
    let read = typed.map(|text| values::duration(text).map(|duration| duration.as_millis()));
    assert_eq!(read, [30_000, 1500, 500, 90_000, 30_000, 30_000, 30_000, 250, 120_000, 0].map(Some));
    for bad in ["", "s", "-1", "1,5s", "1m30", "31d", "18446744073709551615s 1000000000ns", "1e3", "\"30\""] {
        assert_eq!(values::duration(bad), None, "{bad}");
    }
}

#[test]
fn a_flag_beats_its_variable_even_a_bad_one_and_replaces_its_list() {
    let config =
        read("DRAINIT_GRACE=bad DRAINIT_OK_EXIT=1,2 DRAINIT_TARGET=group drainit --grace 7 -e 3 -c app")
            .unwrap();
    assert_eq!(
        (config.grace, config.ok_exit, config.target),
        (Some(Duration::from_secs(7)), vec![3], Target::Child)
    );
}

#[test]
fn the_last_flag_wins() {
    assert_eq!(read("drainit -c -g app").unwrap().target, Target::Group);
    assert_eq!(read("drainit -g --target=APP app").unwrap().target, Target::App);
}

#[test]
fn variables_as_people_type_them() {
    let line = "'drainit_wait_all = YES\r' DRAINIT_LOG_REAPED=Off DRAINIT_GRACE= 'DRAINIT_REWRITE=term : quit, 1:0,' DRAINIT_VERBOSE=2 \
                'DRAINIT_PRE_STOP=a\r\n\r\nb\r\n' 'DRAINIT_RESTART=On-Failure: 3' DRAINIT_VERSION=9 KEPT=1 drainit app";
    let config = read(line).unwrap();
    assert_eq!((config.wait_all, config.log_reaped, config.grace, config.verbosity), (true, false, None, 2));
    assert_eq!(config.rewrites, [(Signal::TERM, Some(Signal::QUIT)), (Signal::HUP, None)]);
    assert_eq!(
        (config.hooks.of(HookKind::PreStop).count(), config.restart),
        (2, Restart::OnFailure { limit: Some(3) })
    );
    assert_eq!(
        config.env.0.iter().map(Secret::expose).collect::<Vec<_>>(),
        [&b"DRAINIT_VERSION=9"[..], b"KEPT=1"]
    );
    assert!(config.warnings.is_empty());
}

#[test]
fn the_peers_flags_and_variables() {
    let config = read(
        "TINI_SUBREAPER= TINI_VERBOSITY=2 DUMB_INIT_SETSID=0 /sbin/tini -sgw -p SIGKILL -e143 -v -- app",
    )
    .unwrap();
    assert_eq!(
        (config.target, config.verbosity, config.parent_death, config.ok_exit),
        (Target::Group, 2, Some(Signal::KILL), vec![143])
    );
    assert_eq!(read("TINI_KILL_PROCESS_GROUP= catatonit app").unwrap().target, Target::Child);
    assert_eq!(read("TINI_KILL_PROCESS_GROUP= drainit app").unwrap().target, Target::Group);
}

#[test]
fn hooks_by_their_form() {
    let shown = |typed: &str| Hook::parse(typed.as_bytes()).map(|hook| hook.to_string());
    assert_eq!(shown("Signal: usr1").unwrap(), "signal:SIGUSR1");
    assert_eq!(shown("delete  HTTP://u:p@h/a?b").unwrap(), "DELETE http://h");
    assert_eq!(
        ["SIGWINCH", "USR1", "sighup"].map(|typed| shown(typed).unwrap()),
        ["signal:SIGWINCH", "signal:SIGUSR1", "signal:SIGHUP"]
    );
    assert_eq!(["stop", "kill", "term"].map(|typed| shown(typed).unwrap()), ["stop", "kill", "term"]);
    assert_eq!(
        ["h:9000/x", "post localhost/x"].map(|typed| shown(typed).unwrap()),
        ["GET http://h:9000", "POST http://localhost"]
    );
    assert_eq!(shown("http://me:pass/word@h/").unwrap(), "GET http://me...");
    assert_eq!(shown("head -1 file").unwrap(), "head");
    assert_eq!(shown("curl https://h/?token").unwrap(), "curl");
    for bad in
        ["", "signal:NOPE", "https://h/", "POST https://h/", "POST h/x", "POST http://h/ {}", "sh -c 'open"]
    {
        assert!(shown(bad).is_none(), "{bad}");
    }
}

#[test]
fn a_header_or_body_belongs_to_the_hook_before_it_or_else_to_all() {
    let config = read("'DRAINIT_HOOK_HEADER=All: 1' drainit --hook-body b --pre-stop http://h --post-stop 'PUT http://h' --hook-body own app").unwrap();
    let extras = |kind| match config.hooks.of(kind).next().unwrap().1 {
        Hook::Http(template) => {
            (template.extras.headers.len(), template.extras.body.as_ref().map(|body| body.expose().to_vec()))
        }
        _ => panic!("not a request"),
    };
    assert_eq!([extras(HookKind::PreStop), extras(HookKind::PostStop)], [(1, None), (1, Some("own".into()))]);
    assert!(!refusal("drainit --pre-stop cmd --hook-header 'Token: secret' app").contains("secret"));
}

#[test]
fn a_plan_has_to_leave_the_app_some_of_the_grace() {
    let plan =
        "--pre-stop a --pre-stop signal:HUP --hook-timeout 2 --hook-retries 1 --drain 5.75 --post-stop b app";
    assert!(
        refusal(&format!("drainit --grace 10 {plan}")).contains("(4.25s) and --drain (5.75s) can take 10s")
    );
    assert!(read(&format!("drainit --grace 10.001 {plan}")).is_ok());
    assert!(read("drainit --grace 0 app").is_ok());
    assert!(refusal("drainit --grace 10 --drain 5 --escalate 5:INT app").contains("too late"));
    assert!(read("drainit --grace 10 --drain 5 --drain-quiet 1 --escalate 5:INT app").is_ok());
}

#[test]
fn settings_that_contradict_each_other() {
    for (line, cause) in [
        ("drainit -P app", "takes no command"),
        ("drainit --port none --port 80 app", "--port"),
        ("drainit --port none --drain 2 --drain-quiet 1 app", "--port is none"),
        ("drainit --post-stop signal:HUP app", "no app to signal"),
        ("U=http://h drainit --pre-stop '${U}/a?secret' app", "a URL's http://"),
        ("drainit --pre-stop '\"POST http://h/a?secret\"' app", "a URL's http://"),
        ("drainit --health :81 --port 80,81 app", "not that of --health"),
        ("drainit -c --app x app", "--target app"),
        ("drainit --install /x app", "take no command"),
        ("drainit --stop-timeout 5 app", "nearest is --grace"),
        ("drainit --hook-timout 5 app", "nearest is --hook-timeout"),
        ("drainit --single app", "unknown option"),
        ("dumb-init --ver app", "unknown option"),
        ("'DRAINIT_GRACE=25s # long' drainit app", "no quotes or comment"),
        ("drainit --stop-on KILL app", "other than KILL"),
        ("drainit --health 8081 app", "0.0.0.0:8081"),
    ] {
        assert!(refusal(line).contains(cause), "{line}");
    }
}

/// What the last hook runs or sends.
pub fn filled(line: &str) -> Result<String, String> {
    let config = read(line)?;
    let (_, _, hook) = config.hooks.all().last().unwrap();
    let words = match hook.job(&config.env)?.unwrap() {
        Job::Http(request) => vec![request.message],
        Job::Command(words) => words,
    };
    Ok(words.iter().map(|word| String::from_utf8_lossy(word.expose())).collect::<Vec<_>>().join("|"))
}

fn command(variables: &str, hook: &str) -> Result<String, String> {
    filled(&format!("{variables} drainit --pre-stop {} app", shlex::try_quote(hook).unwrap()))
}

#[test]
fn a_shell_expands_its_own_script_and_no_other_code_takes_a_value() {
    for (hook, wanted) in [
        ("sh -c 'echo \"${A}\" $${B}' ${A}", "sh|-c|echo \"${A}\" ${B}|x;y"),
        ("timeout 5 /bin/bash -euo pipefail -c -- ${A}", "timeout|5|/bin/bash|-euo|pipefail|-c|--|${A}"),
        ("${SH} -ec ${A}", "dash|-ec|${A}"),
        ("su app -c ${A}", "su|app|-c|${A}"),
        ("wc -c ${A}", "wc|-c|x;y"),
        ("python3 tool.py -c ${A}", "python3|tool.py|-c|x;y"),
    ] {
        assert_eq!(command("A='x;y' SH=dash", hook).as_deref(), Ok(wanted));
    }
    for hook in [
        "python3 -u -c 'print(\"${A}\")'",
        "node -e ${A}",
        "env perl -e ${A}",
        "node --eval=${A}",
        "python3 -c${A}",
        "su me --command=${A}",
        "node -r x -e ${A}",
        "awk ${A}",
    ] {
        assert!(command("A=x", hook).unwrap_err().contains("run as code"), "{hook}");
    }
    for (words, last) in
        [("bash -co pipefail", "${A}"), ("bash -c -o pipefail", "${A}"), ("bash job.sh -c", "x")]
    {
        let config = read(&format!("A=x drainit --expand-env {words} ${{A}}")).unwrap();
        assert_eq!(config.command.last().unwrap().expose(), last.as_bytes(), "{words}");
    }
    let config = read("A='x;y' drainit --expand-env sh -c 'echo ${A}' ${A}").unwrap();
    assert_eq!(
        config.command.iter().map(Secret::expose).collect::<Vec<_>>()[2..],
        [&b"echo ${A}"[..], b"x;y"]
    );
}

#[test]
fn a_value_that_would_name_something_else_is_refused() {
    for (variables, hook) in [
        ("ID=", "DELETE http://h/instances/${ID}"),
        ("'ID= \r'", "DELETE http://h/instances?id=${ID}"),
        ("ID=", "DELETE http://h/instances/${NONE:-${ID}}"),
        ("ID=..", "DELETE http://h/instances/${ID}"),
        ("ID=", "curl -X DELETE http://h/instances/${ID}"),
        ("ID=", "http://${ID}:80/"),
        ("ID=x/y@z", "http://${ID}/"),
    ] {
        assert!(command(variables, hook).is_err(), "{variables} {hook}");
    }
    assert!(command("ID=", "http://h/a?b=${ID:-}").unwrap().starts_with("GET /a?b= "));
    assert_eq!(command("ID=", "notify ${ID}").unwrap(), "notify|");
}

#[test]
fn a_host_and_credentials_come_from_variables_too() {
    let message = command("'V6=fd00::1\r' PASS=p@ss", "HTTP://me:${PASS}@${V6}:81?x#top").unwrap();
    assert!(
        message.starts_with("GET /?x HTTP/1.1\r\nHost: [fd00::1]:81\r\n")
            && message.contains("Authorization: Basic bWU6cEBzcw==\r\n")
    );
}

#[test]
fn a_body_takes_a_value_only_where_it_can_be_escaped() {
    let body = |kind: &str, body: &str, value: &str| {
        let line = format!(
            "'A={value}' drainit --pre-stop 'POST http://h/' --hook-header 'content-type: {kind}' --hook-body '{body}' app"
        );
        filled(&line).ok().map(|message| message.split_once("\r\n\r\n").unwrap().1.to_owned())
    };
    assert_eq!(body("application/json", "[${A}]", "-1.5").unwrap(), "[-1.5]");
    assert_eq!(body("application/x+JSON; v=1", r#"["\"${A}"]"#, "\"").unwrap(), r#"["\"\""]"#);
    assert_eq!(
        body("text/xml", r#"<a b="${A}">${A}</a>"#, "<&").unwrap(),
        r#"<a b="&#60;&#38;">&#60;&#38;</a>"#
    );
    assert_eq!(body("text/plain", "is ${A}", "<&").unwrap(), "is <&");
    assert_eq!(body("text/yaml", "a: b", "").unwrap(), "a: b");
    for (kind, text) in [
        ("application/json", "[${A}]"),
        ("application/json", r#"["\${A}"]"#),
        ("text/xml", "<a ${A}/>"),
        ("text/yaml", "a: ${A}"),
    ] {
        assert_eq!(body(kind, text, "1,2"), None, "{text}");
    }
}

#[test]
fn a_header_that_follows_no_hook_goes_to_one_host() {
    let hooks = |second| format!("--pre-stop http://a:1/ --post-stop {second} app");
    assert!(
        refusal(&format!("drainit --hook-header 'Token: x' {}", hooks("http://b/"))).contains("two hosts")
    );
    assert!(
        refusal(&format!("H=b 'DRAINIT_HOOK_HEADER=Token: x' drainit {}", hooks("'http://${H}/'")))
            .contains("two hosts")
    );
    assert!(read(&format!("drainit --hook-header 'Token: x' {}", hooks("http://A:2/"))).is_ok());
    assert!(
        read(&format!("drainit --hook-header 'Token: x' {}", hooks("http://b/ --hook-header 'token: y'")))
            .is_ok()
    );
    assert!(
        read(&format!("drainit --hook-header 'Content-Type: text/plain' {}", hooks("http://b/"))).is_ok()
    );
}

#[test]
fn what_only_a_shell_would_do_draws_a_warning() {
    let warns = |hook: &str| {
        !read(&format!("id=1 drainit --pre-stop {} app", shlex::try_quote(hook).unwrap()))
            .unwrap()
            .warnings
            .is_empty()
    };
    for hook in [
        "a|b",
        "a >b",
        "a; b",
        "a&&b",
        "a &",
        "M=1 a",
        "rm *.pid",
        "a $(b)",
        "a $PID",
        "http://h/$ID",
        "http://h/$id",
    ] {
        assert!(warns(hook), "{hook}");
    }
    for hook in
        ["a 'b|c' \\;", "curl http://h/?a=1&b=2", "sh -c 'kill $PID'", "a --b=c", "http://h/?$filter=x"]
    {
        assert!(!warns(hook), "{hook}");
    }
}

#[test]
fn a_services_variables_and_a_modes_are_not_settings() {
    let links = "DRAINIT_PORT=tcp://10.0.0.1:80 DRAINIT_SERVICE_HOST=h DRAINIT_WEB_SERVICE_PORT_HTTP=80 DRAINIT_WEB_PORT=udp://h:1 DRAINIT_PORT_80_TCP_PORT=80";
    let config = read(&format!("{links} drainit app")).unwrap();
    assert_eq!((config.env.0.len(), config.warnings.len(), config.ports), (5, 0, Ports::Found));
    let config =
        read("DRAINIT_EXPLAIN=1 DRAINIT_PROBE=http://h/ DRAINIT_INSTALL=/x DRAINIT_HELP=1 drainit app")
            .unwrap();
    assert!(matches!(config.mode, Mode::Run) && config.warnings.len() == 4);
}

#[test]
fn explain_is_about_the_container_only_when_it_is_alone() {
    let lines = [
        "DRAINIT_GRACE=5 drainit --explain --log-format json",
        "drainit --explain app",
        "drainit --explain --pause",
        "drainit --grace 5 --explain",
    ];
    assert_eq!(
        lines.map(|line| matches!(read(line).unwrap().mode, Mode::ExplainContainer)),
        [true, false, false, false]
    );
    assert!(lines[1..].iter().all(|line| matches!(read(line).unwrap().mode, Mode::Explain)));
}

#[test]
fn dumb_inits_own_leniency() {
    let config = read("dumb-init --single --rew 17:0 -r15:3 app").unwrap();
    assert_eq!((config.target, config.rewritten(Signal::TERM)), (Target::Child, Some(Signal::QUIT)));
}

#[test]
fn the_reference_page_has_the_help_and_a_word_on_every_option() {
    let page = include_str!("../../docs/options.md");
    assert!(page.contains(&options::help()), "paste the output of --help into docs/options.md");
    let prose = page.replace(&options::help(), "");
    for option in options::OPTIONS.iter().filter(|option| option.has_variable()) {
        assert!(prose.contains(&format!("--{}", option.long)), "--{}", option.long);
    }
}

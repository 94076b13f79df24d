//! A password in a command, a URL, a header or a variable reaches no output.

use crate::support::Sandbox;

#[test]
fn no_mistake_and_no_failure_shows_one() {
    let sandbox = Sandbox::new();
    sandbox.touch("plain s3cret");
    for line in [
        "'app --password s3cret'",
        "'./plain s3cret'",
        "PASSWORD=s3cret app",
        "--expand-env '${COMMAND}'",
        "--expand-env '${TOKEN}'",
        "--post-stop '${COMMAND}' true",
        "--post-stop \"'notify --token s3cret'\" true",
        "--post-stop 'false s3cret' true",
        "--post-stop 'POST http://me:s3cret@127.0.0.1:1/services/s3cret?s3cret' --hook-body s3cret --hook-header 'X: s3cret' true",
        "--explain --pre-stop 'POST http://127.0.0.1:1/services/s3cret' --stop-with 'notify s3cret'",
        "--pre-stop http://127.0.0.1:1/ --hook-header Authorization: s3cret true",
        "--probe http://127.0.0.1:1/s3cret",
        "--user app:s3cret true",
        "--grace 100ms sh -c 'kill $PPID; trap : TERM; while :; do sleep 1; done # s3cret' s3cret",
    ] {
        let launch = sandbox
            .launch(&format!("drainit -vv {line}"))
            .env("COMMAND", "notify --token s3cret")
            .env("TOKEN", "s3cret");
        let ended = launch.spawn().finish();
        assert!(!ended.never("s3cret").lines.is_empty(), "{line}");
    }
}

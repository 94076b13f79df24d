//! `--health` and `--probe`.

use crate::support::http::{Connection, Server, free_port, get};
use crate::support::{Sandbox, eventually};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub fn state(port: u16) -> [u16; 2] {
    [get(port, "/ready"), get(port, "/live")]
}

#[test]
fn ready_while_the_app_listens_and_no_stop_has_begun() {
    let sandbox = Sandbox::new();
    let (_neighbour, port) = (Server::new(), free_port());
    let script = "echo starting; until [ -e go ]; do sleep 0.01; done; app listen hold";
    let mut run = sandbox.launch(&format!("drainit --health 127.0.0.1:{port} sh -c '{script}'")).spawn();
    run.expect("starting");
    assert_eq!(state(port), [503, 200]);
    sandbox.touch("go");
    let app_port = run.expect("app ready").parse().unwrap();
    assert_eq!(state(port), [200, 200]);
    run.signal("TERM");
    run.expect("got SIGTERM");
    assert_eq!(state(port), [503, 200]);
    get(app_port, "/close");
    std::thread::sleep(std::time::Duration::from_millis(2200));
    assert_eq!(state(port), [503, 200]);
}

#[test]
fn not_live_once_the_app_has_listened_and_stays_closed() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let run = sandbox.start(&format!("drainit --health 127.0.0.1:{port} app listen"));
    assert_eq!(state(port), [200, 200]);
    get(run.port, "/close");
    assert_eq!(get(port, "/ready"), 503);
    eventually("/live fails", || get(port, "/live") == 503);
}

#[test]
fn the_time_that_a_port_may_be_closed_counts_from_when_it_was_found_so() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let run = sandbox.start(&format!("drainit --health 127.0.0.1:{port} app listen"));
    assert_eq!(state(port), [200, 200]);
    std::thread::sleep(std::time::Duration::from_millis(2200));
    get(run.port, "/close");
    assert_eq!(get(port, "/live"), 200);
}

#[test]
fn a_listener_in_one_child_among_many_is_the_apps() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let script = "for i in $(seq 40); do app name=worker & done; app listen & exec app name=master";
    let _run = sandbox.launch(&format!("drainit --health 127.0.0.1:{port} sh -c")).args([script]).ready();
    assert_eq!(get(port, "/ready"), 200);
}

#[test]
fn a_bare_port_is_served_on_both_families() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let _run = sandbox.start("drainit --health :8081 app listen");
    for host in ["127.0.0.1", "::1"] {
        assert_eq!(
            Connection::over(std::net::TcpStream::connect((host, 8081)).unwrap()).ask("/ready").status(),
            200
        );
    }
}

#[test]
fn port_says_which_ports_count() {
    let sandbox = Sandbox::new();
    let own = Server::new();
    for (ports, ready) in
        [("none".into(), 200), (own.port().to_string(), 200), (format!("{},1", own.port()), 503)]
    {
        let port = free_port();
        let _run = sandbox.start(&format!("drainit --health :{port} --port {ports} app"));
        assert_eq!(get(port, "/ready"), ready);
    }
}

#[test]
fn it_only_reports() {
    let sandbox = Sandbox::new();
    let port = free_port();
    let _run = sandbox.start(&format!("drainit --health 127.0.0.1:{port} --port none app"));
    for (request, status) in [
        ("POST /ready HTTP/1.1", 405),
        ("GET /stop HTTP/1.1", 404),
        ("\x01", 400),
        ("GET http://host:1/ready HTTP/1.1", 200),
        ("GET http://ready HTTP/1.1", 404),
        ("HEAD /ready?x=1 HTTP/1.0", 200),
    ] {
        assert_eq!(Connection::to(port).send(&format!("{request}\r\n\r\n")).status(), status);
    }
    assert_eq!(Connection::to(port).send("GET /re").send("ady HTTP/1.1\r\n").send("\r\n").status(), 200);
}

#[test]
fn a_thousand_bad_clients_lock_out_no_probe_and_hold_up_no_stop_or_deadline() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    let sandbox = Sandbox::new();
    for (limit, grace, hold) in [(1024, "", ""), (20, "", ""), (1024, "--grace 1s", "hold")] {
        let port = free_port();
        let launch = sandbox.launch(&format!(
            "drainit {grace} --health 127.0.0.1:{port} sh -c 'app listen {hold} exit=7; true'"
        ));
        let run = launch.before(move || setrlimit(Resource::RLIMIT_NOFILE, limit, limit).unwrap()).ready();
        let oversized = format!("GET /{}", "x".repeat(20_000));
        let mut clients = Vec::new();
        for text in ["", "GET /ready HT", &oversized, "\0\0\0"].iter().cycle().take(1000) {
            let mut client = Connection::to(port);
            let _ = std::io::Write::write_all(client.0.get_mut(), text.as_bytes());
            clients.push(client);
        }
        assert_eq!(state(port), [200, 200]);
        assert!(run.descriptors().len() < 80);
        match hold {
            "" => _ = run.stop().exited(7).silent(),
            _ => _ = run.stop().exited(137).said(&["got SIGTERM", "--grace is over"]),
        }
    }
}

#[test]
fn nothing_listens_unless_asked() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --grace 9 --drain 2 --drain-quiet 1 --pre-stop true app");
    run.sync();
    assert!(!run.descriptors().iter().any(|fd| fd.starts_with("socket:") || fd.contains("inotify")));
}

#[test]
fn probe_works_with_sigchld_ignored_on_entry() {
    use nix::sys::signal::{SIGCHLD, SigHandler, signal};
    let sandbox = Sandbox::new();
    let server = sandbox.start("drainit app listen");
    // SAFETY: no handler is installed.
    let ignore = || _ = unsafe { signal(SIGCHLD, SigHandler::SigIgn) }.unwrap();
    let probe = sandbox.launch(&format!("drainit --probe http://127.0.0.1:{}/", server.port));
    probe.before(ignore).spawn().finish().exited(0).silent();
}

#[test]
fn probe_exits_0_on_2xx_and_3xx_and_1_otherwise() {
    let sandbox = Sandbox::new();
    let server = Server::new();
    let line = format!("drainit --probe http://127.0.0.1:{}/ready", server.port());
    for (status, code) in [(200, 0), (302, 0), (404, 1), (503, 1)] {
        // A HEALTHCHECK has the container's settings in its environment.
        let run = sandbox.launch(&line).env("DRAINIT_DRAIN_QUIET", "1s").spawn();
        assert!(server.answer(status).starts_with("GET /ready "));
        run.finish().exited(code);
    }
    sandbox.run(&format!("{line} --hook-timeout 100ms")).exited(1).said(&["no answer within 0.1s"]);
    sandbox.run("drainit --probe http://127.0.0.1:1/").exited(1).said(&["refused"]);
}

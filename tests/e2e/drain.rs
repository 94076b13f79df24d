//! The default drain, `--drain` and `--drain-quiet`, with real sockets.

use crate::support::http::{Connection, Server, free_port, get};
use crate::support::{Run, Sandbox, eventually};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Longer than the quiet period by enough that a drain blind to the traffic would have ended.
const BUSY_FOR: Duration = Duration::from_millis(2500);

/// An app with no TERM handler, which any early stop would catch out. Only quiet can end this drain.
fn draining(sandbox: &Sandbox, options: &str, listen: &str) -> Run {
    let run = sandbox
        .start(&format!("drainit --drain 1h --drain-quiet 1s {options} sh -c 'app bare {listen}; true'"));
    run.signal("TERM");
    run
}

fn repeat_for(period: Duration, mut request: impl FnMut()) {
    let began = Instant::now();
    while began.elapsed() < period {
        request();
        sleep(Duration::from_millis(50));
    }
}

#[track_caller]
fn ends_quietly(run: Run) {
    run.finish().exited(143).silent();
}

#[test]
fn the_app_serves_through_the_drain_and_is_told_after_it() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --drain 1500ms app listen exit=7");
    let began = Instant::now();
    run.signal("TERM");
    run.await_signals_taken();
    assert_eq!(get(run.port, "/"), 200);
    run.expect("got SIGTERM");
    assert!(began.elapsed() >= Duration::from_millis(1500));
    run.finish().exited(7);
}

#[test]
fn short_connections_keep_the_drain_going_on_ipv4_and_ipv6() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    for host in ["127.0.0.1", "[::1]"] {
        let run = draining(&sandbox, "", &format!("listen={host}:0"));
        let connect = || Connection::over(TcpStream::connect(format!("{host}:{}", run.port)).unwrap());
        repeat_for(BUSY_FOR, || assert_eq!(connect().ask("/").status(), 200));
        ends_quietly(run);
    }
}

#[test]
fn a_kept_alive_connection_counts_while_it_is_used_and_not_once_idle() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let run = draining(&sandbox, "", "listen");
    let (mut used, _never_used) = (Connection::to(run.port), Connection::to(run.port));
    repeat_for(BUSY_FOR, || assert_eq!(used.ask("/").status(), 200));
    ends_quietly(run);
}

#[test]
fn a_request_that_is_owed_a_reply_keeps_the_drain_going() {
    needs!(namespaces);
    for earlier_requests in [0, 3] {
        let sandbox = Sandbox::new();
        let mut run = draining(&sandbox, "", "listen");
        let mut client = Connection::to(run.port);
        (0..earlier_requests).for_each(|_| assert_eq!(client.ask("/").status(), 200));
        client.ask("/slow");
        run.expect("is working");
        sleep(BUSY_FOR);
        sandbox.release();
        assert_eq!(client.status(), 200);
        ends_quietly(run);
    }
}

#[test]
fn traffic_to_other_ports_and_to_the_health_port_does_not_count() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let (other, health) = (Server::new(), free_port());
    let mut run =
        draining(&sandbox, &format!("--health 127.0.0.1:{health} --post-stop 'app name=hook'"), "listen");
    let deadline = Instant::now() + Duration::from_secs(30);
    // The post-stop hook keeps the health port open, and shows that the drain has ended.
    while !run.has_said("hook ready") {
        assert!(Instant::now() < deadline, "the drain never ended");
        assert_eq!(get(health, "/live"), 200);
        let mut outgoing = Connection::to(other.port());
        outgoing.ask("/");
        other.answer(200);
        assert_eq!(outgoing.status(), 200);
        drop(outgoing);
        sleep(Duration::from_millis(50));
    }
}

#[test]
fn probes_that_send_nothing_do_not_count() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let mut run = draining(&sandbox, "", "listen");
    eventually("the drain ends", || {
        drop(TcpStream::connect(("127.0.0.1", run.port)));
        sleep(Duration::from_millis(200));
        !run.is_running()
    });
    ends_quietly(run);
}

#[test]
fn a_listener_that_opens_during_the_drain_counts() {
    needs!(namespaces);
    let sandbox = Sandbox::new();
    let script = "app name=metrics bare listen & until [ -e go ]; do sleep 0.01; done; app bare listen; true";
    let mut run = sandbox.launch("drainit --drain 1h --drain-quiet 1s sh -c").args([script]).spawn();
    let mut keeper = Connection::to(run.expect("metrics ready").parse().unwrap());
    keeper.send("GET / HT");
    run.signal("TERM");
    run.await_signals_taken();
    sandbox.touch("go");
    let mut client = Connection::to(run.expect("app ready").parse().unwrap());
    client.ask("/slow");
    drop(keeper);
    sleep(BUSY_FOR);
    sandbox.release();
    assert_eq!(client.status(), 200);
    run.finish().exited(143);
}

/// How long after TERM the app was told, with a request in flight that is never answered, or with none.
fn told_after(launch: impl FnOnce(&Sandbox) -> Run, in_flight: bool) -> Duration {
    let sandbox = Sandbox::new();
    let mut run = launch(&sandbox);
    let _client = in_flight.then(|| {
        let mut client = Connection::to(run.port);
        client.ask("/slow");
        run.expect("is working");
        client
    });
    let began = Instant::now();
    run.signal("TERM");
    run.expect("got SIGTERM");
    began.elapsed()
}

#[test]
fn drain_is_the_upper_bound() {
    assert!(
        told_after(|sandbox| sandbox.start("drainit --drain 500ms --drain-quiet 50ms app listen"), true)
            >= Duration::from_millis(500)
    );
}

#[test]
fn where_it_cannot_tell_it_waits_the_full_drain_and_says_so() {
    let sandbox = Sandbox::new();
    let (init, server) = ("drainit --drain 300ms --drain-quiet 10ms", Server::new());
    let blind = sandbox
        .launch(&format!("{init} --port {} app", server.port()))
        .refusing(&[libc::SYS_socket], libc::EPERM);
    for (launch, why) in [
        (sandbox.launch(&format!("{init} app")), "no TCP port"),
        (sandbox.launch(&format!("{init} --port 1 app listen")), "no TCP port"),
        (blind, "the kernel will not show"),
    ] {
        let (run, began) = (launch.ready(), Instant::now());
        run.stop().said(&[why, "got SIGTERM"]);
        assert!(began.elapsed() >= Duration::from_millis(300));
    }
}

#[test]
fn by_default_an_app_with_no_handler_finishes_the_request_in_flight() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("drainit --grace 1h sh -c 'app bare listen; true'");
    let mut client = Connection::to(run.port);
    client.ask("/slow");
    run.expect("is working");
    run.signal("TERM");
    // Past the limit for an app that has a handler.
    sleep(BUSY_FOR);
    sandbox.release();
    assert_eq!(client.status(), 200);
    run.finish().exited(143).silent();
}

#[test]
fn by_default_an_app_with_a_handler_is_told_though_a_reply_is_owed() {
    assert!(
        told_after(|sandbox| sandbox.start("drainit --grace 1h app listen"), true) >= Duration::from_secs(2)
    );
}

#[test]
fn on_kubernetes_a_server_is_left_to_serve_while_it_may_be_routed_to() {
    needs!(namespaces);
    for options in ["", "--drain 1h --drain-quiet 10ms"] {
        let launch = |sandbox: &Sandbox| {
            sandbox
                .launch(&format!("drainit {options} app listen=0.0.0.0:0"))
                .env("KUBERNETES_SERVICE_HOST", "h")
                .ready()
        };
        assert!(told_after(launch, false) >= Duration::from_millis(1500));
    }
}

#[test]
fn by_default_a_worker_and_an_idle_or_local_server_are_told_before_the_next_signal() {
    let (sandbox, _neighbour) = (Sandbox::new(), std::net::TcpListener::bind("0.0.0.0:0").unwrap());
    for (app, cluster) in [("app", "h"), ("app listen", "h"), ("app listen=0.0.0.0:0", "")] {
        let mut run =
            sandbox.launch(&format!("drainit {app} hold")).env("KUBERNETES_SERVICE_HOST", cluster).ready();
        let _idle = (run.port != 0)
            .then(|| Connection::to(run.port))
            .map(|mut client| (client.ask("/").status(), client));
        run.signal("TERM");
        run.await_signals_taken();
        run.sync();
        assert!(run.has_said("got SIGTERM"), "{app}");
    }
}

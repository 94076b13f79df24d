//! Netlink answers, health requests and HTTP responses.
#![no_main]

use drainit::http::{client, health};
use drainit::inspect::{diag, sockets};
use drainit::watch::answers::AnswerWatch;
use drainit::watch::quiet::{QuietWatch, Sample};
use std::time::{Duration, Instant};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (mut sockets, now) = (Vec::new(), Instant::now());
    diag::parse(data, &mut sockets);
    AnswerWatch::new(Some(now), now + Duration::from_secs(1), vec![0], &sockets).observe(now, &sockets);
    let mut watch = QuietWatch::new(None, Duration::from_secs(1), now, now);
    watch.ports.push(0);
    watch.observe(now, &Sample { counters: sockets::parse_counters(data).unwrap_or_default(), sockets });
    health::respond(data, &mut |_| true);
    let _ = client::final_status(data);
});

//! The default drain: until no reply is owed, and never for long.

use super::Verdict;
use super::replies::{is_clearly_owed, may_be_owed};
use crate::inspect::sockets::{Exchange, Socket, State};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(10);

pub struct AnswerWatch {
    /// Until then Kubernetes may be routing to the app.
    least: Option<Instant>,
    most: Instant,
    ports: Vec<u16>,
    /// For an app that would drop them: the requests that were in flight at the start, by their ends.
    in_flight: Vec<(u32, Exchange)>,
}

/// Those of `sockets` that are connections to one of `ports`.
pub fn connections<'a>(sockets: &'a [Socket], ports: &'a [u16]) -> impl Iterator<Item = &'a Socket> + Clone {
    sockets.iter().filter(|socket| socket.state == State::Open && ports.contains(&socket.port))
}

impl AnswerWatch {
    /// `at_risk` are the connections of an app that would drop its requests.
    pub fn new(least: Option<Instant>, most: Instant, ports: Vec<u16>, at_risk: &[Socket]) -> Self {
        let in_flight = connections(at_risk, &ports)
            .filter_map(|socket| Some((socket.ends(), socket.exchange.filter(is_clearly_owed)?)));
        let mut in_flight: Vec<_> = in_flight.collect();
        in_flight.sort_unstable_by_key(|(ends, _)| *ends);
        Self { least, most, ports, in_flight }
    }

    pub fn observe(&mut self, now: Instant, sockets: &[Socket]) -> Verdict {
        if let Some(least) = self.least.map(|least| least.min(self.most)).filter(|&least| now < least) {
            return Verdict::NotYet(least);
        }
        let is_from_the_start = |socket: &Socket, exchange: &Exchange| {
            let first = self
                .in_flight
                .binary_search_by_key(&socket.ends(), |(ends, _)| *ends)
                .ok()
                .and_then(|place| self.in_flight.get(place));
            // With data both ways since, this is a later request.
            first.is_some_and(|(_, first)| {
                first.segments_sent == exchange.segments_sent
                    || first.segments_received == exchange.segments_received
            })
        };
        let holds_the_drain = |socket: &Socket| match socket.exchange {
            Some(exchange) if now >= self.most => {
                is_clearly_owed(&exchange) && is_from_the_start(socket, &exchange)
            }
            Some(exchange) if self.least.is_some() => may_be_owed(&exchange),
            Some(exchange) => is_clearly_owed(&exchange),
            None => self.least.is_some() && now < self.most,
        };
        let next = if now < self.most { self.most.min(now + INTERVAL) } else { now + INTERVAL };
        if connections(sockets, &self.ports).any(holds_the_drain) {
            Verdict::NotYet(next)
        } else {
            Verdict::Drained
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::super::replies::tests::exchange;
    use super::*;

    pub const APP: u16 = 80;

    pub fn socket(state: State, port: u16, peer_port: u16, exchange: Option<Exchange>) -> Socket {
        Socket { state, port, peer_port, on_loopback: false, local: true, uid: 0.into(), inode: 0, exchange }
    }

    /// At which of 0, 1.6 and 2.1 s the drain would end, with `now` open then.
    fn ends(is_routed: bool, at_risk: &[Socket], now: &[Socket]) -> [bool; 3] {
        let start = Instant::now();
        let after = |ms| start + Duration::from_millis(ms);
        let mut watch = AnswerWatch::new(is_routed.then(|| after(1500)), after(2000), vec![APP], at_risk);
        [0, 1600, 2100].map(|ms| watch.observe(after(ms), now) == Verdict::Drained)
    }

    #[test]
    fn it_waits_for_routing_and_for_replies_but_never_past_its_limit() {
        let open = |exchange| [socket(State::Open, APP, 5000, Some(exchange))];
        let (owed, ticket) =
            (open(exchange((5, 900), (1, 0), (40, 0))), open(exchange((9, 5), (2, 2), (640, 1300))));
        assert_eq!([ends(false, &[], &[]), ends(true, &[], &[])], [[true; 3], [false, true, true]]);
        assert_eq!([ends(false, &[], &owed), ends(true, &[], &owed)], [[false, false, true]; 2]);
        assert_eq!([ends(false, &[], &ticket), ends(true, &[], &ticket)], [[true; 3], [false, false, true]]);
        assert_eq!(ends(false, &[], &[Socket { port: 81, ..owed[0] }]), [true; 3]);
    }

    #[test]
    fn an_app_that_drops_requests_gets_longer_for_those_from_the_start_alone() {
        let request = |peer, count| {
            [socket(State::Open, APP, peer, Some(exchange((5, 900), (count, count - 1), (40, 0))))]
        };
        assert_eq!(ends(false, &request(1, 1), &request(1, 1)), [false; 3]);
        assert_eq!(
            [ends(false, &request(1, 1), &request(1, 2)), ends(false, &request(1, 1), &request(2, 1))],
            [[false, false, true]; 2]
        );
    }
}

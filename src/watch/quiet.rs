//! `--drain-quiet`: telling when the app's ports have gone quiet, from samples of the namespace's sockets.

use super::Verdict;
use super::answers::connections;
use super::replies::{HANDSHAKE_SEGMENTS, LEAST_REPLY, is_clearly_owed, may_be_owed};
use crate::inspect::sockets::{self, Counters, Exchange, Socket, State};
use std::time::{Duration, Instant};

const SAMPLES_PER_PERIOD: u32 = 10;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);
/// The IPv4 and TCP headers of a segment, bare and with timestamps, and the further options of a handshake.
const HEADERS: [u64; 2] = [40, 52];
const HANDSHAKE_OPTIONS: u64 = 32;

pub struct Sample {
    /// Its `opens` leave out those of our own health port.
    pub counters: Counters,
    pub sockets: Vec<Socket>,
}

/// One of the app's connections that has carried data.
#[derive(Clone, Copy)]
struct Connection {
    ends: u32,
    exchange: Exchange,
    /// What it sent last was seen to be too large for a protocol's own chatter.
    was_answered: bool,
}

pub struct QuietWatch {
    /// All that the app has been seen to listen on.
    pub ports: Vec<u16>,
    health_port: Option<u16>,
    period: Duration,
    least: Instant,
    last_traffic: Instant,
    /// In the last sample, by their ends.
    connections: Vec<Connection>,
    /// Every connection to another listener that any sample has shown.
    others: Vec<u32>,
    /// The last counters, with the highest count so far of connections that were not among `others`.
    last: Option<Counters>,
}

impl QuietWatch {
    pub fn new(health_port: Option<u16>, period: Duration, least: Instant, now: Instant) -> Self {
        Self {
            ports: Vec::new(),
            health_port,
            period,
            least,
            last_traffic: now,
            connections: Vec::new(),
            others: Vec::new(),
            last: None,
        }
    }

    pub fn observe(&mut self, now: Instant, sample: &Sample) -> Verdict {
        let (mut idle, mut current) = (Duration::MAX, Vec::new());
        for socket in connections(&sample.sockets, &self.ports) {
            let Some(exchange) = socket.exchange else { return Verdict::Unknown };
            if exchange.segments_received > 0 || exchange.segments_sent > 0 {
                let connection = self.follow(socket.ends(), exchange);
                let is_owed =
                    if connection.was_answered { is_clearly_owed(&exchange) } else { may_be_owed(&exchange) };
                idle = idle.min(if is_owed {
                    Duration::ZERO
                } else {
                    exchange.since_received.min(exchange.since_sent)
                });
                current.push(connection);
            }
        }
        current.sort_unstable_by_key(|connection| connection.ends);
        // One that has closed since the last sample took its times with it.
        let has_changed = !current.iter().map(|new| new.ends).eq(self.connections.iter().map(|old| old.ends));
        self.connections = current;
        if self.had_unseen_connection(sample) || has_changed || self.ports.is_empty() {
            idle = Duration::ZERO;
        }
        self.last_traffic = now.checked_sub(idle).map_or(self.last_traffic, |at| at.max(self.last_traffic));
        let quiet_at = self.least.max(self.last_traffic + self.period);
        let interval = (self.period / SAMPLES_PER_PERIOD).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        if now >= quiet_at { Verdict::Drained } else { Verdict::NotYet(quiet_at.min(now + interval)) }
    }

    fn follow(&self, ends: u32, exchange: Exchange) -> Connection {
        let before = self
            .connections
            .binary_search_by_key(&ends, |connection| connection.ends)
            .ok()
            .and_then(|place| self.connections.get(place));
        let was_answered = before.is_some_and(|before| {
            match exchange.bytes_sent.saturating_sub(before.exchange.bytes_sent) {
                0 => before.was_answered && exchange.segments_received == before.exchange.segments_received,
                // A reply before the latest request says nothing of that request.
                sent => {
                    let requests = u64::from(
                        exchange.segments_received.saturating_sub(before.exchange.segments_received),
                    );
                    sent > LEAST_REPLY * requests.max(1)
                        && before.exchange.segments_received >= HANDSHAKE_SEGMENTS
                }
            }
        });
        Connection { ends, exchange, was_answered }
    }

    /// A connection that opens and closes between samples may show only in the namespace's count. It is
    /// taken for a request unless it left a trace at another port, if only in TIME_WAIT, or carried no data.
    fn had_unseen_connection(&mut self, sample: &Sample) -> bool {
        let is_other = |port: &u16| !self.ports.contains(port) && Some(*port) != self.health_port;
        let listeners = sample.sockets.iter().filter(|socket| socket.state == State::Listen);
        let other_ports =
            sockets::sorted(listeners.map(|socket| socket.port).filter(is_other).map(u32::from));
        let listened = |port: u16| other_ports.binary_search(&port.into()).is_ok();
        let traces = sample.sockets.iter().filter_map(|socket| match socket.state {
            State::Listen => None,
            _ if listened(socket.port) => Some(socket.ends()),
            _ => (socket.local && listened(socket.peer_port)).then(|| socket.ends_reversed()),
        });
        self.others = sockets::sorted(traces.chain(self.others.iter().copied()));
        let now = Counters {
            opens: sample.counters.opens.wrapping_sub(self.others.len() as u64),
            ..sample.counters
        };
        let last = self.last.unwrap_or(now);
        let opens = (now.opens.wrapping_sub(last.opens) as i64).max(0) as u64;
        self.last = Some(Counters { opens: last.opens.wrapping_add(opens), ..now });
        // A `tcpSocket` probe is nothing but headers.
        let [least, most] = HEADERS.map(|size| size.wrapping_mul(now.segments.wrapping_sub(last.segments)));
        let is_bare = (least.max(1)..=most.wrapping_add(opens.wrapping_mul(HANDSHAKE_OPTIONS)))
            .contains(&now.octets.wrapping_sub(last.octets));
        opens > 0 && !is_bare
    }
}

#[cfg(test)]
mod tests {
    use super::super::answers::tests::{APP, socket};
    use super::super::replies::tests::exchange;
    use super::*;

    const SIDECAR: u16 = 90;

    /// Whether it is quiet a whole period after `first`, given `second`.
    fn verdict(first: Vec<Socket>, counters: Counters, second: Vec<Socket>) -> Verdict {
        let (start, period) = (Instant::now(), Duration::from_secs(1));
        let mut watch = QuietWatch { ports: vec![APP], ..QuietWatch::new(None, period, start, start) };
        assert_ne!(
            watch.observe(start, &Sample { counters: Counters::default(), sockets: first }),
            Verdict::Drained
        );
        watch.observe(start + period, &Sample { counters, sockets: second })
    }

    fn is_quiet(first: Exchange, second: Exchange) -> bool {
        let open = |exchange| vec![socket(State::Open, APP, 5000, Some(exchange))];
        verdict(open(first), Counters::default(), open(second)) == Verdict::Drained
    }

    #[test]
    fn an_idle_connection_is_quiet_and_a_used_or_owed_one_is_not() {
        let quiet =
            [((5000, 4000), (1, 1)), ((500, 400), (1, 1)), ((4000, 5000), (2, 1))].map(|(ago, segments)| {
                let exchange = exchange(ago, segments, (40, 100));
                is_quiet(exchange, exchange)
            });
        assert_eq!(quiet, [true, false, false]);
    }

    #[test]
    fn a_quick_answer_counts_only_if_it_was_seen_to_be_larger_than_a_pong() {
        let after = |sent: u64| {
            is_quiet(
                exchange((5, 5), (8, 8), (901, 7001)),
                exchange((1000, 1000), (9, 9), (947, 7001 + sent)),
            )
        };
        assert_eq!([after(39), after(500)], [false, true]);
    }

    #[test]
    fn a_connection_between_samples_counts_unless_it_was_anothers_or_carried_nothing() {
        let opened = |opens, octets| Counters { opens, segments: 7, octets };
        let outgoing =
            || vec![socket(State::Listen, SIDECAR, 0, None), socket(State::Closing, 5000, SIDECAR, None)];
        let quiet = [
            (opened(1, 500), vec![]),
            (opened(1, 380), vec![]),
            (opened(1, 0), vec![]),
            (opened(1, 500), outgoing()),
            (opened(2, 500), outgoing()),
        ];
        assert_eq!(
            quiet.map(|(counters, sockets)| verdict(vec![], counters, sockets) == Verdict::Drained),
            [false, true, false, true, false]
        );
    }

    #[test]
    fn a_kernel_without_times_cannot_tell() {
        assert_eq!(
            verdict(vec![], Counters::default(), vec![socket(State::Open, APP, 5000, None)]),
            Verdict::Unknown
        );
    }
}

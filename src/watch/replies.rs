//! Whether a connection is owed a reply, from the kernel's counters alone.

use crate::inspect::sockets::Exchange;
use std::time::Duration;

/// A TLS session ticket, or the answer to an HTTP/2 PING, goes out sooner than this.
const REFLEX: Duration = Duration::from_millis(100);
/// A TLS handshake and its first request take no more segments than this.
pub const HANDSHAKE_SEGMENTS: u32 = 4;
/// The answer to a PING is smaller, even inside TLS.
pub const LEAST_REPLY: u64 = 64;

/// It received data last, or a reply is still on its way.
pub fn is_clearly_owed(exchange: &Exchange) -> bool {
    let Exchange { since_received, since_sent, segments_received, segments_sent, .. } = *exchange;
    // The kernel's times are whole clock ticks, and a request often shares its tick with the reply before
    // or after it. A later bare acknowledgement answers a reply; failing that, the counts decide.
    let wins_the_tie =
        exchange.since_acknowledged >= since_sent && segments_sent % segments_received.max(1) != 0;
    let received_last =
        segments_sent == 0 || since_received < since_sent || (since_received == since_sent && wins_the_tie);
    exchange.unconfirmed > 0 || (segments_received > 0 && received_last)
}

/// What it sent last cannot be told from a session ticket or the answer to a PING.
pub fn may_be_owed(exchange: &Exchange) -> bool {
    let Exchange { since_received, since_sent, segments_received, bytes_received, bytes_sent, .. } =
        *exchange;
    let requests = u64::from(segments_received);
    // As many like replies as like requests. A handshake is that regular only by chance, and is larger.
    let is_regular = || {
        let smallest = if segments_received <= HANDSHAKE_SEGMENTS { 32..200 } else { 32..u64::MAX };
        [bytes_received, bytes_sent, exchange.segments_sent.into()].iter().all(|total| total % requests == 0)
            && smallest.contains(&(bytes_sent / requests))
    };
    is_clearly_owed(exchange)
        || (requests > 1 && since_received.saturating_sub(since_sent) < REFLEX && !is_regular())
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Each pair is received and sent: milliseconds ago, segments, bytes.
    pub fn exchange(ago: (u64, u64), segments: (u32, u32), bytes: (u64, u64)) -> Exchange {
        let [since_received, since_sent] = [ago.0, ago.1].map(Duration::from_millis);
        Exchange {
            since_received,
            since_sent,
            since_acknowledged: since_received.min(since_sent),
            segments_received: segments.0,
            segments_sent: segments.1,
            bytes_received: bytes.0,
            bytes_sent: bytes.1,
            unconfirmed: 0,
        }
    }

    #[test]
    fn within_one_tick_the_counts_decide() {
        let owed = [(0, 0), (1, 0), (1, 1), (3, 6), (3, 2), (3, 4)]
            .map(|segments| is_clearly_owed(&exchange((9, 9), segments, (0, 0))));
        assert_eq!(owed, [false, true, false, false, true, true]);
        assert!(!is_clearly_owed(&Exchange {
            since_acknowledged: Duration::ZERO,
            ..exchange((9, 9), (3, 2), (0, 0))
        }));
    }

    #[test]
    fn a_reply_on_its_way_is_owed() {
        assert!(is_clearly_owed(&Exchange { unconfirmed: 1, ..exchange((900, 0), (1, 9), (40, 9000)) }));
    }

    #[test]
    fn a_ticket_or_a_pong_is_not_taken_for_the_reply() {
        let (ticket, pong) =
            (exchange((900, 896), (2, 2), (640, 1300)), exchange((900, 900), (3, 3), (99, 36)));
        assert!([ticket, pong].iter().all(|exchange| may_be_owed(exchange) && !is_clearly_owed(exchange)));
        let (only, slow, alike) = (
            exchange((900, 900), (1, 2), (77, 5001)),
            exchange((900, 700), (2, 2), (641, 1301)),
            exchange((900, 900), (9, 9), (360, 9000)),
        );
        assert!(![only, slow, alike].iter().any(may_be_owed));
    }
}

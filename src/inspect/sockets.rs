//! The sockets of our network namespace.

use super::{diag, read};
use crate::base::bytes;
use nix::unistd::Uid;
use std::time::Duration;

/// Reading more would make a signal late.
const LIST_LIMIT: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Listen,
    /// Its owner can still send on it.
    Open,
    Closing,
}

impl State {
    pub fn from_kernel(number: u8) -> Self {
        match number {
            10 => Self::Listen,
            1 | 8 => Self::Open,
            _ => Self::Closing,
        }
    }
}

/// A mask of the kernel's TCP states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct States(pub u32);

impl States {
    pub const LISTENING: Self = Self(1 << 10);
    /// With ESTABLISHED and CLOSE_WAIT.
    pub const OPEN: Self = Self(Self::LISTENING.0 | 1 << 1 | 1 << 8);
    /// With FIN_WAIT1, FIN_WAIT2, TIME_WAIT, LAST_ACK and CLOSING: all that finished a handshake.
    pub const CONNECTED: Self = Self(Self::OPEN.0 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 9 | 1 << 11);
}

#[derive(Clone, Copy, Debug)]
pub struct Socket {
    pub state: State,
    pub port: u16,
    pub peer_port: u16,
    /// Its own address is a loopback one.
    pub on_loopback: bool,
    /// Its peer is in this namespace too.
    pub local: bool,
    pub uid: Uid,
    /// 0 until it is accepted, and once it is closed.
    pub inode: u32,
    /// Only sock_diag tells.
    pub exchange: Option<Exchange>,
}

/// The data that a connection has carried.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exchange {
    pub since_received: Duration,
    pub since_sent: Duration,
    pub since_acknowledged: Duration,
    pub segments_received: u32,
    pub segments_sent: u32,
    pub bytes_received: u64,
    /// As far as the peer has confirmed them.
    pub bytes_sent: u64,
    /// Bytes written that the peer has not confirmed.
    pub unconfirmed: u32,
}

impl Socket {
    /// Its own port and its peer's, as one key.
    pub fn ends(&self) -> u32 {
        u32::from(self.port) << 16 | u32::from(self.peer_port)
    }

    /// `ends` of the socket at the other end.
    pub fn ends_reversed(&self) -> u32 {
        self.ends().rotate_left(16)
    }
}

/// A set of inodes, ports or ends, for `binary_search`.
pub fn sorted(keys: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut keys: Vec<u32> = keys.collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// The TCP sockets in `states`, sorted by inode. gVisor has no sock_diag, but has /proc/net.
pub fn list(states: States) -> Option<Vec<Socket>> {
    let mut sockets = diag::dump(states, LIST_LIMIT).or_else(|| {
        let tables = [read("/proc/net/tcp")?, read("/proc/net/tcp6").unwrap_or_default()].concat();
        Some(bytes::split(&tables, b'\n').filter_map(|row| parse_tcp_row(row, states)).collect())
    })?;
    sockets.sort_unstable_by_key(|socket| socket.inode);
    Some(sockets)
}

pub fn parse_tcp_row(row: &[u8], states: States) -> Option<Socket> {
    let mut columns = bytes::words(row).skip(1);
    let (address, port) = bytes::cut(columns.next()?, b':')?;
    let (peer, peer_port) = bytes::cut(columns.next()?, b':')?;
    let state =
        bytes::number(columns.next()?, 16).filter(|&state: &u8| state < 32 && states.0 & 1 << state != 0)?;
    Some(Socket {
        state: State::from_kernel(state),
        port: bytes::number(port, 16)?,
        peer_port: bytes::number(peer_port, 16)?,
        on_loopback: is_loopback(address),
        local: address == peer || is_loopback(peer),
        uid: Uid::from_raw(bytes::number(columns.nth(3)?, 10)?),
        inode: bytes::number(columns.nth(1)?, 10)?,
        exchange: None,
    })
}

/// /proc/net prints an address as words in the machine's byte order.
fn is_loopback(address: &[u8]) -> bool {
    let word = |hex| bytes::number::<u32>(hex, 16).unwrap_or(0).to_ne_bytes();
    let octets: Vec<u8> = address.chunks(8).flat_map(word).collect();
    let v6 = bytes::array(&octets, 0).map(|octets| std::net::Ipv6Addr::from(octets).to_canonical());
    v6.map_or(octets.first() == Some(&127), |address| address.is_loopback())
}

/// What the whole namespace has ever done.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    /// Connections accepted.
    pub opens: u64,
    /// TCP segments, both ways.
    pub segments: u64,
    /// Bytes of IPv4, both ways, with their headers.
    pub octets: u64,
}

pub fn counters() -> Option<Counters> {
    parse_counters(&[read("/proc/net/snmp")?, read("/proc/net/netstat").unwrap_or_default()].concat())
}

pub fn parse_counters(tables: &[u8]) -> Option<Counters> {
    // A table is a row of names and a row of values.
    let count = |table: &str, name: &str| {
        let mut rows =
            bytes::split(tables, b'\n').filter(|row| row.starts_with(table.as_bytes())).map(bytes::words);
        bytes::number::<u64>(
            rows.next()?.zip(rows.next()?).find(|(title, _)| *title == name.as_bytes())?.1,
            10,
        )
    };
    let both = |table, a, b| Some(count(table, a)?.wrapping_add(count(table, b)?));
    Some(Counters {
        opens: count("Tcp:", "PassiveOpens")?,
        segments: both("Tcp:", "InSegs", "OutSegs")?,
        octets: both("IpExt:", "InOctets", "OutOctets").unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::TcpListener;

    #[test]
    fn proc_and_sock_diag_agree_on_a_listener() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let identity = |socket: Socket| {
            (socket.port == port).then_some((socket.state, socket.uid, socket.inode, socket.on_loopback))
        };
        let table = read("/proc/net/tcp").unwrap();
        let from_proc =
            bytes::split(&table, b'\n').find_map(|row| identity(parse_tcp_row(row, States::LISTENING)?));
        assert!(from_proc.unwrap().3);
        assert_eq!(
            diag::dump(States::LISTENING, LIST_LIMIT).unwrap().into_iter().find_map(identity),
            from_proc
        );
    }
}

//! Asking the kernel for its TCP sockets over netlink; see sock_diag(7). It takes no privileges.

use super::sockets::{Exchange, Socket, State, States};
use crate::base::bytes::array;
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};
use nix::unistd::Uid;
use std::net::Ipv6Addr;
use std::os::fd::AsRawFd;
use std::time::Duration;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const INET_DIAG_INFO: u16 = 2;
/// The sizes of `nlmsghdr`, `inet_diag_req_v2` and `inet_diag_msg`.
const HEADER: usize = 16;
const REQUEST: usize = 56;
const MESSAGE: usize = 72;
/// The kernel fills no more than the buffer that it was last offered, given at least a page or 8 kB.
const BUFFER: usize = 16 * 1024;

/// It stops once it has `limit` of each address family.
pub fn dump(states: States, limit: usize) -> Option<Vec<Socket>> {
    // The kernel writes each part of its answer during our own calls, so there is never a wait.
    let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
    let (mut sockets, mut buffer) = (Vec::new(), vec![0; BUFFER]);
    for family in [libc::AF_INET, libc::AF_INET6] {
        let link =
            socket(AddressFamily::Netlink, SockType::Datagram, flags, SockProtocol::NetlinkSockDiag).ok()?;
        let before = sockets.len();
        send(link.as_raw_fd(), &request(family as u8, states), MsgFlags::empty()).ok()?;
        loop {
            let length = recv(link.as_raw_fd(), &mut buffer, MsgFlags::empty()).ok()?;
            if parse(buffer.get(..length)?, &mut sockets)? == Part::Last || sockets.len() - before >= limit {
                break;
            }
        }
    }
    Some(sockets)
}

fn request(family: u8, states: States) -> Vec<u8> {
    let extensions = 1 << (INET_DIAG_INFO - 1);
    let mut request = [
        &((HEADER + REQUEST) as u32).to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes(),
        &[0; 8],
        &[family, libc::IPPROTO_TCP as u8, extensions, 0],
        &states.0.to_ne_bytes(),
    ]
    .concat();
    request.resize(HEADER + REQUEST, 0);
    request
}

#[derive(PartialEq, Eq)]
pub enum Part {
    More,
    Last,
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    array(bytes, offset).map(u32::from_ne_bytes)
}

fn half(bytes: &[u8], offset: usize) -> Option<u16> {
    array(bytes, offset).map(u16::from_ne_bytes)
}

/// Takes the body of the record at the start of `rest`, whose `length` includes a `header`.
fn record<'a>(rest: &mut &'a [u8], length: usize, header: usize) -> Option<&'a [u8]> {
    let body = rest.get(header..length)?;
    *rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
    Some(body)
}

/// Adds the sockets in one datagram. `None` if the kernel refused.
pub fn parse(mut rest: &[u8], sockets: &mut Vec<Socket>) -> Option<Part> {
    loop {
        let (length, kind) = (word(rest, 0)?, half(rest, 4)?);
        let body = record(&mut rest, length as usize, HEADER)?;
        match kind {
            SOCK_DIAG_BY_FAMILY => sockets.push(parse_socket(body)?),
            _ => return (i32::from(kind) == libc::NLMSG_DONE && word(body, 0)? == 0).then_some(Part::Last),
        }
        if rest.is_empty() {
            return Some(Part::More);
        }
    }
}

fn parse_socket(message: &[u8]) -> Option<Socket> {
    let (address, peer) = (array::<16>(message, 8)?, array::<16>(message, 24)?);
    let is_v4 = i32::from(*message.first()?) == libc::AF_INET;
    let is_loopback = |address: [u8; 16]| match address {
        [first, ..] if is_v4 => first == 127,
        _ => Ipv6Addr::from(address).to_canonical().is_loopback(),
    };
    Some(Socket {
        state: State::from_kernel(*message.get(1)?),
        port: array(message, 4).map(u16::from_be_bytes)?,
        peer_port: array(message, 6).map(u16::from_be_bytes)?,
        on_loopback: is_loopback(address),
        local: address == peer || is_loopback(peer),
        uid: Uid::from_raw(word(message, 64)?),
        inode: word(message, 68)?,
        exchange: parse_exchange(message),
    })
}

/// From `tcp_info`, which has had all these fields since Linux 4.6.
fn parse_exchange(message: &[u8]) -> Option<Exchange> {
    let mut attributes = message.get(MESSAGE..)?;
    let info = loop {
        let (length, kind) = (half(attributes, 0)?, half(attributes, 2)?);
        let body = record(&mut attributes, length.into(), 4)?;
        if kind == INET_DIAG_INFO {
            break body;
        }
    };
    let since = |offset| word(info, offset).map(|ms| Duration::from_millis(ms.into()));
    let count = |offset| array(info, offset).map(u64::from_ne_bytes);
    Some(Exchange {
        since_sent: since(44)?,
        since_received: since(52)?,
        since_acknowledged: since(56)?,
        segments_received: word(info, 152)?,
        segments_sent: word(info, 156)?,
        bytes_sent: count(120)?,
        bytes_received: count(128)?,
        unconfirmed: word(message, 60)?,
    })
}

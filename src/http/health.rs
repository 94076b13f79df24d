//! `/ready` and `/live`. No call here waits, and no client gets a timer: when the slots are full,
//! the oldest unfinished request makes room.

use crate::sys::fd;
use nix::errno::Errno;
use nix::sys::socket::{
    self, AddressFamily, Backlog, MsgFlags, SockFlag, SockType, SockaddrStorage, sockopt,
};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

const SLOTS: usize = 32;
/// Descriptors that clients may never use up: a stop needs a few to read /proc.
const SPARE_DESCRIPTORS: u64 = 16;
const REQUEST_LIMIT: usize = 4096;

const FLAGS: SockFlag = SockFlag::SOCK_CLOEXEC.union(SockFlag::SOCK_NONBLOCK);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Ready,
    Live,
}

struct Client {
    socket: OwnedFd,
    request: Vec<u8>,
}

pub struct Health {
    listener: OwnedFd,
    clients: Vec<Client>,
    slots: usize,
    accepted: u64,
    /// Connections wait that cannot be accepted, so the listener would always be readable.
    stalled: bool,
}

impl Health {
    pub fn listen(address: SocketAddr) -> nix::Result<Self> {
        let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
        let listener = match socket::socket(family, SockType::Stream, FLAGS, None) {
            // `:8081` means every family that the kernel has.
            Err(Errno::EAFNOSUPPORT) if address.is_ipv6() && address.ip().is_unspecified() => {
                return Self::listen((Ipv4Addr::UNSPECIFIED, address.port()).into());
            }
            listener => listener?,
        };
        if address.is_ipv6() {
            socket::setsockopt(&listener, sockopt::Ipv6V6Only, &false)?;
        }
        socket::setsockopt(&listener, sockopt::ReuseAddr, &true)?;
        // A client that has sent nothing stays with the kernel, and takes no slot from a probe.
        fd::defer_accept(listener.as_fd());
        socket::bind(listener.as_raw_fd(), &SockaddrStorage::from(address))?;
        socket::listen(&listener, Backlog::MAXALLOWABLE)?;
        let slots = (fd::limit().saturating_sub(SPARE_DESCRIPTORS) as usize / 2).clamp(1, SLOTS);
        Ok(Self { listener, clients: Vec::new(), slots, accepted: 0, stalled: false })
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let listener = (!self.stalled).then(|| self.listener.as_fd());
        listener.into_iter().chain(self.clients.iter().map(|client| client.socket.as_fd()))
    }

    pub fn is_stalled(&self) -> bool {
        self.stalled
    }

    pub fn accepted(&self) -> u64 {
        self.accepted
    }

    /// Answers the requests that are complete. They have all arrived before `answer` is first
    /// called, so one look at the app serves them all.
    pub fn serve(&mut self, answer: &mut dyn FnMut(Question) -> bool) {
        self.accept();
        self.clients.retain_mut(|client| client.unfinished(answer));
        self.clients.drain(..self.clients.len().saturating_sub(self.slots));
    }

    /// One batch. Signals and deadlines are seen to before the next.
    fn accept(&mut self) {
        self.stalled = false;
        for _ in 0..self.slots {
            match socket::accept4(&self.listener, FLAGS) {
                Ok(socket) => {
                    self.accepted += 1;
                    self.clients.push(Client { socket, request: Vec::new() });
                }
                Err(Errno::EAGAIN) => return,
                Err(Errno::ECONNABORTED) => {}
                Err(_) => return self.stalled = self.clients.drain(..self.clients.len().min(1)).len() == 0,
            }
        }
    }
}

impl Client {
    fn unfinished(&mut self, answer: &mut dyn FnMut(Question) -> bool) -> bool {
        let mut buffer = [0; REQUEST_LIMIT];
        let room = buffer.get_mut(self.request.len()..).unwrap_or_default();
        match socket::recv(self.socket.as_raw_fd(), room, MsgFlags::empty()) {
            Err(Errno::EAGAIN) => return true,
            Ok(0) | Err(_) => return false,
            Ok(length) => {
                self.request.reserve_exact(length);
                self.request.extend(room.iter().take(length));
            }
        }
        let Some(response) = respond(&self.request, answer) else { return true };
        let _ = socket::send(self.socket.as_raw_fd(), response.as_bytes(), MsgFlags::MSG_NOSIGNAL);
        false
    }
}

/// `ready` for `/ready/?x`, and for `http://host/ready`, as a proxy asks.
fn path_of(target: &str) -> &str {
    let skipped = if target.starts_with('/') { 1 } else { 3 };
    let path = target.split('?').next().and_then(|url| url.splitn(skipped + 1, '/').nth(skipped));
    path.unwrap_or_default().trim_end_matches('/')
}

/// `None` while the request is incomplete.
pub fn respond(received: &[u8], answer: &mut dyn FnMut(Question) -> bool) -> Option<String> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    let parsed = request.parse(received);
    let path = request.path.map(path_of);
    let mut report = |question| if answer(question) { "200 OK" } else { "503 Service Unavailable" };
    let status = match (parsed, request.method, path) {
        (Ok(httparse::Status::Partial), ..) if received.len() < REQUEST_LIMIT => return None,
        (Ok(httparse::Status::Partial), ..) => "431 Request Header Fields Too Large",
        (Err(_), ..) => "400 Bad Request",
        // HAProxy's check is OPTIONS unless it is told otherwise.
        (_, Some("GET" | "HEAD" | "OPTIONS"), Some("ready")) => report(Question::Ready),
        (_, Some("GET" | "HEAD" | "OPTIONS"), Some("live")) => report(Question::Live),
        (_, _, Some("ready" | "live")) => "405 Method Not Allowed\r\nAllow: GET, HEAD, OPTIONS",
        _ => "404 Not Found",
    };
    Some(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"))
}

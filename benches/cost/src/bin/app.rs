//! The app under the init: `app [--descriptors N] [--serve] [--workers N] [IGNORED...]`, or `app --worker`.
//! Workers inherit what the options before theirs have opened.
//!
//! It reports the time when it is ready, on each TERM or USR1, and when it exits. A number on
//! stdin makes it leave that many orphans and then report; the end of stdin makes it exit.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, RawFd};

use anyhow::{Context, Result};
use cost::{APP_ADDRESS, report};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::SignalFd;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork, pause};

fn main() -> Result<()> {
    let mut listener = None;
    let mut descriptors = Vec::new();
    let mut workers = Vec::new();
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--worker" => idle(),
            "--serve" => listener = Some(TcpListener::bind(APP_ADDRESS)?),
            "--descriptors" => {
                for _ in 0..count(args.next())? {
                    descriptors.push(io::stdin().as_fd().try_clone_to_owned()?);
                }
            }
            "--workers" => {
                for _ in 0..count(args.next())? {
                    workers.push(spawn(|| idle())?);
                }
            }
            _ => break,
        }
    }

    run(listener.as_ref())?;

    for &worker in &workers {
        kill(worker, Signal::SIGTERM)?;
    }
    for worker in workers {
        waitpid(worker, None)?;
    }
    Ok(report()?)
}

fn count(word: Option<String>) -> Result<u32> {
    Ok(word.context("a count is missing")?.parse()?)
}

fn run(listener: Option<&TcpListener>) -> Result<()> {
    let mask = Signal::SIGTERM | Signal::SIGUSR1;
    SigSet::thread_block(&mask)?;
    let signals = SignalFd::new(&mask)?;
    let epoll = Epoll::new(EpollCreateFlags::empty())?;
    watch(&epoll, &signals)?;
    watch(&epoll, &io::stdin())?;
    if let Some(listener) = listener {
        watch(&epoll, listener)?;
    }
    let mut clients = HashMap::new();
    report()?;

    loop {
        let mut events = [EpollEvent::empty()];
        match epoll.wait(&mut events, EpollTimeout::NONE) {
            Err(nix::Error::EINTR) => continue,
            result => result?,
        };
        let ready = events[0].data() as RawFd;
        if ready == signals.as_raw_fd() {
            signals.read_signal()?;
            report()?;
        } else if ready == libc::STDIN_FILENO {
            let Some(count) = io::stdin().lines().next() else {
                return Ok(());
            };
            leave_orphans(count?.parse()?)?;
            report()?;
        } else if let Some(client) = clients.get_mut(&ready) {
            if answer(client).is_err() {
                clients.remove(&ready);
            }
        } else if let Some(listener) = listener {
            let (client, _) = listener.accept()?;
            watch(&epoll, &client)?;
            clients.insert(client.as_raw_fd(), client);
        }
    }
}

fn watch(epoll: &Epoll, source: &impl AsFd) -> nix::Result<()> {
    let key = source.as_fd().as_raw_fd() as u64;
    epoll.add(source, EpollEvent::new(EpollFlags::EPOLLIN, key))
}

/// Answers `GET /N` with a body of N bytes. A request over loopback arrives in one piece.
fn answer(client: &mut TcpStream) -> Result<()> {
    let mut request = [0; 1024];
    let length = client.read(&mut request)?;
    let mut words = str::from_utf8(&request[..length])?.split([' ', '/']);
    let size: usize = words.nth(2).context("no request")?.parse()?;
    let body = "x".repeat(size);
    let response = format!("HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n{body}");
    Ok(client.write_all(response.as_bytes())?)
}

fn leave_orphans(count: u32) -> Result<()> {
    for _ in 0..count {
        let parent = spawn(|| {
            spawn(|| ()).expect("fork an orphan");
        })?;
        waitpid(parent, None)?;
    }
    Ok(())
}

fn spawn(child: impl FnOnce()) -> nix::Result<Pid> {
    // SAFETY: this program has one thread.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            child();
            std::process::exit(0)
        }
    }
}

fn idle() -> ! {
    loop {
        pause();
    }
}

//! A drainit that is running, and what it left when it ended.

use drainit::base::signal::Signal;
use drainit::sys::signals;
use nix::unistd::Pid;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::process::Child;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
const LIMIT: Duration = Duration::from_secs(40);

/// For states that announce themselves in no other way.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + LIMIT;
    while !holds() {
        assert!(Instant::now() < deadline, "never came true: {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

pub struct Run {
    /// The one that the app listens on.
    pub port: u16,
    child: Child,
    terminal: File,
    incoming: Receiver<String>,
    lines: Vec<String>,
    /// Which of `lines` an `expect` has used up.
    matched: Vec<usize>,
}

impl Run {
    pub(super) fn new(child: Child, output: File) -> Self {
        let (sender, incoming) = channel();
        let terminal = output.try_clone().unwrap();
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        thread::spawn(move || {
            lines
                .map(|line| String::from_utf8_lossy(&line).trim_end().into())
                .try_for_each(|line| sender.send(line))
        });
        Self { port: 0, child, terminal, incoming, lines: Vec::new(), matched: Vec::new() }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn proc(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.pid())).unwrap()
    }

    /// A number from a `Name: value` line.
    pub fn figure(&self, file: &str, name: &str) -> u64 {
        let text = self.proc(file);
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
            .unwrap()
    }

    pub fn descriptors(&self) -> Vec<String> {
        let entries = fs::read_dir(format!("/proc/{}/fd", self.pid())).unwrap();
        entries
            .filter_map(|entry| Some(fs::read_link(entry.ok()?.path()).ok()?.display().to_string()))
            .collect()
    }

    /// By their pids outside the namespace.
    pub fn children(&self) -> Vec<Pid> {
        children_of(self.pid())
    }

    /// Until the one child is `name`, as when a daemon's parent has gone.
    pub fn await_only_child(&self, name: &str) {
        let named =
            |pid: &Pid| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|comm| comm.trim() == name);
        eventually(name, || matches!(&self.children()[..], [only] if named(only)));
    }

    /// Those of its descendants that are stopped.
    pub fn paused(&self) -> Vec<Pid> {
        let (mut open, mut paused) = (self.children(), Vec::new());
        while let Some(pid) = open.pop() {
            open.extend(children_of(pid));
            paused.extend(
                fs::read_to_string(format!("/proc/{pid}/stat"))
                    .is_ok_and(|stat| stat.contains(") T "))
                    .then_some(pid),
            );
        }
        paused
    }

    /// Until drainit has taken every signal that was sent to it.
    pub fn await_signals_taken(&self) {
        eventually("the signal is taken", || self.proc("status").contains("ShdPnd:\t0000000000000000"));
    }

    pub fn signal(&self, name: &str) {
        signals::send(self.pid(), Signal::parse(name).unwrap(), None).unwrap();
    }

    pub fn type_in(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self) {
        let size = libc::winsize { ws_row: 50, ws_col: 132, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: `size` is valid for the call.
        assert_eq!(unsafe { libc::ioctl(self.terminal.as_raw_fd(), libc::TIOCSWINSZ, &size) }, 0);
    }

    /// Waits for one more line with `text` in it, and returns what follows that text.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        for place in 0.. {
            if place == self.lines.len() {
                let line = self.incoming.recv_timeout(LIMIT);
                self.lines
                    .push(line.unwrap_or_else(|error| panic!("no {text:?} ({error}) in {:#?}", self.lines)));
            }
            if let Some((_, rest)) =
                self.lines[place].split_once(text).filter(|_| !self.matched.contains(&place))
            {
                self.matched.push(place);
                return rest.trim().into();
            }
        }
        unreachable!()
    }

    pub fn has_said(&mut self, text: &str) -> bool {
        self.lines.extend(self.incoming.try_iter());
        self.lines.iter().any(|line| line.contains(text))
    }

    /// Returns once drainit has dealt with all that was sent to it before.
    #[track_caller]
    pub fn sync(&mut self) {
        self.signal("RTMAX");
        self.expect("got SIGRTMIN+30");
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn stop(self) -> Ended {
        self.signal("TERM");
        self.finish()
    }

    /// Waits for the exit alone, where something that holds the output open outlives drainit.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        eventually("drainit exits", || !self.is_running());
        let status = self.child.wait().unwrap();
        status.code().unwrap_or_else(|| panic!("drainit {status}: {:#?}", self.lines))
    }

    #[track_caller]
    pub fn finish(mut self) -> Ended {
        let deadline = Instant::now() + LIMIT;
        loop {
            match self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => self.lines.push(line),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ended { code: self.exit_code(), lines: std::mem::take(&mut self.lines) };
                }
                Err(RecvTimeoutError::Timeout) => panic!("it did not end: {:#?}", self.lines),
            }
        }
    }
}

fn children_of(pid: Pid) -> Vec<Pid> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    list.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
}

fn kill_tree(pid: Pid) {
    let _ = signals::send(pid, Signal::STOP, None);
    children_of(pid).into_iter().for_each(kill_tree);
    let _ = signals::send(pid, Signal::KILL, None);
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.is_running() {
            kill_tree(self.pid());
            // No wait: PID 1 cannot exit while a failed test still has an `exec` session unreaped.
            let _ = self.child.try_wait();
        }
    }
}

#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub lines: Vec<String>,
}

impl Ended {
    pub fn count(&self, text: &str) -> usize {
        self.lines.iter().filter(|line| line.contains(text)).count()
    }

    #[track_caller]
    pub fn exited(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Each text is in exactly one line, and they come in this order.
    #[track_caller]
    pub fn said(&self, texts: &[&str]) -> &Self {
        assert!(texts.iter().all(|text| self.count(text) == 1), "not once each: {texts:?} in {self:#?}");
        let places = texts.iter().map(|text| self.lines.iter().position(|line| line.contains(text)));
        assert!(places.is_sorted(), "out of order: {texts:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn never(&self, text: &str) -> &Self {
        assert_eq!(self.count(text), 0, "{text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn silent(&self) -> &Self {
        self.never("drainit:")
    }
}

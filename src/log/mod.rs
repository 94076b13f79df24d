//! drainit's own lines: one write each, to stderr, dropped if that would block. What must never be
//! shown is a `base::secret::Secret`, which these macros cannot format.

use crate::base::bytes;
use nix::errno::Errno;
use std::cell::Cell;
use std::fmt;
use std::time::{Duration, Instant};

macro_rules! log {
    ($level:ident, $($argument:tt)*) => {
        if $crate::log::shows($crate::log::Level::$level) {
            $crate::log::write($crate::log::Level::$level, format_args!($($argument)*))
        }
    };
}
macro_rules! error { ($($argument:tt)*) => { log!(Error, $($argument)*) } }
macro_rules! warn { ($($argument:tt)*) => { log!(Warn, $($argument)*) } }
macro_rules! info { ($($argument:tt)*) => { log!(Info, $($argument)*) } }
macro_rules! debug { ($($argument:tt)*) => { log!(Debug, $($argument)*) } }

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
}

/// With its framing a line stays within PIPE_BUF, so it never mixes with the app's output.
const MESSAGE_LIMIT: usize = 3900;

thread_local! {
    static FORMAT: Cell<Format> = const { Cell::new(Format::Text) };
    static VERBOSITY: Cell<u8> = const { Cell::new(0) };
    static STOP_BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn configure(format: Format, verbosity: u8) {
    FORMAT.set(format);
    VERBOSITY.set(verbosity);
}

/// Later lines carry the time since `began`.
pub fn time_from(began: Option<Instant>) {
    STOP_BEGAN.set(began);
}

pub fn shows(level: Level) -> bool {
    (level as u8).saturating_sub(Level::Warn as u8) <= VERBOSITY.get()
}

pub fn write(level: Level, message: fmt::Arguments) {
    let since = STOP_BEGAN.get().map(|began| began.elapsed());
    let line = render(FORMAT.get(), level, since, &fmt::format(message));
    crate::sys::fd::write_stderr(line.as_bytes());
}

fn render(format: Format, level: Level, since: Option<Duration>, message: &str) -> String {
    let mut body = String::new();
    for c in message.chars() {
        if body.len() > MESSAGE_LIMIT {
            body.push_str("...");
            break;
        }
        let escape = if format == Format::Json { bytes::json } else { bytes::one_line };
        body.push_str(&escape(c.encode_utf8(&mut [0; 4])));
    }
    let level = match level {
        Level::Error => "error",
        Level::Warn => "warn",
        Level::Info => "info",
        Level::Debug => "debug",
    };
    let time = since.map(|since| format!("{}.{:03}", since.as_secs(), since.subsec_millis()));
    match (format, time) {
        (Format::Text, None) => format!("drainit: {body}\n"),
        (Format::Text, Some(time)) => format!("drainit: +{time}s {body}\n"),
        (Format::Json, time) => {
            let time = time.map(|time| format!(r#""stop_seconds":{time},"#)).unwrap_or_default();
            format!("{{\"source\":\"drainit\",\"level\":\"{level}\",{time}\"message\":\"{body}\"}}\n")
        }
    }
}

/// libc's words for an error. nix has its own, which would be 5 kB more.
pub fn cause(error: impl std::borrow::Borrow<Errno>) -> String {
    let text = std::io::Error::from(*error.borrow()).to_string();
    bytes::text(bytes::leading(text.as_bytes(), |b| b != b'(').trim_ascii()).into()
}

/// Shows a duration as `25s` or `1.5s`.
pub struct Seconds(pub Duration);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let exact = format!("{}.{:03}", self.0.as_secs(), self.0.subsec_millis());
        write!(f, "{}s", exact.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_cannot_leave_its_line_or_its_string() {
        let since = Some(Duration::from_millis(1050));
        let line = |format| render(format, Level::Warn, since, "a\"\\\n\x1b");
        assert_eq!(line(Format::Text), "drainit: +1.050s a\"\\\\n\\u001b\n");
        let json = r#"{"source":"drainit","level":"warn","stop_seconds":1.050,"message":"a\"\\\n\u001b"}"#;
        assert_eq!(line(Format::Json).trim_end(), json);
    }

    #[test]
    fn a_long_line_fits_one_atomic_write() {
        let line = render(Format::Json, Level::Debug, Some(Duration::MAX), &"\0".repeat(9000));
        assert!(line.len() <= libc::PIPE_BUF && line.ends_with("\"}\n"));
    }

    #[test]
    fn durations_have_no_idle_zeros() {
        let shown = [0, 500, 10_000, 90_050].map(|ms| Seconds(Duration::from_millis(ms)).to_string());
        assert_eq!(shown, ["0s", "0.5s", "10s", "90.05s"]);
    }
}

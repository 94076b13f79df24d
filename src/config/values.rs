//! Values as people type them. Each parser gives `None` for what it does not accept.

use super::{Dialect, Escalation, Restart};
use crate::base::signal::Signal;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

/// Far past any platform's limit, and far from overflowing a clock.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

pub fn duration(typed: &str) -> Option<Duration> {
    // humantime panics on a sum that just overflows, which takes more digits than this.
    if typed.bytes().filter(u8::is_ascii_digit).count() > 11 {
        return None;
    }
    let mut lower = typed.trim_ascii().to_ascii_lowercase();
    if lower.bytes().all(|b| b.is_ascii_digit() || b == b'.') {
        lower.push('s');
    }
    if lower.starts_with('.') {
        lower.insert(0, '0');
    }
    humantime::parse_duration(&lower).ok().filter(|&duration| duration <= LONGEST)
}

pub fn positive_duration(typed: &str) -> Option<Duration> {
    duration(typed).filter(|duration| !duration.is_zero())
}

pub fn number<T: TryFrom<u64>>(typed: &str) -> Option<T> {
    crate::base::bytes::number(typed.as_bytes(), 10)
}

pub fn port(typed: &str) -> Option<u16> {
    number(typed.strip_suffix("/tcp").unwrap_or(typed)).filter(|&port| port != 0)
}

pub fn choice<T: Copy>(typed: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim_ascii())).map(|(_, value)| *value)
}

pub fn boolean(typed: &str) -> Option<bool> {
    match typed.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// A signal that reaches drainit's loop.
pub fn receivable(typed: &str) -> Option<Signal> {
    Signal::parse(typed).filter(|&signal| ![Signal::KILL, Signal::STOP, Signal::CHLD].contains(&signal))
}

/// dumb-init takes any FROM, though some can never arrive.
pub fn rewrite(typed: &str, dialect: Dialect) -> Option<(Signal, Option<Signal>)> {
    let (from, to) = typed.split_once(':')?;
    let to = if to.trim_ascii() == "0" { None } else { Some(Signal::parse(to)?) };
    Some((if dialect == Dialect::DumbInit { Signal::parse(from)? } else { receivable(from)? }, to))
}

pub fn escalation(typed: &str) -> Option<Escalation> {
    let (after, signal) = typed.split_once(':')?;
    Some(Escalation { after: duration(after)?, signal: Signal::parse(signal)? })
}

pub fn restart(typed: &str) -> Option<Restart> {
    if let Some((name, limit)) = typed.split_once(':') {
        return choice(name, &[("on-failure", Restart::OnFailure { limit: Some(number(limit)?) })]);
    }
    choice(
        typed,
        &[
            ("no", Restart::No),
            ("always", Restart::Always),
            ("on-failure", Restart::OnFailure { limit: None }),
        ],
    )
}

/// The address has to be written, if only as a bare colon: it decides who can connect.
pub fn listen_address(typed: &str) -> Option<SocketAddr> {
    let (host, number) = typed.rsplit_once(':')?;
    let named =
        choice(host, &[("", IpAddr::V6(Ipv6Addr::UNSPECIFIED)), ("localhost", Ipv4Addr::LOCALHOST.into())]);
    let address = match named {
        Some(address) => address,
        None => host.trim_ascii().trim_start_matches('[').trim_end_matches(']').parse().ok()?,
    };
    Some(SocketAddr::new(address, port(number)?))
}

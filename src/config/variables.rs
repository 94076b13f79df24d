//! Settings from the environment.

use super::Config;
use super::args::Flag;
use super::hook::{EXIT_CODE, EXIT_REASON};
use super::options::{OPTIONS, Opt};
use crate::base::bytes;

const PREFIX: &str = "DRAINIT_";
/// Not settings, and no mistake: Dockerfiles pin a release with the first.
const OTHER_NAMES: [&str; 3] = ["DRAINIT_VERSION", EXIT_CODE, EXIT_REASON];

/// Applies the variables that no flag overrides, and takes the settings out of `config.env`.
pub fn apply(config: &mut Config, flags: &[Flag]) -> Result<(), String> {
    let mut given = Vec::new();
    config.env.0.retain(|entry| {
        let Some((name, value)) = bytes::cut(entry.expose(), b'=') else { return true };
        let Some(long) = long_name(name).filter(|long| !is_service_link(long, value)) else { return true };
        let (name, value) = (bytes::text(name).into_owned(), value.trim_ascii());
        match OPTIONS.iter().find(|option| option.long == long) {
            _ if OTHER_NAMES.contains(&name.as_str()) => {}
            Some(option) if option.has_variable() => {
                given.push((option.long, name, value.to_vec()));
                return false;
            }
            Some(_) if value.is_empty() => {}
            Some(_) => config
                .warnings
                .push(format!("{name} is ignored: only the flag --{long} can take the place of the command")),
            None => config.warnings.push(format!(
                "{name} is not a setting; the nearest is {}",
                variable_name(Opt::nearest(&long))
            )),
        }
        true
    });
    let mut outcome = Ok(());
    for option in OPTIONS.iter().filter(|option| flags.iter().all(|flag| flag.option.long != option.long)) {
        for (_, name, value) in
            given.iter().filter(|(long, _, value)| *long == option.long && !value.is_empty())
        {
            outcome = outcome.and(option.set_from_variable(config, value, name));
        }
    }
    outcome
}

/// Kubernetes and Docker's links describe a Service whose name begins with ours in these.
fn is_service_link(long: &str, value: &[u8]) -> bool {
    let words: Vec<&[u8]> = bytes::split(long.as_bytes(), b'-').collect();
    let names_a_service =
        |pair: &[&[u8]]| matches!(pair, [b"service", b"host" | b"port"] | [b"port", [b'0'..=b'9', ..]]);
    let is_address = bytes::cut(value, b':').is_some_and(|(scheme, _)| bytes::listed("tcp udp sctp", scheme));
    words.windows(2).any(names_a_service) || (long.ends_with("port") && is_address)
}

pub fn variable_name(long: &str) -> String {
    PREFIX.chars().chain(long.chars().map(|c| if c == '-' { '_' } else { c.to_ascii_uppercase() })).collect()
}

/// `drain-quiet` for `DRAINIT_DRAIN_QUIET`, in any case and with stray spaces.
fn long_name(variable: &[u8]) -> Option<String> {
    let (prefix, name) = variable.trim_ascii().split_at_checked(PREFIX.len())?;
    let lower = name.iter().map(|&b| if b == b'_' { '-' } else { b.to_ascii_lowercase().into() });
    prefix.eq_ignore_ascii_case(PREFIX.as_bytes()).then(|| lower.collect())
}

//! Settings from the environment.

use super::Config;
use super::args::Flag;
use super::hook::{EXIT_CODE, EXIT_REASON};
use super::options::{OPTIONS, Opt};
use crate::bytes;

const PREFIX: &str = "DRAINIT_";
/// Not settings, and no mistake: Dockerfiles pin a release with the first.
const OTHER_NAMES: [&str; 3] = ["DRAINIT_VERSION", EXIT_CODE, EXIT_REASON];

/// Applies the variables that no flag overrides, and takes the settings out of `config.env`.
pub fn apply(config: &mut Config, flags: &[Flag]) -> Result<(), String> {
    let env = config.env.clone();
    let (mut given, mut places) = (Vec::new(), Vec::new());
    for (place, entry) in env.iter().enumerate().filter(|(_, entry)| may_be_an_inits(entry)) {
        let Some((name, value)) = bytes::cut(entry, b'=') else { continue };
        config.peer_variable(name, value);
        let Some(long) = long_name(name) else { continue };
        let name = bytes::text(name);
        if is_setting(&long) {
            given.push((long, name, value.trim_ascii()));
            places.push(place);
        } else if !OTHER_NAMES.contains(&&*name) {
            let nearest = variable_name(Opt::nearest(&long));
            config.warnings.push(format!("{name} is not a setting; the nearest is {nearest}"));
        }
    }
    if given.is_empty() {
        return Ok(());
    }
    config.env.remove(&places);
    let mut outcome = Ok(());
    for option in OPTIONS.iter().filter(|option| flags.iter().all(|flag| flag.option.long != option.long)) {
        for (_, name, value) in
            given.iter().filter(|(long, _, value)| long == option.long && !value.is_empty())
        {
            outcome = outcome.and(option.set_from_variable(config, value, name));
        }
    }
    outcome
}

/// Kubernetes can add thousands of variables. The first letter rules out most that are not ours,
/// tini's, dumb-init's or catatonit's.
fn may_be_an_inits(entry: &[u8]) -> bool {
    matches!(entry.trim_ascii_start(), [b'D' | b'd' | b'T' | b'C', ..])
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

fn is_setting(long: &str) -> bool {
    OPTIONS.iter().any(|option| option.long == long && option.has_variable())
}

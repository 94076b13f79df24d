//! Splits the command line into flags and the command, with clap's lexer.

use super::dialect::Dialect;
use super::options::{OPTIONS, Opt};
use crate::base::bytes;
use crate::base::secret::Secret;
use clap_lex::RawArgs;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub struct Flag {
    pub option: &'static Opt,
    pub value: Secret,
}

/// Takes the flags off the front of `words`, which leaves the command.
pub fn take_flags(words: &mut Vec<Secret>, dialect: Dialect) -> Result<Vec<Flag>, String> {
    let (mut flags, mut rest) = (Vec::new(), words.iter());
    while let Some(word) =
        rest.as_slice().first().map(Secret::expose).filter(|word| matches!(word, [b'-', _, ..]))
    {
        rest.next();
        if word == b"--" {
            break;
        }
        // One word at a time, so that a long command is not copied.
        let raw = RawArgs::new([OsStr::from_bytes(word)]);
        let Some(parsed) = raw.next(&mut raw.cursor()) else { break };
        let mut add = |option: &'static Opt, attached: Option<&[u8]>| {
            let value = match (option.takes_value(), attached) {
                (true, _) => attached.or_else(|| rest.next().map(Secret::expose)),
                (false, None) => Some(&b"true"[..]),
                (false, Some(_)) => return Err(format!("--{} takes no value", option.long)),
            };
            let value =
                value.ok_or_else(|| format!("--{} needs a value: {}", option.long, option.accepted()))?;
            flags.push(Flag { option, value: Secret::new(value) });
            Ok(())
        };
        if let Some((name, attached)) = parsed.to_long() {
            add(long_option(name.unwrap_or_default(), dialect)?, attached.map(OsStr::as_bytes))?;
        } else if let Some(mut shorts) = parsed.to_short() {
            while let Some(short) = shorts.next_flag() {
                let short = short.unwrap_or(char::REPLACEMENT_CHARACTER);
                let option = OPTIONS.iter().find(|option| option.shorts.chars().any(|own| own == short));
                let option =
                    option.ok_or_else(|| format!("unknown option -{short}; --help lists them all"))?;
                let attached =
                    option.takes_value().then(|| shorts.next_value_os()).flatten().map(OsStr::as_bytes);
                add(option, attached.map(|value| value.strip_prefix(b"=").unwrap_or(value)))?;
            }
        }
    }
    words.drain(..words.len() - rest.len());
    Ok(flags)
}

fn long_option(typed: &str, dialect: Dialect) -> Result<&'static Opt, String> {
    let name = dialect.unabbreviated(typed);
    OPTIONS.iter().find(|option| option.long == name).ok_or_else(|| {
        // `'--token x'` is one word, and only its start is a name.
        let name =
            bytes::text(bytes::leading(name.as_bytes(), |b| b.is_ascii_alphanumeric() || b"-_".contains(&b)));
        let apart =
            if name.len() < typed.len() { "; an option and its value are separate words" } else { "" };
        format!(
            "unknown option --{name}; the nearest is --{}, and --help lists them all{apart}",
            Opt::nearest(&name)
        )
    })
}

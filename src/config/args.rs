//! Splits the command line into flags and the command, with clap.

use super::options::{OPTIONS, Opt};
use crate::bytes;
use crate::sys::strings::CList;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Command, value_parser};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const COMMAND: &str = "COMMAND";

pub struct Flag {
    pub option: &'static Opt,
    pub value: Vec<u8>,
    position: usize,
}

/// The flags in the order given. The words after them are put in `command`.
pub fn flags(words: &CList, command: &mut CList) -> Result<Vec<Flag>, String> {
    match words.first() {
        Some(b"--") => *command = words.skip(1),
        Some([b'-', ..]) => return parse(words, command),
        _ => *command = words.clone(),
    }
    Ok(Vec::new())
}

#[inline(never)]
fn parse(words: &CList, command: &mut CList) -> Result<Vec<Flag>, String> {
    let head = head(words);
    let length = head.len();
    let mentioned = mentioned(&head);
    let mut matches = definition(&mentioned).try_get_matches_from_mut(head).map_err(explain)?;
    *command = words.skip(length - matches.get_raw(COMMAND).map_or(0, |rest| rest.len()));
    let mut flags = Vec::new();
    for option in mentioned {
        let positions: Vec<usize> = matches.indices_of(option.long).into_iter().flatten().collect();
        let values = matches.try_remove_many::<OsString>(option.long).ok().flatten();
        for (position, value) in positions.into_iter().zip(values.into_iter().flatten()) {
            flags.push(Flag { option, value: value.into_vec(), position });
        }
    }
    flags.sort_unstable_by_key(|flag| flag.position);
    Ok(flags)
}

/// Enough words to hold every flag, so that clap need not copy a long command. No flag takes two
/// values, so the command has begun by the second of two plain words, or after `--`.
fn head(words: &CList) -> Vec<OsString> {
    let mut head = Vec::new();
    let mut previous: &[u8] = b"-";
    for word in words.iter() {
        head.push(OsStr::from_bytes(word).into());
        if previous == b"--" || !(previous.starts_with(b"-") || word.starts_with(b"-")) {
            break;
        }
        previous = word;
    }
    head
}

/// clap's record of one option is 600 bytes, and touching the pages for all would be a third of
/// the start-up. So it is told only of those that a word could be.
fn mentioned(words: &[OsString]) -> Vec<&'static Opt> {
    let flags: Vec<&[u8]> = words.iter().filter_map(|word| word.as_bytes().strip_prefix(b"-")).collect();
    let could_be = |flag: &[u8], option: &Opt| match flag {
        [b'-', long @ ..] => long.starts_with(option.long.as_bytes()),
        shorts => option.shorts.bytes().any(|short| shorts.contains(&short)),
    };
    OPTIONS.iter().filter(|option| flags.iter().any(|flag| could_be(flag, option))).collect()
}

#[inline(never)]
fn definition(options: &[&Opt]) -> Command {
    let repeatable = |name| Arg::new(name).action(ArgAction::Append).value_parser(value_parser!(OsString));
    let flags = options.iter().map(|option| {
        let mut shorts = option.shorts.chars();
        let arg = repeatable(option.long).long(option.long).short(shorts.next()).short_aliases(shorts);
        match option.value_name() {
            Some(_) => arg.allow_hyphen_values(true),
            None => arg.num_args(0).default_missing_value("true"),
        }
    });
    Command::new("drainit").no_binary_name(true).args(flags).arg(repeatable(COMMAND).trailing_var_arg(true))
}

fn explain(error: clap::Error) -> String {
    let context = |kind| match error.get(kind) {
        Some(ContextValue::String(text)) => text.as_str(),
        _ => "",
    };
    let flag =
        bytes::text(bytes::words(context(ContextKind::InvalidArg).as_bytes()).next().unwrap_or_default());
    let name = flag.trim_start_matches('-');
    match (error.kind(), OPTIONS.iter().find(|option| option.long == name)) {
        (ErrorKind::TooManyValues, _) => {
            format!("{flag} takes no value, but was given \"{}\"", context(ContextKind::InvalidValue))
        }
        (ErrorKind::InvalidValue, Some(option)) => format!("{flag} needs a value: {}", option.accepted()),
        _ if name.len() > 2 => format!(
            "unknown option {flag}; the nearest is --{}, and --help lists them all",
            Opt::nearest(name)
        ),
        _ => format!("unknown option {flag}; --help lists them all"),
    }
}

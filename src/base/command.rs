//! Reading a program's name out of a command line.

use super::bytes::{self, listed};

const SHELLS: &str = "sh dash bash ash hush ksh mksh zsh";
const SCRIPT_SUFFIXES: &str = "js cjs mjs ts cts mts jsx tsx py rb pl php sh jar dll";

pub fn is_shell(path: &[u8]) -> bool {
    listed(SHELLS, program_name(path))
}

/// `server` for `server.js`.
pub fn without_suffix(file: &[u8]) -> &[u8] {
    let suffix = bytes::split(file, b'.').next_back().filter(|suffix| listed(SCRIPT_SUFFIXES, suffix));
    suffix.and_then(|suffix| file.strip_suffix(suffix)?.strip_suffix(b".")).unwrap_or(file)
}

/// `yarn` for `.yarn/releases/yarn-4.5.0.cjs`, and `tsx` for `node_modules/tsx/dist/cli.mjs`.
pub fn program_name(path: &[u8]) -> &[u8] {
    let mut name = without_suffix(bytes::base_name(path));
    if name == b"cli" {
        name =
            bytes::split(path, b'/').rev().take_while(|part| *part != b"node_modules").last().unwrap_or(name);
    }
    // A login shell has a dash before its name; a title has a colon after it, and some a version.
    name = name.strip_prefix(b"-").unwrap_or(name);
    while let [rest @ .., b'0'..=b'9' | b'.' | b'-' | b':'] = name {
        name = rest;
    }
    name
}

/// Whether `word` is a group of short flags, such as `-ec`, with one of `letters` in it.
pub fn has_flag(word: &[u8], letters: &str) -> bool {
    matches!(word, [b'-', flags @ ..] if flags.iter().all(u8::is_ascii_alphabetic)
        && flags.iter().any(|flag| letters.as_bytes().contains(flag)))
}

/// Where among a shell's arguments its `-c` text stands, or is to come. After a script's name, `-c` is the script's.
pub fn shell_text_at(arguments: &[super::secret::Secret]) -> Option<usize> {
    let (mut has_text, mut is_value, mut at) = (false, false, 0);
    for word in arguments.iter().map(super::secret::Secret::expose) {
        is_value = match word {
            _ if is_value => false,
            [b'-', b'-', ..] => word.ends_with(b"file"),
            [b'-' | b'+', letters @ ..] => letters.iter().any(|letter| b"oO".contains(letter)),
            _ => break,
        };
        has_text |= has_flag(word, "c");
        at += 1;
    }
    (has_text && !is_value).then_some(at)
}

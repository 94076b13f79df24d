//! Reading the byte strings that the kernel and other programs hand us. None of them is trusted
//! to be UTF-8, or long enough.

use std::borrow::Cow;

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The parts before and after the first `separator`.
pub fn cut(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let (before, rest) = bytes.split_at_checked(bytes.iter().position(|&b| b == separator)?)?;
    Some((before, rest.get(1..)?))
}

pub fn split(bytes: &[u8], separator: u8) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    bytes.split(move |&b| b == separator)
}

/// The runs of bytes between white space.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub fn base_name(path: &[u8]) -> &[u8] {
    split(path, b'/').next_back().unwrap_or(path)
}

pub fn number<T: TryFrom<u64>>(digits: &[u8], radix: u32) -> Option<T> {
    let digits = str::from_utf8(digits.trim_ascii()).ok()?;
    u64::from_str_radix(digits, radix).ok()?.try_into().ok()
}

/// The rest of the first line that starts with `key`.
pub fn field<'a>(lines: &'a [u8], key: &str) -> Option<&'a [u8]> {
    split(lines, b'\n').find_map(|line| line.strip_prefix(key.as_bytes()))
}

/// The `N` bytes at `offset`, for `from_ne_bytes` and its kin.
pub fn array<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// Whether `word` is one of the words of `list`.
pub fn listed(list: &str, word: &[u8]) -> bool {
    words(list.as_bytes()).any(|entry| entry == word)
}

pub fn contains(bytes: &[u8], part: &[u8]) -> bool {
    part.is_empty() || bytes.windows(part.len()).any(|window| window == part)
}

/// The longest start of `bytes` that is all `allowed`.
pub fn leading(bytes: &[u8], allowed: impl Fn(u8) -> bool) -> &[u8] {
    bytes.split(|&b| !allowed(b)).next().unwrap_or_default()
}

/// `text` as it stands between the quotes of a JSON string.
pub fn json(text: &str) -> String {
    one_line(&text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// `text` with its control characters spelt out, so that it can neither end a line nor drive a terminal.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        match c {
            '\n' => line.push_str("\\n"),
            '\r' => line.push_str("\\r"),
            _ if c.is_control() => line.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => line.push(c),
        }
    }
    line
}

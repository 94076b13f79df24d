//! Text that may hold a password: arguments, variables, URLs, headers and bodies.

use super::bytes;
use std::borrow::Cow;
use std::ffi::{CStr, CString};

/// It has neither `Display` nor `Debug`, so no message can be made of it:
///
/// ```compile_fail
/// let secret = drainit::base::secret::Secret::new(b"password");
/// let _ = format!("{secret} {secret:?}");
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(Cow<'static, CStr>);

impl Secret {
    /// It ends at the first NUL, as it would for any C program.
    pub fn new(text: &[u8]) -> Self {
        Self(Cow::Owned(c_string(text)))
    }

    pub fn from_static(text: &'static CStr) -> Self {
        Self(Cow::Borrowed(text))
    }

    /// For parsing it and passing it on, never for showing it.
    pub fn expose(&self) -> &[u8] {
        self.0.to_bytes()
    }

    /// All that may be shown of a command's first word: as much as can only be a program's name.
    pub fn program(&self) -> String {
        let name = bytes::leading(self.expose(), |b| {
            !b.is_ascii() || b.is_ascii_alphanumeric() || b"/._-+${}[".contains(&b)
        });
        let cut = if name.len() < self.expose().len() { "..." } else { "" };
        format!("{}{cut}", bytes::text(name))
    }
}

impl AsRef<CStr> for Secret {
    fn as_ref(&self) -> &CStr {
        &self.0
    }
}

/// `text` up to its first NUL.
pub fn c_string(text: &[u8]) -> CString {
    CString::new(bytes::leading(text, |b| b != 0)).unwrap_or_default()
}

/// The words of `/proc/PID/cmdline` or `environ`.
pub fn split_at_nul(list: &[u8]) -> Vec<Secret> {
    list.split_inclusive(|&b| b == 0).map(Secret::new).collect()
}

/// A list of `NAME=value`.
#[derive(Clone, Default)]
pub struct Environment(pub Vec<Secret>);

impl Environment {
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.0.iter().find_map(|entry| value_of(entry, name))
    }

    pub fn set(&mut self, name: &str, value: &[u8]) {
        self.0.retain(|entry| value_of(entry, name.as_bytes()).is_none());
        self.0.push(Secret::new(&[name.as_bytes(), b"=", value].concat()));
    }

    #[cfg(test)]
    pub fn of(entries: &[&str]) -> Self {
        Self(entries.iter().map(|entry| Secret::new(entry.as_bytes())).collect())
    }
}

fn value_of<'a>(entry: &'a Secret, name: &[u8]) -> Option<&'a [u8]> {
    entry.expose().strip_prefix(name)?.strip_prefix(b"=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_first_word_shows_no_more_than_a_name() {
        let typed = ["/bin/app", "app --key k", "KEY=k", "https://u:k@h", "${CMD:-k}", "app\tk"];
        let shown = typed.map(|word| Secret::new(word.as_bytes()).program());
        assert_eq!(shown, ["/bin/app", "app...", "KEY...", "https...", "${CMD...", "app..."]);
    }
}

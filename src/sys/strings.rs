//! Argument and environment lists in the form that `execve` takes.

use crate::bytes;
use std::ffi::{CStr, CString, c_char};
use std::rc::Rc;
use std::{mem, ptr};

/// A null-terminated array of C strings. The kernel's own lists are used where they lie, so
/// 200,000 arguments cost no copy and no memory.
#[derive(Clone)]
pub struct CList {
    /// Each points into `owned` or to a static string, but for the last, which is null.
    pointers: Pointers,
    owned: Vec<Rc<CString>>,
}

/// Copied only to be changed.
#[derive(Clone)]
enum Pointers {
    Static(&'static [*const c_char]),
    Shared(Rc<Vec<*const c_char>>),
}

impl Pointers {
    fn all(&self) -> &[*const c_char] {
        match self {
            Self::Static(all) => all,
            Self::Shared(all) => all,
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Vec<*const c_char>)) {
        let mut all = match mem::replace(self, Self::Static(&[])) {
            Self::Static(all) => Rc::new(all.to_vec()),
            Self::Shared(all) => all,
        };
        change(Rc::make_mut(&mut all));
        *self = Self::Shared(all);
    }
}

impl Default for CList {
    fn default() -> Self {
        const EMPTY: &[*const c_char] = &[ptr::null()];
        Self { pointers: Pointers::Static(EMPTY), owned: Vec::new() }
    }
}

impl CList {
    /// # Safety
    /// `list` is a null-terminated array of C strings that all stay unchanged for good.
    pub unsafe fn from_static(list: *const *const c_char) -> Self {
        // SAFETY: the caller's promise; the search stops at the terminator.
        let pointers = unsafe {
            let count = (0..).take_while(|&i| !(*list.add(i)).is_null()).count();
            std::slice::from_raw_parts(list, count + 1)
        };
        Self { pointers: Pointers::Static(pointers), owned: Vec::new() }
    }

    pub fn from_words<W: AsRef<[u8]>>(words: impl IntoIterator<Item = W>) -> Self {
        let mut list = Self::default();
        for word in words {
            list.push(word.as_ref());
        }
        list
    }

    /// `word` ends at its first NUL, as it would for any C program.
    pub fn push(&mut self, word: &[u8]) {
        let word = Rc::new(c_string(word));
        self.pointers.change(|all| {
            all.pop();
            all.extend([word.as_ptr(), ptr::null()]);
        });
        self.owned.push(word);
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        // SAFETY: the invariant of `pointers`.
        self.pointers.all().iter().map_while(|&pointer| unsafe { word_at(pointer) })
    }

    pub fn first(&self) -> Option<&[u8]> {
        self.iter().next()
    }

    /// All but the first `count` words.
    pub fn skip(&self, count: usize) -> Self {
        let count = count.min(self.pointers.all().len() - 1);
        let pointers = match &self.pointers {
            Pointers::Static(all) => all.get(count..).map(Pointers::Static),
            Pointers::Shared(all) => all.get(count..).map(|rest| Pointers::Shared(Rc::new(rest.to_vec()))),
        };
        pointers.map(|pointers| Self { pointers, owned: self.owned.clone() }).unwrap_or_default()
    }

    /// The value of `name` in a list of `NAME=value`.
    pub fn variable(&self, name: &[u8]) -> Option<&[u8]> {
        self.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix(b"="))
    }

    pub fn set_variable(&mut self, name: &str, value: &[u8]) {
        let named = |entry| bytes::cut(entry, b'=').is_some_and(|(other, _)| other == name.as_bytes());
        let places: Vec<usize> =
            self.iter().enumerate().filter_map(|(place, entry)| named(entry).then_some(place)).collect();
        self.remove(&places);
        self.push(&[name.as_bytes(), b"=", value].concat());
    }

    /// Takes out the words at `places`, which ascend.
    pub fn remove(&mut self, places: &[usize]) {
        let mut seen = 0;
        let stays = |pointer: &*const c_char| {
            seen += 1;
            pointer.is_null() || places.binary_search(&(seen - 1)).is_err()
        };
        self.pointers.change(|all| all.retain(stays));
    }

    pub(super) fn as_ptr(&self) -> *const *const c_char {
        self.pointers.all().as_ptr()
    }
}

/// # Safety
/// `pointer` is null, or a C string that outlives `'a`.
unsafe fn word_at<'a>(pointer: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

/// `word` up to its first NUL.
pub fn c_string(word: &[u8]) -> CString {
    CString::new(bytes::split(word, 0).next().unwrap_or_default()).unwrap_or_default()
}

//! Watching for `--stop-file`, with inotify.

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

/// The kernel's own limit on the links in a path.
const LINK_LIMIT: usize = 40;
const APPEARS: AddWatchFlags = AddWatchFlags::IN_CREATE.union(AddWatchFlags::IN_MOVED_TO);
const CHANGES: AddWatchFlags = APPEARS
    .union(AddWatchFlags::IN_DELETE)
    .union(AddWatchFlags::IN_MOVED_FROM)
    .union(AddWatchFlags::IN_DELETE_SELF)
    .union(AddWatchFlags::IN_MOVE_SELF);

pub struct StopFile {
    path: PathBuf,
    inotify: Option<Inotify>,
    /// Empty if the kernel refused a watch. A node's inotify limits are shared by all its pods.
    watches: Vec<WatchDescriptor>,
}

impl StopFile {
    pub fn watch(typed: &str) -> Result<Self, String> {
        let path = crate::spawn::current_directory().join(typed);
        let directory = path.parent().unwrap_or(&path);
        if !directory.is_dir() {
            return Err(format!(
                "--stop-file {typed}: its directory {} does not exist",
                directory.to_string_lossy()
            ));
        }
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok();
        let mut file = Self { path, inotify, watches: Vec::new() };
        file.renew_watches();
        if file.needs_polling() {
            warn!("--stop-file {typed}: inotify is refused or at its limit, so the file is polled");
        }
        Ok(file)
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.inotify.as_ref().map(AsFd::as_fd)
    }

    pub fn needs_polling(&self) -> bool {
        self.watches.is_empty()
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Takes in the changes. Returns whether the file came and went again unseen.
    pub fn refresh(&mut self) -> bool {
        let events = self.inotify.as_ref().and_then(|inotify| inotify.read_events().ok()).unwrap_or_default();
        if events.is_empty() && !self.needs_polling() {
            return false;
        }
        self.renew_watches();
        let here = self.watches.last();
        let appeared = events.iter().any(|event| {
            event.mask.intersects(APPEARS)
                && Some(&event.wd) == here
                && event.name.as_deref() == self.path.file_name()
        });
        appeared && self.path.symlink_metadata().is_err()
    }

    fn renew_watches(&mut self) {
        let Some(inotify) = &self.inotify else { return };
        let watches = deciding_directories(&self.path)
            .into_iter()
            .map(|directory| inotify.add_watch(&directory, CHANGES).ok());
        let watches: Vec<_> = watches.collect::<Option<_>>().unwrap_or_default();
        for old in std::mem::replace(&mut self.watches, watches) {
            if !self.watches.contains(&old) {
                let _ = inotify.rm_watch(old);
            }
        }
    }
}

/// The directories in which a change can make `path` come or go: each that holds a link on the
/// way, as a ConfigMap's `..data`, and last the deepest one that exists.
fn deciding_directories(path: &Path) -> Vec<PathBuf> {
    let (mut found, mut directory, mut rest) = (Vec::new(), PathBuf::new(), path.to_owned());
    loop {
        let mut parts = rest.components();
        let Some(next) = parts.next().map(|part| directory.join(part)) else { break };
        rest = match next.read_link() {
            Ok(target) if found.len() < LINK_LIMIT => {
                found.push(directory.clone());
                target.join(parts.as_path())
            }
            _ if next.is_dir() && parts.clone().next().is_some() => {
                directory = next;
                parts.as_path().into()
            }
            _ => break,
        };
    }
    found.push(directory);
    found
}

//! The OOM killer's count of victims in our cgroup.

use super::{open_to_read, read};
use crate::base::bytes;
use nix::poll::PollFlags;
use nix::sys::eventfd::{EfdFlags, EventFd};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

/// Where the count is, by the controller's name in `/proc/self/cgroup`: version 1, then 2.
const LAYOUTS: [(&str, &str, &str); 2] =
    [("memory", "/memory", "memory.oom_control"), ("", "", "memory.events")];

pub struct OomCount {
    file: OwnedFd,
    alarm: Alarm,
}

enum Alarm {
    /// Version 2 has the file itself polled.
    File,
    Event(EventFd),
    /// Version 1, where it is mounted read-only.
    None,
}

impl OomCount {
    pub fn open() -> Option<Self> {
        let memberships = read("/proc/self/cgroup")?;
        LAYOUTS.into_iter().find_map(|(controller, mount, name)| {
            let mut lines = bytes::split(&memberships, b'\n')
                .filter_map(|line| bytes::cut(bytes::cut(line, b':')?.1, b':'));
            let (_, path) = lines.find(|(controllers, _)| {
                bytes::split(controllers, b',').any(|name| name == controller.as_bytes())
            })?;
            // A container without a cgroup namespace sees the host's path, but has its own at the top.
            [path, b""].into_iter().find_map(|path| {
                let folder = format!("/sys/fs/cgroup{mount}{}", bytes::text(path));
                let file = open_to_read(format!("{folder}/{name}").as_str()).ok()?;
                let alarm = if controller.is_empty() {
                    Alarm::File
                } else {
                    subscribe(&folder, &file).map_or(Alarm::None, Alarm::Event)
                };
                Some(Self { file, alarm })
            })
        })
    }

    /// What to poll, to be woken when the count may be about to change.
    pub fn alarm(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        match &self.alarm {
            Alarm::File => Some((self.file.as_fd(), PollFlags::POLLPRI)),
            Alarm::Event(event) => Some((event.as_fd(), PollFlags::POLLIN)),
            Alarm::None => None,
        }
    }

    /// Reading it resets the alarm.
    pub fn kills(&self) -> Option<u64> {
        if let Alarm::Event(event) = &self.alarm {
            let _ = event.read();
        }
        let mut buffer = [0; 256];
        let length = nix::sys::uio::pread(&self.file, &mut buffer, 0).ok()?;
        bytes::number(bytes::field(buffer.get(..length)?, "oom_kill ")?, 10)
    }
}

fn subscribe(folder: &str, file: &OwnedFd) -> Option<EventFd> {
    let event = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK).ok()?;
    std::fs::write(
        format!("{folder}/cgroup.event_control"),
        format!("{} {}", event.as_raw_fd(), file.as_raw_fd()),
    )
    .ok()?;
    Some(event)
}

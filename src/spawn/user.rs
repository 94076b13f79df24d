//! `--user`. The files are read directly: glibc's lookup loads shared libraries, which a static
//! binary cannot rely on.

use crate::base::bytes;
use crate::inspect;
use nix::unistd::{self, Gid, Uid};

#[derive(Debug, PartialEq, Eq)]
pub struct User {
    pub uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
    pub home: Vec<u8>,
}

/// The kernel takes -1 for "leave it as it is", which would leave the app root.
fn id(digits: &[u8]) -> Option<u32> {
    bytes::number(digits, 10).filter(|&id| id != u32::MAX)
}

/// A line of /etc/passwd or /etc/group. Both have the name first and the id third.
#[derive(Clone, Copy)]
struct Entry<'a>(&'a [u8]);

impl<'a> Entry<'a> {
    fn all(file: &'a [u8]) -> impl Iterator<Item = Self> {
        bytes::split(file, b'\n').map(Self).filter(|entry| !entry.0.starts_with(b"#") && entry.id().is_some())
    }

    fn field(self, place: usize) -> &'a [u8] {
        bytes::split(self.0, b':').nth(place).unwrap_or_default().trim_ascii()
    }

    fn id(self) -> Option<u32> {
        id(self.field(2))
    }

    fn find(file: &'a [u8], wanted: &[u8]) -> Option<Self> {
        Self::all(file).find(|entry| id(wanted).map_or(entry.field(0) == wanted, |id| entry.id() == Some(id)))
    }
}

impl User {
    pub fn look_up(typed: &str) -> Result<Self, String> {
        let [passwd, group] =
            ["/etc/passwd", "/etc/group"].map(|path| inspect::read(path).unwrap_or_default());
        Self::resolve(typed.as_bytes(), &passwd, &group).map_err(|cause| format!("--user: {cause}"))
    }

    pub fn resolve(typed: &[u8], passwd: &[u8], groups: &[u8]) -> Result<Self, &'static str> {
        let (user, group) = bytes::cut(typed, b':').unwrap_or((typed, b""));
        let (user, group) = (user.trim_ascii(), group.trim_ascii());
        let entry = Entry::find(passwd, user).filter(|_| !user.is_empty());
        let uid = entry
            .and_then(Entry::id)
            .or(id(user))
            .ok_or("no such user in /etc/passwd; give a name from there, or a number")?;
        let gid = match (group, entry) {
            (b"", None) => uid,
            (b"", Some(entry)) => {
                id(entry.field(3)).ok_or("its line in /etc/passwd has no valid group id")?
            }
            _ => Entry::find(groups, group)
                .and_then(Entry::id)
                .or(id(group))
                .ok_or("no such group in /etc/group; give a name from there, or a number")?,
        };
        // As in Docker, naming a group drops the user's others.
        let name = entry.filter(|_| group.is_empty()).map(|entry| entry.field(0));
        let joined = Entry::all(groups).filter(|group| {
            bytes::split(group.field(3), b',').any(|member| Some(member.trim_ascii()) == name)
        });
        let others = joined.filter_map(Entry::id).filter(|&other| other != gid);
        let groups = [gid].into_iter().chain(others).map(Gid::from_raw).collect();
        let home = entry.map(|entry| entry.field(5)).filter(|home| !home.is_empty()).unwrap_or(b"/").into();
        Ok(Self { uid: Uid::from_raw(uid), gid: Gid::from_raw(gid), groups, home })
    }

    pub fn assume(&self) -> nix::Result<()> {
        // The platform may have started us as this user already, with no right to set groups.
        if !self.uid.is_root() && (unistd::geteuid(), unistd::getegid()) == (self.uid, self.gid) {
            return Ok(());
        }
        unistd::setgroups(&self.groups)?;
        unistd::setgid(self.gid)?;
        unistd::setuid(self.uid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(typed: &str) -> Option<(u32, Vec<u32>, String)> {
        let passwd = b"root:x:0:0::/root:/bin/sh\n\n#old:x:7:7::/:\nnode:x:1000:1001::/home/node:/bin/sh\r\nbroken:x::::\n";
        let user = User::resolve(
            typed.as_bytes(),
            passwd,
            b"node:x:1001:node\nvideo:x:44:other,node\r\nstaff:x:50:\n",
        )
        .ok()?;
        assert_eq!(user.groups[0], user.gid);
        Some((
            user.uid.as_raw(),
            user.groups.iter().map(|gid| gid.as_raw()).collect(),
            String::from_utf8(user.home).unwrap(),
        ))
    }

    #[test]
    fn names_and_numbers() {
        assert_eq!(resolved("node"), Some((1000, vec![1001, 44], "/home/node".into())));
        assert_eq!(resolved("1000"), resolved("node"));
        assert_eq!(resolved("node : staff"), Some((1000, vec![50], "/home/node".into())));
        assert_eq!(resolved("4242"), Some((4242, vec![4242], "/".into())));
        assert_eq!(resolved("4242:9"), Some((4242, vec![9], "/".into())));
    }

    #[test]
    fn nothing_unknown_becomes_root() {
        for typed in
            ["nobody", "Node", "broken", "#old", ":staff", "node:nope", "-1", "4294967295", "4294967296"]
        {
            assert_eq!(resolved(typed), None, "{typed}");
        }
    }
}

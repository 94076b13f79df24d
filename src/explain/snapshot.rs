//! Reading a running container into a model.

use super::model::{Entry, World};
use crate::inspect::descriptors::{self, Allowance};
use crate::inspect::process::{self, Stat, State};
use crate::inspect::sockets::{self, States};
use crate::rule::known::{self, Kind};
use nix::unistd::{Pid, getpid};

/// Past this many like siblings, the rest are taken to be the same as the one before.
const ALIKE: usize = 32;

pub fn name_of(pid: Pid) -> String {
    known::names(&process::command_line(pid), &process::stat(pid).map(|stat| stat.name).unwrap_or_default())
        .join(" ")
}

/// All that is beneath `init`. With none, PID 1 is taken for the child of an init that is not there.
pub fn take(init: Option<Pid>) -> Option<World> {
    let root = init.unwrap_or(Pid::from_raw(0));
    let mut all = process::all();
    all.retain(|(pid, stat)| {
        *pid != getpid()
            && !matches!(stat.state, State::Zombie(_))
            && (stat.parent.as_raw() != 0 || pid.as_raw() == 1)
    });
    // Each parent's children come together, oldest first.
    let mut places: Vec<(u64, u64, usize)> = all
        .iter()
        .zip(0..)
        .map(|((_, stat), place)| (stat.parent.as_raw() as u64, stat.born.as_millis() as u64, place))
        .collect();
    places.sort_unstable();
    let children_of = |parent: Pid| {
        let rest = places
            .get(places.partition_point(|(other, ..)| *other < parent.as_raw() as u64)..)
            .unwrap_or_default();
        rest.iter()
            .take_while(move |(other, ..)| *other == parent.as_raw() as u64)
            .filter_map(|(.., place)| all.get(*place))
    };
    let (sockets, allowance) = (sockets::list(States::OPEN).unwrap_or_default(), Allowance::default());
    let (mut entries, mut parents) = (Vec::<Entry>::new(), vec![root]);
    while let Some(parent) = parents.pop() {
        let (mut alike, mut siblings) = (0, children_of(parent).peekable());
        while let Some((pid, stat)) = siblings.next() {
            let before =
                entries.last().filter(|last| last.stat.parent == parent && last.stat.name == stat.name);
            alike = if before.is_some() { alike + 1 } else { 0 };
            let entry = match before.filter(|_| alike > ALIKE && siblings.peek().is_some()) {
                Some(before) => Entry { pid: *pid, stat: stat.clone(), ..before.clone() },
                None => read(*pid, stat, &sockets, &allowance),
            };
            entries.push(entry);
            parents.push(*pid);
        }
    }
    let own = init.and_then(process::stat).or(entries.first().map(|first| first.stat.clone()))?;
    World::new((root, own), entries, sockets, process::uptime())
}

fn read(pid: Pid, stat: &Stat, sockets: &[sockets::Socket], allowance: &Allowance) -> Entry {
    let command = process::command_line(pid);
    let script = (known::classify(&command) == Kind::Shell).then(|| descriptors::script(pid)).flatten();
    let (masks, stdio, held) =
        (process::masks(pid), descriptors::stdio(pid), descriptors::held(pid, sockets, allowance));
    Entry { pid, stat: stat.clone(), masks, command: command.into(), script, stdio, held }
}

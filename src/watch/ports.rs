//! Which TCP listeners are the app's. Other containers of a pod share the namespace.

use crate::config::{Config, Ports};
use crate::inspect::descriptors::{self, Allowance};
use crate::inspect::process;
use crate::inspect::sockets::{self, Socket, States};
use nix::unistd::{Pid, Uid, getpid};

pub struct AppPorts<'a> {
    config: &'a Config,
    /// The app's user. Its listeners stand in for the app's where there is no /proc.
    uid: Uid,
    /// The listeners that have been searched for, by inode, with the topmost process that holds each.
    searched: Vec<(u32, Option<Pid>)>,
}

impl<'a> AppPorts<'a> {
    pub fn new(config: &'a Config, uid: Option<Uid>) -> Self {
        Self { config, uid: uid.unwrap_or_else(Uid::effective), searched: Vec::new() }
    }

    /// Those that could be the app's. `None` if the kernel will not tell.
    pub fn candidates(&self) -> Option<Vec<Socket>> {
        let mut listeners = sockets::list(States::LISTENING)?;
        listeners.retain(|listener| match &self.config.ports {
            Ports::Found => Some(listener.port) != self.config.health_port(),
            Ports::Given(ports) => ports.contains(&listener.port),
            Ports::None => false,
        });
        Some(listeners)
    }

    /// Those of `candidates` that are.
    pub fn own(&mut self, mut candidates: Vec<Socket>) -> Vec<Socket> {
        if self.config.ports == Ports::Found {
            let holders = self.holders(&candidates);
            candidates.retain(|listener| holders.iter().any(|(inode, _)| *inode == listener.inode));
        }
        candidates
    }

    /// For `/ready`.
    pub fn is_listening(&mut self) -> Option<bool> {
        Some(match &self.config.ports {
            Ports::None => true,
            Ports::Given(ports) => self.candidates().map(|listeners| {
                ports.iter().all(|&port| listeners.iter().any(|listener| listener.port == port))
            })?,
            Ports::Found => !self.own(self.candidates()?).is_empty(),
        })
    }

    /// By inode, who holds those of `listeners` that are ours. Only a new one costs a search.
    pub fn holders(&mut self, listeners: &[Socket]) -> Vec<(u32, Pid)> {
        self.searched.retain(|(inode, _)| listeners.iter().any(|listener| listener.inode == *inode));
        // A search can miss a process that is forking.
        if self.searched.iter().all(|(_, holder)| holder.is_none()) {
            self.searched.clear();
        }
        let mut wanted: Vec<Socket> = listeners
            .iter()
            .filter(|listener| self.searched.iter().all(|(inode, _)| *inode != listener.inode))
            .copied()
            .collect();
        let (allowance, is_visible) = (Allowance::default(), !wanted.is_empty() && process::is_visible());
        let mut processes = process::descendants(getpid()).take_while(|_| is_visible);
        while let Some(pid) = (!wanted.is_empty()).then(|| processes.next()).flatten() {
            let held = descriptors::held(pid, &wanted, &allowance);
            // Where its descriptors cannot be read, the listeners of its user stand in.
            let user = held.is_none().then(|| process::owner(pid)).flatten().map(|(uid, _)| uid);
            let is_its = |listener: &mut Socket| {
                Some(listener.uid) == user
                    || held.iter().flatten().any(|socket| socket.inode == listener.inode)
            };
            self.searched.extend(wanted.extract_if(.., is_its).map(|listener| (listener.inode, Some(pid))));
        }
        self.searched.extend(
            wanted
                .iter()
                .map(|listener| (listener.inode, (!is_visible && listener.uid == self.uid).then(getpid))),
        );
        self.searched.iter().filter_map(|&(inode, holder)| Some((inode, holder?))).collect()
    }
}

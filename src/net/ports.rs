//! Which TCP ports are the app's, and whether it listens on them.

use super::sockets::{self, Socket, States};
use crate::config::Ports;
use crate::tree::links::Descriptors;
use crate::tree::procfs::{self, Scope};
use nix::unistd::Uid;

pub struct AppPorts<'a> {
    wanted: &'a Ports,
    health_port: Option<u16>,
    /// The app's user if it is not ours. Its listeners stand in for the app's where there is no /proc.
    uid: Option<Uid>,
    /// The namespace's listeners when the processes were last searched, and what was found.
    searched: Vec<u32>,
    found: Vec<u16>,
}

impl<'a> AppPorts<'a> {
    pub fn new(wanted: &'a Ports, health_port: Option<u16>, uid: Option<Uid>) -> Self {
        Self { wanted, health_port, uid, searched: Vec::new(), found: Vec::new() }
    }

    /// `None` if the kernel will not tell.
    pub fn listening(&mut self, scope: Scope) -> Option<bool> {
        if *self.wanted == Ports::None {
            return Some(true);
        }
        let listeners = self.listeners()?;
        Some(match self.wanted {
            Ports::Given(ports) => {
                ports.iter().all(|&port| listeners.iter().any(|listener| listener.port == port))
            }
            _ => !self.search(&listeners, scope).is_empty(),
        })
    }

    /// Empty if none is listened on.
    pub fn list(&mut self, scope: Scope) -> Vec<u16> {
        let listeners = self.listeners().unwrap_or_default();
        match self.wanted {
            // A mistyped port would always be quiet.
            Ports::Given(ports) if listeners.iter().any(|listener| ports.contains(&listener.port)) => {
                ports.clone()
            }
            Ports::Given(_) => Vec::new(),
            _ => self.search(&listeners, scope).to_vec(),
        }
    }

    fn listeners(&self) -> Option<Vec<Socket>> {
        let mut listeners = sockets::list(States::LISTENING)?;
        listeners.retain(|listener| Some(listener.port) != self.health_port);
        Some(listeners)
    }

    /// Other containers of a pod share the namespace, so not every listener is the app's.
    fn search(&mut self, listeners: &[Socket], scope: Scope) -> &[u16] {
        let inodes: Vec<u32> = listeners.iter().map(|listener| listener.inode).collect();
        if inodes == self.searched && (inodes.is_empty() || !self.found.is_empty()) {
            return &self.found;
        }
        let held = match procfs::snapshot(scope) {
            Some(snapshot) => {
                let processes = snapshot
                    .processes
                    .iter()
                    .take_while(|_| !scope.expired())
                    .filter(|process| !process.sketched);
                processes
                    .flat_map(|process| Descriptors::of(process.pid, scope).held(process, listeners))
                    .collect()
            }
            None => {
                let uid = self.uid.unwrap_or_else(Uid::effective);
                listeners.iter().filter(|listener| listener.uid == uid).collect::<Vec<_>>()
            }
        };
        self.searched = inodes;
        self.found.clear();
        held.iter().for_each(|listener| crate::tree::links::add_port(&mut self.found, listener.port));
        &self.found
    }
}

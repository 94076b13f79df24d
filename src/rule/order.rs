//! The order among the children of something that has gone: those with clients from outside, then
//! the foreground, then all the rest together. None goes before its own clients.

use super::process::{Named, Process};
use super::tree::{CROWD, Processes, Tree};
use super::{Task, pipes, run, scripts, stop};
use crate::inspect::sockets::{Socket, State, States};
use std::rc::Rc;

/// Lower goes sooner, by the first field that differs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    pipe: pipes::Turn,
    is_not_named: bool,
    serves_a_sibling: bool,
    has_no_clients: bool,
    is_background: bool,
    /// Where it cannot be seen whether they are a pipeline, the youngest goes first, as a reader would.
    seniority: usize,
}

/// Who goes before the foreground.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ahead {
    ServerWithClients,
    /// For a signal that is only passed on: a server is what reloads.
    AnyServer,
}

pub fn stop_all<'a>(tree: &'a Tree, siblings: Processes) -> Task<'a> {
    Box::pin(async move {
        let mut waiting = siblings.clone();
        for process in &siblings {
            tree.facts(process);
        }
        pipes::hold_all(tree, &siblings);
        while !waiting.is_empty() {
            let turn = take_next(tree, &mut waiting, &siblings, Ahead::ServerWithClients);
            let one = |process: Rc<Process>| -> Task {
                let writers = pipes::writers(&process, &siblings);
                Box::pin(async move {
                    pipes::wait_for_reader(tree, &process, &writers).await;
                    stop(tree, process.clone()).await;
                    process.held_input.take();
                })
            };
            let mut tasks: Vec<Task> = turn.into_iter().map(one).collect();
            tree.until(None, &mut || {
                tasks.retain_mut(run);
                tasks.is_empty()
            })
            .await;
        }
    })
}

/// Takes out of `waiting` those whose turn it is.
pub fn take_next(tree: &Tree, waiting: &mut Processes, siblings: &[Rc<Process>], ahead: Ahead) -> Processes {
    if waiting.len() == 1 {
        return std::mem::take(waiting);
    }
    let links: Vec<Links> = if waiting.len() <= CROWD {
        waiting.iter().map(|process| Links::of(tree, process)).collect()
    } else {
        Vec::new()
    };
    let listeners = links.iter().any(|links| !links.ports.is_empty());
    let open = if listeners { tree.kernel.sockets(States::OPEN) } else { Rc::default() };
    let calls: Vec<Vec<Socket>> = links.iter().filter(|_| listeners).map(|links| links.calls(tree)).collect();
    let rank = |(place, process): (usize, &Rc<Process>)| {
        let ports = links.get(place).map_or(&[][..], |links| &links.ports);
        let by_others =
            calls.iter().enumerate().filter(|(other, _)| *other != place).flat_map(|(_, calls)| calls);
        let is_unseen = !links.is_empty()
            && tree.is_alive(process)
            && process.seen().stdio.is_none()
            && process.parent.upgrade().is_some_and(|parent| scripts::is_script(&parent));
        Rank {
            pipe: pipes::turn(process, siblings, waiting),
            is_not_named: process.marks.named.get() == Named::No,
            serves_a_sibling: by_others.into_iter().any(|call| ports.contains(&call.peer_port)),
            has_no_clients: !open.iter().any(|socket| {
                (socket.state == State::Open || ahead == Ahead::AnyServer) && ports.contains(&socket.port)
            }),
            is_background: process.is_background() && !is_unseen,
            seniority: if is_unseen { waiting.len() - place } else { 0 },
        }
    };
    let ranks: Vec<Rank> = waiting.iter().enumerate().map(rank).collect();
    let (first, mut ranks) = (ranks.iter().min().copied(), ranks.into_iter());
    waiting.extract_if(.., |_| ranks.next() == first).collect()
}

/// A family's place in the container's network.
struct Links {
    members: Processes,
    ports: Vec<u16>,
}

impl Links {
    fn of(tree: &Tree, head: &Rc<Process>) -> Self {
        // A master's first few workers stand for all of them.
        let members = if tree.kernel.sockets(States::LISTENING).is_empty() {
            Vec::new()
        } else {
            tree.families(vec![head.clone()], CROWD / 2)
        };
        let servers = members.iter().filter(|member| tree.listens(member));
        Self { ports: servers.flat_map(|server| server.ports.borrow().clone()).collect(), members }
    }

    /// Its connections within the namespace.
    fn calls(&self, tree: &Tree) -> Vec<Socket> {
        let held = self
            .members
            .iter()
            .flat_map(|member| tree.kernel.held(member.pid, States::OPEN).unwrap_or_default());
        held.filter(|socket| socket.state == State::Open && socket.local).collect()
    }
}

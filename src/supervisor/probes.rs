//! What `/ready` and `/live` answer.

use crate::http::health::{Health, Question};
use crate::watch::ports::AppPorts;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// An app may close its port for this long, as in a reload, and still be live.
const CLOSED_FOR: Duration = Duration::from_secs(2);

/// What requests have found, in this run of the app.
#[derive(Clone, Copy)]
enum Listening {
    NotYet,
    Yes,
    ClosedSince(Instant),
}

pub struct Probes {
    pub endpoint: Health,
    listening: Listening,
    said_blind: bool,
}

impl Probes {
    pub fn listen(address: SocketAddr) -> Result<Self, String> {
        let endpoint = Health::listen(address)
            .map_err(|error| format!("--health: cannot listen: {}", crate::log::cause(error)))?;
        Ok(Self { endpoint, listening: Listening::NotYet, said_blind: false })
    }

    pub fn app_started(&mut self) {
        self.listening = Listening::NotYet;
    }

    pub fn serve(&mut self, is_serving: bool, ports: &mut AppPorts) {
        let mut has_looked = false;
        self.endpoint.serve(&mut |question| {
            if is_serving && !std::mem::replace(&mut has_looked, true) {
                let known = ports.is_listening();
                if known.is_none() && !std::mem::replace(&mut self.said_blind, true) {
                    warn!("--health: the kernel will not show who listens, so /ready says only that the app runs");
                }
                self.listening = match (known, self.listening) {
                    (None | Some(true), _) => Listening::Yes,
                    (Some(false), Listening::Yes) => Listening::ClosedSince(Instant::now()),
                    (Some(false), before) => before,
                };
            }
            match (question, self.listening) {
                (Question::Ready, listening) => is_serving && matches!(listening, Listening::Yes),
                (Question::Live, Listening::ClosedSince(since)) => !is_serving || since.elapsed() < CLOSED_FOR,
                (Question::Live, Listening::NotYet | Listening::Yes) => true,
            }
        });
    }
}

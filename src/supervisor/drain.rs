//! Sampling the app's traffic, for a drain that may end early.

use super::app::App;
use crate::base::signal::Signal;
use crate::config::Config;
use crate::config::budget::Drain;
use crate::inspect::diag;
use crate::inspect::sockets::{self, Socket, States};
use crate::lifecycle::Event;
use crate::watch::Verdict;
use crate::watch::answers::{self, AnswerWatch};
use crate::watch::ports::AppPorts;
use crate::watch::quiet::{QuietWatch, Sample};
use crate::watch::replies::is_clearly_owed;
use std::time::{Duration, Instant};

enum Watch {
    Answers(AnswerWatch),
    Quiet(QuietWatch),
}

pub struct DrainWatch {
    watch: Watch,
    pub due: Option<Instant>,
}

fn ports_of(listeners: &[Socket]) -> Vec<u16> {
    listeners.iter().map(|listener| listener.port).collect()
}

impl DrainWatch {
    /// There is nothing to watch in a fixed drain. An error is a drain that is over before it began.
    pub fn begin(
        config: &Config,
        plan: Drain,
        ports: &mut AppPorts,
        app: &App,
    ) -> Result<Option<Self>, Event> {
        let now = Instant::now();
        let watch = match plan {
            Drain::None | Drain::Fixed(_) => return Ok(None),
            Drain::UntilAnswered { least, most, .. } => {
                Watch::Answers(watch_answers(least, now + most, ports, app).ok_or(Event::Drained)?)
            }
            Drain::UntilQuiet { least, quiet, .. } => {
                if ports.own(ports.candidates().unwrap_or_default()).is_empty() {
                    warn!(
                        "--drain-quiet: no TCP port of the app is seen listening, so the drain may take its full time; check --port"
                    );
                }
                Watch::Quiet(QuietWatch::new(config.health_port(), quiet, now + least, now))
            }
        };
        Ok(Some(Self { watch, due: Some(now) }))
    }

    /// `own_opens` is how many connections the health endpoint has accepted, up to this moment.
    pub fn sample(
        &mut self,
        ports: &mut AppPorts,
        own_opens: &mut dyn FnMut(&mut AppPorts) -> u64,
    ) -> Option<Event> {
        let began = Instant::now();
        self.due.take_if(|due| *due <= began)?;
        let verdict = match &mut self.watch {
            Watch::Answers(watch) => watch.observe(began, &sockets::list(States::OPEN).unwrap_or_default()),
            Watch::Quiet(watch) => {
                // A listener may open late, or close once a hook has told the app.
                let mut opened = ports_of(&ports.own(ports.candidates().unwrap_or_default()));
                opened.retain(|port| !watch.ports.contains(port));
                watch.ports.extend(opened);
                take_sample(&mut || own_opens(ports))
                    .map_or(Verdict::Unknown, |sample| watch.observe(Instant::now(), &sample))
            }
        };
        match verdict {
            Verdict::Drained => return Some(Event::Drained),
            // With very many sockets, rest for at least as long as a sample takes.
            Verdict::NotYet(due) => self.due = Some(due.max(Instant::now() + began.elapsed())),
            Verdict::Unknown => warn!(
                "--drain-quiet: the kernel will not show the app's traffic, so the drain takes its full time"
            ),
        }
        None
    }
}

/// In this order, whatever the count includes can be explained by our own or by one of the sockets.
fn take_sample(own_opens: &mut dyn FnMut() -> u64) -> Option<Sample> {
    let mut counters = sockets::counters()?;
    counters.opens = counters.opens.wrapping_sub(own_opens());
    Some(Sample { counters, sockets: diag::dump(States::CONNECTED, usize::MAX)? })
}

/// `None` if there is nothing to wait for. The cheapest questions come first, since they delay the signal.
fn watch_answers(least: Duration, most: Instant, ports: &mut AppPorts, app: &App) -> Option<AnswerWatch> {
    let candidates = ports.candidates().filter(|candidates| !candidates.is_empty())?;
    let is_routed =
        |listeners: &[Socket]| !least.is_zero() && listeners.iter().any(|listener| !listener.on_loopback);
    let open = sockets::list(States::OPEN).unwrap_or_default();
    let is_owed = answers::connections(&open, &ports_of(&candidates))
        .any(|socket| socket.exchange.as_ref().is_some_and(is_clearly_owed));
    let listeners = (is_owed || is_routed(&candidates)).then(|| ports.own(candidates))?;
    let drops_requests = |&(_, holder): &(u32, _)| {
        let tree = app.glance_at(holder);
        tree.facts(&tree.child).drops_requests(tree.config.rewritten(Signal::TERM).unwrap_or(Signal::TERM))
    };
    let at_risk =
        if is_owed && ports.holders(&listeners).iter().any(drops_requests) { &open[..] } else { &[] };
    Some(AnswerWatch::new(
        is_routed(&listeners).then(|| Instant::now() + least),
        most,
        ports_of(&listeners),
        at_risk,
    ))
}

//! The life cycle over random configurations and random orders of events.

use super::tests::{arrival, ended};
use super::*;
use crate::config::tests::read;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

const OPTIONS: &[&str] = &[
    "--grace 30",
    "--drain 4",
    "--drain 4 --drain-quiet 1",
    "--pre-stop a",
    "--pre-stop signal:HUP",
    "--stop-with b",
    "--post-stop c",
    "--hook-retries 1",
    "--hook-timeout 2",
    "-r INT:0",
    "-e 7",
    "-c",
    "-g",
    "--restart on-failure:2",
    "--restart always",
];

/// Any event at any time, even one that the real loop could not send then.
fn event() -> impl Strategy<Value = Event> {
    let signals = [Signal::TERM, Signal::INT, Signal::HUP, Signal::TSTP];
    let statuses = [Status::Exited(0), Status::Exited(7), Status::Exited(3), Status::Killed(Signal::KILL)];
    prop_oneof![
        3 => (select(signals.to_vec()), any::<bool>()).prop_map(|(signal, from_platform)| arrival(signal, from_platform)),
        2 => any::<bool>().prop_map(|present| Event::StopFile { present }),
        2 => any::<bool>().prop_map(|ok| Event::HookEnded { ok }),
        2 => select(statuses.to_vec()).prop_map(ended),
        5 => select(vec![Event::Tick, Event::Tick, Event::AllGone, Event::AllGone, Event::Drained]),
        1 => select(vec![Event::Interrupted, Event::StartFailed(127)]),
    ]
}

/// What the world knows, from the events and actions alone.
#[derive(Default)]
struct Witness {
    /// Some process of the app may exist. Once none does, its pids are free for reuse.
    processes: bool,
    /// The app's end has not been reported.
    app: bool,
    hook: bool,
    drain: bool,
    code: Option<u8>,
    exits: u32,
    signalled: bool,
    told: bool,
}

impl Witness {
    fn step(&mut self, life: &mut Lifecycle, now: Instant, event: Event) {
        let (config, state, deadline) = (life.config, life.state, life.deadline());
        match event {
            // The loop reports an end once.
            Event::AppEnded { .. } if !self.app => return,
            Event::AppEnded { status, .. } => {
                (self.code, self.app) =
                    (Some(if config.ok_exit.contains(&status.code()) { 0 } else { status.code() }), false)
            }
            Event::StartFailed(code) if life.is_serving() => {
                (self.code, self.processes, self.app) = (Some(code), false, false)
            }
            Event::AllGone if matches!(state, State::Leftovers(..) | State::Killed(..)) => {
                (self.processes, self.app) = (false, false)
            }
            Event::HookEnded { .. } => self.hook = false,
            Event::Signal(arrival) => self.signalled |= config.stops_on(arrival.signal),
            _ => {}
        }
        life.handle(now, event);
        let actions: Vec<Action> = std::iter::from_fn(|| life.next_action()).collect();
        actions.iter().for_each(|&action| self.see(action));
        if let (Some(before), Some(after), false) =
            (deadline, life.deadline(), actions.contains(&Action::Start))
        {
            assert_eq!(after, before, "the deadline moved");
        }
        if let (Some(grace), Some(stop)) = (config.grace, { life.state }.stop()) {
            assert!(
                life.due().is_some_and(|due| due <= stop.began + grace),
                "the stop can outlast its grace"
            );
        }
        if life.is_serving() || (matches!(life.state, State::Down(..)) && life.has_stop_file) {
            assert_eq!(life.due(), None, "a timer while idle");
        }
    }

    fn see(&mut self, action: Action) {
        assert_eq!(self.exits, 0, "{action:?} after the exit");
        match action {
            Action::Start => {
                assert!(
                    !self.processes && !self.signalled && !self.hook && !self.drain,
                    "a start too early or too late"
                );
                *self = Self { processes: true, app: true, ..Self::default() };
            }
            // The last time is for `docker exec` sessions, which a new look finds.
            Action::StopLeftovers { .. } => self.processes = true,
            Action::Forward(..) => assert!(self.processes, "a signal for a reaped app"),
            Action::Tell(_) => assert!(
                self.app && !self.drain && !std::mem::replace(&mut self.told, true),
                "told twice, too soon or too late"
            ),
            Action::Retell(_) | Action::HookFailed => assert!(self.app && self.told),
            Action::WatchTraffic(_) | Action::EndDrain => {
                self.drain ^= true;
                assert_eq!(self.drain, action != Action::EndDrain);
            }
            Action::KillAll { .. } => self.code = self.code.or(Some(137)),
            Action::RunHook(..) => assert!(!std::mem::replace(&mut self.hook, true), "two hooks at once"),
            Action::EndHook => assert!(std::mem::take(&mut self.hook), "a reaped hook is signalled"),
            Action::Report(Report::Unkillable) => self.app = false,
            Action::Exit(code) => {
                assert_eq!((Some(code), self.hook), (self.code, false));
                self.exits += 1;
            }
            Action::Suspend | Action::Survey | Action::Report(_) => {}
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_promises_hold(
        name in select(&["drainit", "drainit", "dumb-init"][..]),
        options in subsequence(OPTIONS, 0..8),
        events in prop::collection::vec((0..6000u64, event()), 0..24),
    ) {
        let config = read(&format!("{name} {} app", options.join(" "))).unwrap();
        let mut now = Instant::now();
        let (mut life, mut witness) = (Lifecycle::new(&config, now, false), Witness::default());
        witness.see(life.next_action().unwrap());
        for (pause, event) in events {
            // The loop never sleeps past a deadline.
            let wanted = now + Duration::from_millis(pause);
            now = life.due().map_or(wanted, |due| due.clamp(now, wanted));
            witness.step(&mut life, now, event);
        }
        // One TERM and the clock have to end it, but that with no grace the app takes its time.
        witness.step(&mut life, now, arrival(Signal::TERM, true));
        for _ in 0..32 {
            let event = match (life.due(), life.state) {
                (None, State::Told(..)) if config.grace.is_none() => ended(Status::SUCCESS),
                (None, State::Leftovers(..)) if config.grace.is_none() => Event::AllGone,
                _ => Event::Tick,
            };
            now = life.due().unwrap_or(now);
            witness.step(&mut life, now, event);
        }
        prop_assert_eq!(witness.exits, 1);
    }
}

use super::*;
use crate::config::tests::read;

struct Story {
    life: Lifecycle<'static>,
    now: Instant,
}

pub fn arrival(signal: Signal, from_platform: bool) -> Event {
    Event::Signal(Arrival { signal, payload: None, from_platform, servers_own: false })
}

const FILE: Event = Event::StopFile { present: true };

fn seconds(count: f32) -> Duration {
    Duration::from_millis((count * 1000.0).round() as u64)
}

impl Story {
    fn new(line: &str) -> Self {
        let now = Instant::now();
        let mut life = Lifecycle::new(Box::leak(Box::new(read(line).unwrap())), now, false);
        assert_eq!(life.next_action(), Some(Action::Start));
        Self { life, now }
    }

    fn all(&mut self, event: Event) -> Vec<Action> {
        self.life.handle(self.now, event);
        std::iter::from_fn(|| self.life.next_action()).collect()
    }

    /// In a word each, without the reports.
    fn on(&mut self, event: Event) -> String {
        self.all(event).iter().filter_map(word).collect::<Vec<_>>().join(" ")
    }

    fn signal(&mut self, signal: Signal) -> String {
        self.on(arrival(signal, true))
    }

    fn term(&mut self) -> String {
        self.signal(Signal::TERM)
    }

    /// Until something is done. Returns how many seconds that took.
    fn wait(&mut self) -> (f32, String) {
        let began = self.now;
        loop {
            self.now = self.life.due().unwrap();
            match self.on(Event::Tick) {
                done if done.is_empty() => {}
                done => return ((self.now - began).as_millis() as f32 / 1000.0, done),
            }
        }
    }

    fn app_exits(&mut self, code: u8) -> String {
        assert_eq!(self.on(ended(Status::Exited(code))), "leftovers");
        self.on(Event::AllGone)
    }

    /// When patience ends and the last call comes, in seconds from the telling.
    fn terms(&mut self, event: Event) -> (f32, Option<f32>) {
        let mut actions = self.all(event);
        loop {
            if let Some(Action::Tell(terms) | Action::StopLeftovers { terms, .. }) =
                actions.iter().find(|action| matches!(action, Action::Tell(_) | Action::StopLeftovers { .. }))
            {
                let after = |at: Instant| at.saturating_duration_since(self.now).as_secs_f32();
                return (after(terms.patience), terms.last_call.map(after));
            }
            self.now = self.life.due().unwrap();
            actions = self.all(Event::Tick);
        }
    }
}

pub fn ended(status: Status) -> Event {
    Event::AppEnded { status, we_sent_kill: false }
}

fn word(action: &Action) -> Option<String> {
    Some(match action {
        Action::Start => "start".into(),
        Action::Forward(signal, _) => format!("forward:{signal}"),
        Action::Suspend => "suspend".into(),
        Action::RunHook(_, outcome) => {
            outcome.map_or("hook".into(), |outcome| format!("hook:{:?}", outcome.reason))
        }
        Action::EndHook => "end-hook".into(),
        Action::WatchTraffic(_) => "drain".into(),
        Action::EndDrain => "end-drain".into(),
        Action::Tell(terms) if terms.means == Means::Signal => format!("tell:{}", terms.received),
        Action::Tell(terms) => format!("tell:{:?}", terms.means),
        Action::Retell(signal) => format!("retell:{signal}"),
        Action::HookFailed => "hook-failed".into(),
        Action::StopLeftovers { .. } => "leftovers".into(),
        Action::KillAll { stage, .. } => format!("kill:{stage:?}"),
        Action::Exit(code) => format!("exit:{code}"),
        Action::Survey | Action::Report(_) => return None,
    })
}

#[track_caller]
fn waits(story: &mut Story, seconds: f32, done: &str) {
    assert_eq!(story.wait(), (seconds, done.into()));
}

#[test]
fn every_stage_in_order_within_one_budget() {
    let story = &mut Story::new(
        "drainit --grace 20 --pre-stop a --hook-retries 1 --hook-timeout 1 --drain 3 --post-stop b app",
    );
    assert_eq!(story.term(), "hook");
    waits(story, 1.0, "end-hook");
    assert_eq!(story.on(Event::HookEnded { ok: true }), "");
    waits(story, 0.25, "hook");
    assert_eq!(story.on(Event::HookEnded { ok: false }), "drain");
    waits(story, 3.0, "end-drain tell:SIGTERM");
    waits(story, 15.75, "kill:Told");
    assert_eq!(story.on(Event::AllGone), "hook:Deadline");
    assert_eq!(story.on(Event::HookEnded { ok: true }), "exit:137");
}

#[test]
fn the_default_drain_is_short_and_is_not_for_peers_or_workers() {
    let plan = |line| {
        let watched =
            Story::new(line).all(arrival(Signal::TERM, true)).into_iter().find_map(|action| match action {
                Action::WatchTraffic(Drain::UntilAnswered { least, most, patience }) => {
                    Some([least, most, patience])
                }
                _ => None,
            });
        watched.map(|times| times.map(|time| time.as_secs_f32()))
    };
    assert_eq!(plan("drainit app"), Some([0.0, 2.0, 5.0]));
    assert_eq!(plan("KUBERNETES_SERVICE_HOST=h drainit --grace 30 app"), Some([1.5, 2.0, 15.0]));
    assert_eq!(plan("drainit --grace 3 app"), Some([0.0, 1.5, 1.5]));
    assert_eq!(
        ["tini app", "drainit --drain 0 app", "drainit --port none app", "drainit --grace 0 app"].map(plan),
        [None; 4]
    );
}

#[test]
fn with_no_grace_a_platforms_stop_has_a_notice_and_no_limit() {
    for (line, notice_after) in
        [("drainit --drain 1 app", 5), ("drainit --drain 6 app", 9), ("drainit --drain 60 app", 9)]
    {
        let mut story = Story::new(line);
        story.term();
        let began = story.now;
        while !story
            .all(Event::Tick)
            .iter()
            .any(|action| matches!(action, Action::Report(Report::StillWaiting { .. })))
        {
            story.now = story.life.due().unwrap();
        }
        assert_eq!(((story.now - began).as_secs(), story.life.deadline()), (notice_after, None));
    }
}

#[test]
fn the_survey_comes_well_before_the_deadline() {
    let mut story = Story::new("drainit --grace 3 --drain 0 app");
    story.term();
    story.now = story.life.due().unwrap();
    assert_eq!(
        (story.all(Event::Tick), story.life.deadline()),
        (vec![Action::Survey], Some(story.now + seconds(0.5)))
    );
}

#[test]
fn with_no_grace_any_other_stop_has_90_seconds_from_the_telling() {
    for begin in [arrival(Signal::TERM, false), FILE] {
        let story = &mut Story::new("drainit --drain 3 app");
        story.on(begin);
        story.wait();
        waits(story, 90.0, "kill:Told");
    }
}

#[test]
fn under_a_peers_name_a_signal_sets_no_timer() {
    let mut story = Story::new("tini app");
    story.on(arrival(Signal::TERM, false));
    assert_eq!((story.life.due(), story.term()), (None, "forward:SIGTERM".into()));
    assert_eq!(story.on(ended(Status::Exited(7))), "exit:7");
}

#[test]
fn leftovers_are_timed_only_where_no_platform_is_and_do_not_change_the_code() {
    for (line, stops, limit) in
        [("drainit app", false, 5.0), ("drainit --grace 20 app", false, 20.0), ("dumb-init app", true, 5.0)]
    {
        let story = &mut Story::new(line);
        stops.then(|| story.term());
        story.on(ended(Status::Exited(7)));
        waits(story, limit, "kill:Leftovers");
        waits(story, 0.8, "exit:7");
    }
    let mut story = Story::new("drainit app");
    story.term();
    story.on(ended(Status::Exited(7)));
    assert_eq!(story.life.deadline(), None);
}

#[test]
fn each_stop_signal_is_delivered_once_but_for_a_repeated_int() {
    let mut story = Story::new("drainit --drain 0 app");
    let answers = [Signal::INT, Signal::TERM, Signal::TERM, Signal::INT].map(|signal| story.signal(signal));
    assert_eq!(answers, ["tell:SIGINT", "retell:SIGTERM", "", "forward:SIGINT"]);
    let story = &mut Story::new("drainit --drain 1 app");
    assert_eq!([story.signal(Signal::INT), story.term()], ["drain", ""]);
    waits(story, 1.0, "end-drain tell:SIGTERM");
}

#[test]
fn a_dropped_signal_begins_no_stop() {
    let mut story = Story::new("drainit --grace 1 -r TERM:0 app");
    assert_eq!((story.term(), story.life.is_serving(), story.life.due()), (String::new(), true, None));
}

#[test]
fn a_platforms_int_does_not_hurry_a_stop_that_the_file_began() {
    let mut story = Story::new("drainit --drain 9 app");
    story.on(FILE);
    assert_eq!([story.signal(Signal::INT), story.signal(Signal::INT)], ["", "end-drain tell:SIGTERM"]);
}

#[test]
fn a_second_int_skips_the_post_stop_hooks_too() {
    let mut story = Story::new("drainit --post-stop a app");
    assert_eq!(story.app_exits(7), "hook:Exited");
    assert_eq!(
        [story.term(), story.term(), story.signal(Signal::HUP), story.signal(Signal::INT)],
        ["", "", "", "end-hook exit:7"]
    );
}

#[test]
fn only_anothers_sigkill_is_excused_or_reported() {
    let end = |we_sent_kill| {
        let mut story = Story::new("drainit -e 137 app");
        let actions = story.all(Event::AppEnded { status: Status::Killed(Signal::KILL), we_sent_kill });
        (actions.contains(&Action::Report(Report::ForeignKill(Stage::Running))), story.on(Event::AllGone))
    };
    assert_eq!([end(true), end(false)], [(false, "exit:137".into()), (true, "exit:0".into())]);
}

#[test]
fn an_app_that_had_exited_by_the_deadline_keeps_its_code() {
    let story = &mut Story::new("drainit --grace 9 --drain 0 app");
    story.term();
    waits(story, 9.0, "kill:Told");
    story.on(ended(Status::Exited(7)));
    assert_eq!(story.on(Event::AllGone), "exit:7");
}

#[test]
fn patience_and_the_last_call_follow_the_time_that_is_left() {
    let terms = |line: &str| Story::new(line).terms(arrival(Signal::TERM, true));
    assert_eq!(terms("drainit --grace 24 --drain 4 app"), (10.0, Some(18.0)));
    assert_eq!(terms("drainit --grace 1 --drain 0 app"), (0.5, Some(0.5)));
    assert_eq!(terms("drainit --drain 3 app"), (5.0, Some(5.0)));
    assert_eq!(terms("drainit --drain 7 app"), (5.0, Some(8.0)));
    assert_eq!(terms("KUBERNETES_SERVICE_HOST=h drainit --drain 0 app"), (5.0, Some(25.0)));
    assert_eq!(
        [
            terms("drainit --drain 0 --stop-with a app"),
            terms("drainit --drain 0 --stop-with a --grace 9 app")
        ],
        [(5.0, None), (4.5, Some(7.0))]
    );
    assert_eq!(Story::new("drainit --drain 0 app").terms(FILE), (5.0, Some(88.0)));
    assert_eq!(Story::new("drainit app").terms(ended(Status::SUCCESS)), (2.5, Some(3.0)));
    let own = Event::Signal(Arrival {
        signal: Signal::QUIT,
        payload: None,
        from_platform: true,
        servers_own: true,
    });
    assert_eq!(Story::new("drainit --drain 0 app").terms(own), (5.0, None));
}

#[test]
fn ctrl_c_skips_the_stages_tells_nobody_and_ends_the_restarts() {
    let mut story = Story::new("drainit --drain 9 --restart always app");
    assert_eq!([story.on(Event::Interrupted), story.app_exits(130)], ["tell:Terminal", "exit:130"]);
}

#[test]
fn the_signal_follows_a_stop_with_hook_only_if_that_fails() {
    for (ok, wanted) in [(true, ""), (false, "hook-failed")] {
        let mut story = Story::new("drainit --drain 0 --pre-stop signal:HUP --stop-with a app");
        assert_eq!(
            [story.term(), story.on(Event::HookEnded { ok })],
            ["forward:SIGHUP tell:Hook hook", wanted]
        );
    }
}

#[test]
fn an_exit_soon_after_another_signal_gets_a_hint_if_it_skipped_a_stage() {
    let hints = |options: &str, signal, after: f32| {
        let mut story = Story::new(&format!("drainit {options} app"));
        story.signal(signal);
        story.now += seconds(after);
        story.all(ended(Status::SUCCESS)).contains(&Action::Report(Report::StagesSkipped(signal)))
    };
    assert!(hints("--drain 1", Signal::HUP, 30.0) && hints("--pre-stop a", Signal::HUP, 0.0));
    assert!(
        !hints("--drain 1", Signal::HUP, 31.0)
            && !hints("--drain 1", Signal::WINCH, 0.0)
            && !hints("--drain 0 --post-stop a", Signal::HUP, 0.0)
    );
}

#[test]
fn dumb_init_turns_job_control_into_stop_only_for_a_group() {
    let answers = ["dumb-init app", "dumb-init -c app", "dumb-init -r 20:1 app", "drainit -g app"]
        .map(|line| Story::new(line).signal(Signal::TSTP));
    assert_eq!(
        answers,
        ["forward:SIGSTOP suspend", "forward:SIGTSTP suspend", "forward:SIGHUP suspend", "forward:SIGTSTP"]
    );
}

#[test]
fn the_back_off_grows_is_capped_and_resets_after_a_healthy_run() {
    let mut story = Story::new("drainit --restart always app");
    let mut back_off = |ran: f32| {
        story.now += seconds(ran);
        story.app_exits(1);
        story.wait().0
    };
    let waits: Vec<f32> = [0.0; 11].into_iter().chain([9.9, 10.0, 0.0]).map(&mut back_off).collect();
    assert_eq!(waits, [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30.0, 30.0, 30.0, 0.1, 0.2]);
}

#[test]
fn on_failure_ends_with_a_success_with_its_limit_or_with_a_failed_first_start() {
    let story = &mut Story::new("drainit --restart on-failure:2 app");
    assert_eq!(story.app_exits(1), "");
    waits(story, 0.1, "start");
    assert_eq!(story.on(Event::StartFailed(127)), "");
    waits(story, 0.2, "start");
    assert_eq!(story.app_exits(3), "exit:3");
    assert_eq!(Story::new("drainit --restart on-failure app").app_exits(0), "exit:0");
    assert_eq!(Story::new("drainit --restart always app").on(Event::StartFailed(127)), "exit:127");
}

#[test]
fn the_stop_file_holds_a_back_off_too() {
    let mut story = Story::new("drainit --restart always app");
    story.app_exits(1);
    assert_eq!((story.on(FILE), story.life.due()), (String::new(), None));
    assert_eq!(story.on(Event::StopFile { present: false }), "start");
}

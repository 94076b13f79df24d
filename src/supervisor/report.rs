//! The words for what happened, and the record of an unclean end.

use super::app::{App, Survey};
use crate::config::Config;
use crate::lifecycle::{Cause, Report, Stage};
use crate::log::{self, Seconds};
use crate::rule::kernel::Note;
use crate::watch::oom::{Blame, OomWatch};
use nix::fcntl::{OFlag, open};
use nix::sys::stat::{Mode, fstat};

/// What Kubernetes keeps of `/dev/termination-log`.
const TERMINATION_LOG_LIMIT: usize = 4096;
const NAMES_SHOWN: usize = 8;

pub fn report(config: &Config, report: Report, app: Option<&mut App>, oom: Option<&OomWatch>) {
    let file = config.stop_file.as_deref().unwrap_or_default();
    match report {
        Report::StopBegan(cause, began) => {
            log::time_from(Some(began));
            match cause {
                Cause::Signal(signal) => info!("stopping on {signal}"),
                Cause::StopFile => info!("stopping, because {file} has appeared"),
                Cause::Terminal => info!("stopping on Ctrl-C, which the app has had from the terminal"),
            }
        }
        Report::Draining => info!("draining"),
        Report::DrainEnded => info!("the drain is over"),
        Report::SkippedAhead => info!("skipping ahead on a repeated SIGINT"),
        Report::HookTimedOut(id, limit) => {
            warn!("{} failed: it timed out after {}, and is killed", config.hooks.name(id), Seconds(limit))
        }
        Report::StillWaiting { stage, has_deadline } => {
            let survey = app.map(|app| app.take_survey().clone()).unwrap_or_default();
            let (cures, limit) = (
                cures(&survey),
                if has_deadline { "" } else { "; with no --grace, SIGKILL is up to the platform" },
            );
            // With a deadline of its own, a slow stop is no news unless something can be done about it.
            if !has_deadline || !cures.is_empty() {
                warn!("still {}, with {} running{cures}{limit}", doing(stage), list(&survey.names));
            }
        }
        Report::AppEnded(status) => info!("the app {status}"),
        Report::ForeignKill(stage) => {
            let sender = match oom.map_or(Blame::NotOom, OomWatch::blame) {
                Blame::Oom => "came from the OOM killer: the container is out of memory",
                Blame::MaybeOom => "was not drainit's; the container has run out of memory, now or earlier",
                Blame::NotOom => "was not drainit's",
            };
            let who = if stage == Stage::Running { "it" } else { "drainit" };
            unclean(&format!(
                "the app was killed while {who} was {}, by a SIGKILL that {sender}",
                doing(stage)
            ));
        }
        Report::StagesSkipped(signal) => {
            warn!(
                "the app exited after {signal}, so the hooks and the drain were skipped; if that is the image's STOPSIGNAL, add it to --stop-on"
            );
        }
        Report::Unkillable => unclean(&format!(
            "giving up on {}, which SIGKILL has not ended",
            list(&app.map(|app| app.awaited()).unwrap_or_default())
        )),
        Report::Offline => warn!("the app is not started while {file} exists"),
        Report::BackOnline => warn!("restarting the app, because {file} has gone"),
        Report::Restarting { count, after, code } => {
            warn!("the app exited with code {code}; restart {count} is in {}", Seconds(after))
        }
        Report::GaveUp { restarts } => warn!("giving up: the app has failed again after {restarts} restarts"),
    }
}

pub fn killed_at_deadline(config: &Config, stage: Stage, victims: &[String], survey: &Survey) {
    let limit = if config.grace.is_some() { "--grace" } else { "the default time limit" };
    unclean(&format!(
        "{limit} is over while {}: sent SIGKILL to {}{}",
        doing(stage),
        list(victims),
        cures(survey)
    ));
}

pub fn note(note: Note, name: &str) {
    match note {
        Note::Telling(signal) => info!("telling {name}: sending {signal}"),
        Note::HadSignal => info!("{name} has had the signal: waiting"),
        Note::MayHaveSignal => info!("{name} may have had the signal from its parent: waiting"),
        Note::LastCall(signal) => info!("last call for {name}: sending {signal}"),
        Note::Escalating(signal) => info!("escalating to {signal} for {name}"),
        Note::CutShort => warn!(
            "the script {name} is cut short, and its remaining lines will not run; put clean-up in a trap, or start the app with exec"
        ),
        Note::Deaf => {
            warn!("sent SIGKILL to {name}, which would hold the container and which ignores SIGTERM")
        }
        Note::NoSuchApp => warn!("--app {name}: no process has that name, so the usual rule finds the app"),
    }
}

fn doing(stage: Stage) -> &'static str {
    match stage {
        Stage::Running => "running",
        Stage::PreStop => "in the pre-stop hooks",
        Stage::Draining => "draining",
        Stage::Told => "waiting for the app to stop",
        Stage::Leftovers => "stopping what the app left",
    }
}

fn cures(survey: &Survey) -> String {
    let untold = survey
        .untold
        .as_ref()
        .map(|(process, name)| format!("; {process} has not been told: if it is the app, add --app {name}"));
    let count = survey.kept_alive;
    let kept_alive = (count > 0).then(|| format!("; it is still taking requests on {count} kept-alive connection(s): once told, it has to answer with Connection: close"));
    untold.into_iter().chain(kept_alive).collect()
}

fn list(names: &[String]) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, more @ [_, ..])) => format!("{} and {} more", shown.join(", "), more.len()),
        _ if names.is_empty() => "the app".into(),
        _ => names.join(", "),
    }
}

/// Logs it, and leaves it where `kubectl describe` shows it.
fn unclean(message: &str) {
    warn!("{message}");
    let flags = OFlag::O_WRONLY | OFlag::O_APPEND | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let Ok(file) = open(c"/dev/termination-log", flags, Mode::empty()) else { return };
    let room = TERMINATION_LOG_LIMIT.saturating_sub(fstat(&file).map_or(0, |status| status.st_size as usize));
    let line = format!("drainit: {message}\n");
    let _ = nix::unistd::write(file, line.as_bytes().get(..room).unwrap_or(line.as_bytes()));
}

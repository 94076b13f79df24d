//! `--explain`: the plan of some options, or what a stop would do to the container that it runs in.
//!
//! The second runs the real stop rule on a model of the kernel, so it signals and pauses nothing.

pub mod forecast;
pub mod model;
mod render;
mod snapshot;
mod stages;
#[cfg(test)]
mod tests;
mod today;

use crate::base::bytes;
use crate::base::secret::{self, Secret};
use crate::config::{Config, Dialect, Mode, Target};
use crate::inspect::{self, process};
use crate::log::Format;
use nix::sys::stat::stat;
use nix::unistd::{Pid, getpid};

/// The timeline, and the platform timeout that it needs.
pub fn plan(config: &Config) -> String {
    let stages = stages::Stages::of(config, None);
    if config.log_format == Format::Json { render::plan_json(&stages) } else { render::plan_text(&stages) }
}

/// The text, and 1 if work would be lost. `own` has the options of this call and the container's variables.
pub fn container(own: &mut Config) -> Result<(String, u8), String> {
    let first = Pid::from_raw(1);
    let name =
        process::stat(first).filter(|_| process::is_visible() && getpid() != first).map(|stat| stat.name);
    let Some(name) = name.filter(|name| name != "systemd" && name != "init") else {
        warn!("no running container is seen here, so this is only the plan");
        return own.finish().map(|()| (plan(own), 0));
    };
    // With `docker run --init`, drainit is the child of another init.
    let peer = Some(Dialect::named(name.as_bytes())).filter(|dialect| dialect.is_peer());
    let nested = peer.and_then(|_| process::children(first).into_iter().next());
    let drainit = [first].into_iter().chain(nested).find(|&pid| pid != getpid() && is_drainit(pid));
    let init = drainit.or(peer.map(|_| first));
    let world = snapshot::take(init).ok_or("--explain: the container runs no app just now")?;

    let running = init.map(|pid| options_of(pid, own)).transpose()?;
    let today = if drainit.is_none() {
        today::fates(&world, running.as_ref().map(|(config, _)| config), &name)
    } else {
        Vec::new()
    };
    let (config, sees_variables) = match &running {
        Some((config, sees_variables)) if drainit.is_some() => (config, *sees_variables),
        _ => {
            own.target = Target::App;
            own.finish()?;
            (&*own, true)
        }
    };
    let forecast = forecast::Forecast::of(&world, config, sees_variables);
    let loses_work = if drainit.is_some() {
        forecast.loses_work()
    } else {
        today.iter().any(|fate| fate.outcome.loses_work())
    };
    let init = if drainit.is_some() { "drainit".into() } else { snapshot::name_of(first) };
    let answer = render::Answer { init: &init, today: &today, forecast: &forecast, loses_work };
    Ok((if own.log_format == Format::Json { answer.json() } else { answer.text() }, loses_work.into()))
}

fn is_drainit(pid: Pid) -> bool {
    let size = |path: &str| stat(path).ok().map(|file| file.st_size);
    let is_named = process::command_line(pid)
        .first()
        .is_some_and(|program| bytes::base_name(program.expose()).starts_with(b"drainit"));
    // Under another name it is this very build, if only a copy.
    is_named || size(&format!("/proc/{pid}/exe")).is_some_and(|theirs| Some(theirs) == size("/proc/self/exe"))
}

/// An init's options, and whether its variables could be read. If not, ours stand in.
fn options_of(pid: Pid, own: &Config) -> Result<(Config, bool), String> {
    let words = |file| inspect::read(&format!("/proc/{pid}/{file}")).map(|list| secret::split_at_nul(&list));
    let (args, env): (Vec<Secret>, _) = (words("cmdline").unwrap_or_default(), words("environ"));
    let (mut config, sees_variables) = (Config::default(), env.is_some());
    let read = config.read(args, env.unwrap_or_else(|| own.env.0.clone()));
    read.map_err(|cause| format!("--explain: cannot read the options of pid {pid}: {cause}"))?;
    config.mode = Mode::Run;
    Ok((config, sees_variables))
}

//! The one definition of the options. The flags, the `DRAINIT_*` variables and `--help` are all
//! made from this table, and a test holds `docs/options.md` to it.

use super::hook::{Hook, HookKind, Job};
use super::{Config, Mode, Ports, Target, values, variables};
use crate::base::bytes;
use crate::base::signal::Signal;
use crate::log::Format;
use std::fmt::Write;

pub struct Opt {
    pub long: &'static str,
    pub shorts: &'static str,
    takes: Takes,
    help: &'static str,
}

enum Takes {
    /// It takes the place of the command, so it has no variable.
    Print(fn() -> Mode),
    /// The same, with a value.
    Instead(&'static Value, Set),
    Switch(fn(&mut Config)),
    /// A switch that may be repeated; its variable may hold the count.
    Count(fn(&mut Config)),
    One(&'static Value, Set),
    /// Repeatable, and a value may list several with commas.
    List(&'static Value, Set),
    /// Repeatable, and its variable holds one a line.
    Lines(&'static Value, Set),
}

/// `None` if the value is not accepted.
type Set = fn(&mut Config, &str) -> Option<()>;

struct Value {
    name: &'static str,
    accepted: &'static str,
    /// A refusal may repeat it, since no password belongs there.
    is_plain: bool,
}

const fn value(name: &'static str, accepted: &'static str) -> Value {
    Value { name, accepted, is_plain: true }
}

const fn private(name: &'static str, accepted: &'static str) -> Value {
    Value { name, accepted, is_plain: false }
}

const DURATION: Value = value("DURATION", "a duration of up to 30 days, such as 30, 1.5s, 500ms or 1m30s");
const POSITIVE: Value = value("DURATION", "a duration above 0 and up to 30 days, such as 5, 1.5s or 500ms");
const SIGNAL: Value =
    value("SIG", "a signal such as TERM, sigterm, 15 or RTMIN+3, other than KILL, STOP and CHLD");
const REWRITE: Value =
    value("FROM:TO", "two signals such as TERM:QUIT or 15:0; FROM cannot be KILL, STOP or CHLD");
const TARGET: Value = value("WHO", "app, child or group");
const CODE: Value = value("CODE", "an exit code from 0 to 255");
const USER: Value = value("USER[:GROUP]", "names or numbers, such as node or 1000:1000");
const NAME: Value = value("NAME", "a program's or a script's name, such as node or worker.py");
const DIR: Value = value("DIR", "a path");
const PATH: Value = value("PATH", "a path");
const PORT: Value = value("PORT", "ports from 1 to 65535, or none");
const HOOK: Value = private(
    "HOOK",
    "signal:SIG, [METHOD ]http://HOST/PATH with no spaces, or a command with its quotes closed; for https, use curl",
);
const HEADER: Value = private("HEADER", "'Name: value' as one word, after an HTTP hook or before every hook");
const BODY: Value = private("TEXT", "any text, after an HTTP hook or before every hook");
const RETRIES: Value = value("N", "a number from 0 to 1000");
const STEP: Value = value("DELAY:SIG", "a duration and a signal, such as 10s:INT");
const ADDRESS: Value =
    value("ADDR:PORT", "an IP address and a port, such as :8081, 0.0.0.0:8081 or 127.0.0.1:8081");
const URL: Value = private("URL", "an http:// URL, such as http://127.0.0.1:8081/ready; there is no TLS");
const POLICY: Value = value("POLICY", "no, on-failure, on-failure:N or always");
const FORMAT: Value = value("FORMAT", "text or json");

const fn opt(shorts: &'static str, long: &'static str, help: &'static str, takes: Takes) -> Opt {
    Opt { long, shorts, takes, help }
}

use Takes::{Count, Instead, Lines, List, One, Print, Switch};

/// Variables apply in this order, so that those for every hook come before the hooks.
#[rustfmt::skip]
pub const OPTIONS: &[Opt] = &[
    opt("", "grace", "Time from the start of a stop to SIGKILL",
        One(&DURATION, |c, v| values::duration(v).map(|d| c.grace = Some(d)))),
    opt("", "stop-on", "Signals that begin a stop [default: TERM,INT]",
        List(&SIGNAL, |c, v| values::receivable(v).map(|s| c.stop_on = Some(c.stop_on.unwrap_or_default().with(s))))),
    opt("r", "rewrite", "Deliver TO in place of FROM; 0 drops it",
        List(&REWRITE, |c, v| values::rewrite(v, c.dialect).map(|r| c.rewrites.push(r)))),
    opt("c", "single-child", "The same as --target child", Switch(|c| c.target = Target::Child)),
    opt("g", "process-group", "The same as --target group", Switch(|c| c.target = Target::Group)),
    opt("", "target", "Who gets signals: app, child or group [default: app]",
        One(&TARGET, |c, v| values::choice(v, &[("app", Target::App), ("child", Target::Child), ("group", Target::Group)]).map(|t| c.target = t))),
    opt("", "app", "The program or script that is the app [default: found]",
        List(&NAME, |c, v| text(v).map(|name| c.apps.push(name)))),
    opt("e", "ok-exit", "Report this exit code as 0",
        List(&CODE, |c, v| values::number(v).map(|code| c.ok_exit.push(code)))),
    opt("", "wait-all", "Keep running while any descendant lives", Switch(|c| c.wait_all = true)),
    opt("p", "parent-death", "Receive SIG when drainit's parent dies",
        One(&SIGNAL, |c, v| Signal::parse(v).map(|s| c.parent_death = Some(s)))),
    opt("s", "subreaper", "No effect: drainit always adopts orphans", Switch(|_| {})),
    opt("w", "log-reaped", "Log each orphan reaped", Switch(|c| c.log_reaped = true)),
    opt("P", "pause", "Run no command: reap, and exit 0 on a stop signal", Switch(|c| c.pause = true)),
    opt("", "user", "Run the app and the hooks as this user",
        One(&USER, |c, v| text(v).map(|user| c.user = Some(user)))),
    opt("", "workdir", "Run the app and the hooks in this directory",
        One(&DIR, |c, v| text(v).map(|dir| c.workdir = Some(dir)))),
    opt("", "expand-env", "Expand ${VAR} and ${VAR:-default} in the command", Switch(|c| c.expand_env = true)),
    opt("", "drain", "Keep serving this long first [default: up to 2s]",
        One(&DURATION, |c, v| values::duration(v).map(|d| c.drain = Some(d)))),
    opt("", "drain-quiet", "End the drain once the ports were quiet this long",
        One(&POSITIVE, |c, v| values::positive_duration(v).map(|d| c.drain_quiet = Some(d)))),
    opt("", "port", "The app's TCP ports, or none [default: its listeners]", List(&PORT, add_port)),
    opt("", "hook-header", "Add 'Name: value' to the HTTP hook before it",
        Lines(&HEADER, |c, v| c.hooks.add_header(v.as_bytes()))),
    opt("", "hook-body", "Send this body with the HTTP hook before it",
        One(&BODY, |c, v| c.hooks.set_body(v.as_bytes()))),
    opt("", "pre-stop", "Run this as a stop begins",
        Lines(&HOOK, |c, v| c.hooks.add(HookKind::PreStop, v.as_bytes()))),
    opt("", "stop-with", "Tell the app to stop with this, in place of the signal",
        One(&HOOK, |c, v| c.hooks.add(HookKind::StopWith, v.as_bytes()))),
    opt("", "post-stop", "Run this after the app has ended",
        Lines(&HOOK, |c, v| c.hooks.add(HookKind::PostStop, v.as_bytes()))),
    opt("", "hook-timeout", "Limit for one attempt or a --probe [default: 5s]",
        One(&POSITIVE, |c, v| values::positive_duration(v).map(|d| c.hook_timeout = Some(d)))),
    opt("", "hook-retries", "Further attempts after a hook fails [default: 0]",
        One(&RETRIES, |c, v| values::number(v).filter(|&n| n <= 1000).map(|n| c.hook_retries = n))),
    opt("", "escalate", "Send SIG that long after the app was told to stop", List(&STEP, add_escalation)),
    opt("", "health", "Serve /ready and /live on this address",
        One(&ADDRESS, |c, v| values::listen_address(v).map(|a| c.health = Some(a)))),
    opt("", "probe", "Run no command: exit 0 if URL answers 2xx or 3xx", Instead(&URL, set_probe)),
    opt("", "stop-file", "Begin a stop when this file appears",
        One(&PATH, |c, v| text(v).map(|path| c.stop_file = Some(path)))),
    opt("", "restart", "no, on-failure[:N] or always [default: no]",
        One(&POLICY, |c, v| values::restart(v).map(|r| c.restart = r))),
    opt("", "explain", "Alone: what a stop would do to this container. Else: the plan", Print(|| Mode::Explain)),
    opt("", "install", "Copy this binary to PATH, a file or a directory",
        Instead(&PATH, |c, v| text(v).map(|path| c.mode = Mode::Install(path)))),
    opt("v", "verbose", "Log stages and decisions; twice, every signal too",
        Count(|c| c.verbosity = c.verbosity.saturating_add(1))),
    opt("", "log-format", "text or json [default: text]",
        One(&FORMAT, |c, v| values::choice(v, &[("text", Format::Text), ("json", Format::Json)]).map(|f| c.log_format = f))),
    opt("h", "help", "Print this help", Print(|| Mode::Help)),
    opt("V", "version", "Print the version", Print(|| Mode::Version)),
    opt("lL", "license", "Print the licence", Print(|| Mode::License)),
];

fn text(typed: &str) -> Option<String> {
    (!typed.is_empty()).then(|| typed.into())
}

fn set_probe(config: &mut Config, typed: &str) -> Option<()> {
    let Ok(Some(Job::Http(request))) = Hook::parse(typed.as_bytes())?.job(&config.env) else { return None };
    config.mode = Mode::Probe(request);
    Some(())
}

fn add_port(config: &mut Config, typed: &str) -> Option<()> {
    match (&mut config.ports, typed.eq_ignore_ascii_case("none")) {
        (Ports::Found | Ports::None, true) => config.ports = Ports::None,
        (Ports::Found, false) => config.ports = Ports::Given(vec![values::port(typed)?]),
        (Ports::Given(ports), false) => ports.push(values::port(typed)?),
        _ => return None,
    }
    Some(())
}

fn add_escalation(config: &mut Config, typed: &str) -> Option<()> {
    let step = values::escalation(typed)?;
    let place = config.escalations.partition_point(|other| other.after <= step.after);
    config.escalations.insert(place, step);
    Some(())
}

impl Opt {
    fn value(&self) -> Option<&'static Value> {
        match self.takes {
            Instead(value, _) | One(value, _) | List(value, _) | Lines(value, _) => Some(value),
            Print(_) | Switch(_) | Count(_) => None,
        }
    }

    pub fn takes_value(&self) -> bool {
        self.value().is_some()
    }

    pub fn accepted(&self) -> &'static str {
        self.value().map_or("1, 0, true, false, yes, no, on or off", |value| value.accepted)
    }

    pub fn has_variable(&self) -> bool {
        !matches!(self.takes, Print(_) | Instead(..))
    }

    /// The long name that `typed` is most like.
    pub fn nearest(typed: &str) -> &'static str {
        let typed: String = typed.chars().take(64).map(|c| c.to_ascii_lowercase()).collect();
        // Docker, Kubernetes and systemd have these names for it.
        let has = |part: &str| bytes::contains(typed.as_bytes(), part.as_bytes());
        if !has("hook") && (has("time") || has("grace")) {
            return "grace";
        }
        // Sharing a start counts for more than length: `restart-policy` means `restart`.
        let distance = |long: &&str| (!typed.starts_with(long), strsim::levenshtein(long, &typed));
        OPTIONS.iter().map(|option| option.long).min_by_key(distance).unwrap_or_default()
    }

    /// `source` names the flag or the variable in an error.
    pub fn set(&self, config: &mut Config, typed: &[u8], source: &str) -> Result<(), String> {
        let typed = typed.trim_ascii();
        let Ok(valid) = str::from_utf8(typed) else {
            return Err(format!("{source}: the value is not UTF-8"));
        };
        self.apply(config, valid).ok_or_else(|| {
            // A URL or a command may have been given to the wrong option.
            let is_short = valid.len() <= 20 && !valid.contains([' ', '=', '@', '/']);
            let is_plain = is_short && self.value().is_none_or(|value| value.is_plain);
            let shown = if is_plain { format!("\"{valid}\"") } else { "the value".into() };
            // `docker run --env-file` keeps both.
            let is_dressed = valid.starts_with(['"', '\'']) || bytes::contains(typed, b" #");
            let hint = if is_dressed { ", with no quotes or comment around it" } else { "" };
            format!("{source}: {shown} is not accepted; give {}{hint}", self.accepted())
        })
    }

    pub fn set_from_variable(&self, config: &mut Config, typed: &[u8], name: &str) -> Result<(), String> {
        let Lines(..) = self.takes else { return self.set(config, typed, name) };
        let mut lines = bytes::split(typed, b'\n').filter(|line| !line.trim_ascii().is_empty());
        lines.try_for_each(|line| self.set(config, line, name))
    }

    fn apply(&self, config: &mut Config, typed: &str) -> Option<()> {
        match self.takes {
            Print(mode) => config.mode = mode(),
            Switch(set) if values::boolean(typed)? => set(config),
            Switch(_) => {}
            Count(set) => {
                let count = values::boolean(typed).map(u8::from).or(values::number(typed))?;
                (0..count).for_each(|_| set(config));
            }
            Instead(_, set) | One(_, set) | Lines(_, set) => set(config, typed)?,
            List(_, set) => {
                typed.trim_end_matches(',').split(',').try_for_each(|item| set(config, item.trim_ascii()))?
            }
        }
        Some(())
    }
}

pub fn help() -> String {
    let mut help =
        format!("{}.\n\nUsage: drainit [OPTIONS] [--] COMMAND [ARG...]\n\n", env!("CARGO_PKG_DESCRIPTION"));
    for option in OPTIONS {
        let shorts: String = option.shorts.chars().flat_map(|short| ['-', short, ',', ' ']).collect();
        let repeats = if matches!(option.takes, List(..) | Lines(..)) { "..." } else { "" };
        let form =
            format!("{shorts:4}--{} {}{repeats}", option.long, option.value().map_or("", |value| value.name));
        let _ = writeln!(help, "  {form:28} {}", option.help);
    }
    let _ = write!(
        help,
        "\nEach setting is also a variable, such as {} for --drain-quiet. A flag beats it.\n\
         A HOOK is signal:SIG, [METHOD ]http://HOST/PATH, or a command, which is run with no shell.\n",
        variables::variable_name("drain-quiet")
    );
    help
}

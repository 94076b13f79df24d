//! Hooks as they are typed, and what they become once their variables are known.

use super::request::{Extras, Request, RequestTemplate};
use super::words;
use crate::base::bytes;
use crate::base::secret::{Environment, Secret};
use crate::base::signal::Signal;
use crate::base::template;
use std::fmt;

/// The variables that post-stop hooks get.
pub const EXIT_CODE: &str = "DRAINIT_EXIT_CODE";
pub const EXIT_REASON: &str = "DRAINIT_EXIT_REASON";

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookKind {
    PreStop,
    StopWith,
    PostStop,
}

impl fmt::Display for HookKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::PreStop => "pre-stop",
            Self::StopWith => "stop-with",
            Self::PostStop => "post-stop",
        })
    }
}

/// A place in `Hooks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookId(usize);

pub enum Hook {
    Signal(Signal),
    Http(RequestTemplate),
    Command { words: Vec<Secret>, has_shell_syntax: bool },
}

/// What a hook's process does.
pub enum Job {
    Http(Request),
    Command(Vec<Secret>),
}

impl Hook {
    pub fn parse(typed: &[u8]) -> Option<Self> {
        if let Some(name) = signal_name(typed) {
            return Signal::parse(&bytes::text(name)).map(Self::Signal);
        }
        let (first, rest) = template::split_before(typed, b" \t");
        let (method, url) =
            match METHODS.into_iter().find(|method| method.as_bytes().eq_ignore_ascii_case(first)) {
                // `head` and `patch` are programs too, so in lower case a method needs its URL.
                Some(method) if first == method.as_bytes() || is_url(rest.trim_ascii()) => {
                    (method, rest.trim_ascii())
                }
                _ if is_url(first) => ("GET", typed),
                _ => {
                    let words = shlex::bytes::split(typed).filter(|words| !words.is_empty())?;
                    let words = words.iter().map(|word| Secret::new(word)).collect();
                    return Some(Self::Command { words, has_shell_syntax: words::has_shell_syntax(typed) });
                }
            };
        let address = url.split_at_checked(7).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"http://"));
        let address = address.map(|(_, address)| address).or(lacks_only_its_scheme(url).then_some(url))?;
        RequestTemplate::new(method, address).map(Self::Http)
    }

    /// Fills in the variables. A signal needs no process, and so has no job.
    pub fn job(&self, env: &Environment) -> Result<Option<Job>, String> {
        match self {
            Self::Signal(_) => Ok(None),
            Self::Http(template) => template.fill(env).map(Job::Http).map(Some),
            Self::Command { words, .. } => {
                // Left out of a path or a URL, a value would turn one thing into all of them.
                let words = words::expand(words, env, &mut |variable, word| {
                    if word.contains(&b'/') { variable.not_empty() } else { variable.required().map(drop) }
                })?;
                if words.first().is_some_and(|program| bytes::contains(program.expose(), b"://")) {
                    return Err("a URL's http:// cannot be in quotes or come from a variable".into());
                }
                Ok(Some(Job::Command(words)))
            }
        }
    }

    /// What would go through, and is unlikely to be meant.
    fn doubt(&self, env: &Environment) -> Option<&'static str> {
        let is_bare = |text: &Secret| template::has_bare_variable(text.expose(), env);
        let bare = match self {
            Self::Command { has_shell_syntax: true, .. } => {
                return Some(
                    "hooks run with no shell, so |, >, ;, &&, * and NAME=value are plain arguments; use sh -c '...'",
                );
            }
            Self::Command { words, .. } => !words::calls_a_shell(words) && words.iter().any(is_bare),
            Self::Http(template) => template.texts().any(is_bare),
            Self::Signal(_) => false,
        };
        bare.then_some("$NAME is sent as it stands; write ${NAME} for a variable's value")
    }
}

/// `signal:usr1`, or a name that no program has: `USR1`, `sigusr1`.
fn signal_name(typed: &[u8]) -> Option<&[u8]> {
    let named = bytes::cut(typed, b':').filter(|(word, _)| word.trim_ascii().eq_ignore_ascii_case(b"signal"));
    let is_no_program = !typed.iter().any(u8::is_ascii_lowercase) || typed.starts_with(b"sig");
    named
        .map(|(_, name)| name)
        .or((is_no_program && Signal::parse(&bytes::text(typed)).is_some()).then_some(typed))
}

fn is_url(word: &[u8]) -> bool {
    bytes::contains(word, b"://") || lacks_only_its_scheme(word)
}

/// `host:8080/path`, or an address on this machine.
fn lacks_only_its_scheme(word: &[u8]) -> bool {
    let (authority, _) = template::split_before(word, b"/?");
    let (host, port) = template::split_before(authority, b":");
    let is_port = port
        .strip_prefix(b":")
        .and_then(|port| bytes::number::<u16>(port, 10))
        .is_some_and(|port| port != 443);
    is_port || (bytes::listed("localhost 127.0.0.1", host) && port != b":443")
}

/// Safe to log.
impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Signal(signal) => write!(f, "signal:{signal}"),
            Self::Http(template) => template.fmt(f),
            Self::Command { words, .. } => {
                f.write_str(&words.first().map(Secret::program).unwrap_or_default())
            }
        }
    }
}

#[derive(Default)]
pub struct Hooks {
    /// In the order given.
    all: Vec<(HookKind, Hook)>,
    /// Headers and a body given before any hook, which are for every hook.
    shared: Extras,
    /// Whether a header or a body that is read now belongs to the last hook.
    follows_a_hook: bool,
}

impl Hooks {
    pub fn all(&self) -> impl Iterator<Item = (HookId, HookKind, &Hook)> {
        self.all.iter().enumerate().map(|(place, (kind, hook))| (HookId(place), *kind, hook))
    }

    pub fn of(&self, kind: HookKind) -> impl Iterator<Item = (HookId, &Hook)> {
        self.all().filter(move |(_, other, _)| *other == kind).map(|(id, _, hook)| (id, hook))
    }

    pub fn get(&self, id: HookId) -> Option<&Hook> {
        self.all.get(id.0).map(|(_, hook)| hook)
    }

    pub fn stop_with(&self) -> Option<&Hook> {
        self.of(HookKind::StopWith).next().map(|(_, hook)| hook)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Safe to log: `pre-stop hook curl`, or `pre-stop hook 2 (curl)` where there are several.
    pub fn name(&self, id: HookId) -> String {
        let Some((kind, hook)) = self.all.get(id.0) else { return String::new() };
        match self.of(*kind).position(|(other, _)| other == id).filter(|_| self.of(*kind).count() > 1) {
            Some(place) => format!("{kind} hook {} ({hook})", place + 1),
            None => format!("{kind} hook {hook}"),
        }
    }

    pub(super) fn add(&mut self, kind: HookKind, typed: &[u8]) -> Option<()> {
        self.all.retain(|(other, _)| kind != HookKind::StopWith || *other != kind);
        self.all.push((kind, Hook::parse(typed)?));
        self.follows_a_hook = true;
        Some(())
    }

    /// The flags come after the variables, but do not belong to their hooks.
    pub(super) fn begin_flags(&mut self) {
        self.follows_a_hook = false;
    }

    fn extras(&mut self) -> Option<&mut Extras> {
        match self.all.last_mut().filter(|_| self.follows_a_hook) {
            None => Some(&mut self.shared),
            Some((_, Hook::Http(template))) => Some(&mut template.extras),
            Some(_) => None,
        }
    }

    pub(super) fn add_header(&mut self, typed: &[u8]) -> Option<()> {
        let (name, value) =
            bytes::cut(typed, b':').map(|(name, value)| (name.trim_ascii(), value.trim_ascii()))?;
        let is_token =
            !name.is_empty() && name.iter().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(b));
        // With no value, the quotes are missing, and the value would be taken for the command.
        let extras = self.extras().filter(|_| is_token && !value.is_empty())?;
        extras.headers.push((Secret::new(name), Secret::new(value)));
        Some(())
    }

    pub(super) fn set_body(&mut self, typed: &[u8]) -> Option<()> {
        self.extras().map(|extras| extras.body = Some(Secret::new(typed)))
    }

    /// Gives each hook the shared extras, and finds now what would make it fail in a stop.
    pub(super) fn finish(&mut self, env: &Environment, warnings: &mut Vec<String>) -> Result<(), String> {
        let mut trusted_host: Option<Secret> = None;
        for place in 0..self.all.len() {
            let name = self.name(HookId(place));
            let Some((kind, hook)) = self.all.get_mut(place) else { break };
            let inherits =
                if let Hook::Http(template) = hook { template.inherit(&self.shared) } else { false };
            let env = sample_environment(*kind, env);
            warnings.extend(hook.doubt(&env).map(|doubt| format!("--{name}: {doubt}")));
            match hook.job(&env).map_err(|cause| format!("--{name}: {cause}"))? {
                None if *kind == HookKind::PostStop => {
                    return Err(format!(
                        "--{name}: by then there is no app to signal; give a URL or a command"
                    ));
                }
                Some(Job::Http(Request { host, .. }))
                    if inherits
                        && !trusted_host
                            .get_or_insert(host.clone())
                            .expose()
                            .eq_ignore_ascii_case(host.expose()) =>
                {
                    return Err(format!(
                        "--{name}: a --hook-header that follows no hook would go to two hosts; put it after the hook that it is for"
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// What a hook will have, as far as that can be known at the start.
pub fn sample_environment(kind: HookKind, env: &Environment) -> Environment {
    let mut env = env.clone();
    if kind == HookKind::PostStop {
        env.set(EXIT_CODE, b"0");
        env.set(EXIT_REASON, b"exited");
    }
    env
}

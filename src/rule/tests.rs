//! The rule on a model of the kernel.

use super::kernel::Kernel;
use super::*;
use crate::base::secret::Secret;
use crate::base::signal::{Signal, SignalSet};
use crate::config::tests::read;
use crate::explain::forecast;
use crate::explain::model::{Entry, Model, World};
use crate::inspect::descriptors::Stream;
use crate::inspect::process::{Masks, Stat, State};
use crate::inspect::sockets::{self, Socket};
use nix::unistd::Pid;

const UPTIME: u64 = 1000;

/// One process a line, each indented under its parent; the first is the child. After ` # ` come its traits:
///
/// - `catch`, `ignore`: of TERM. `catch=INT`, `ignore=INT`. `unseen`: its masks cannot be read.
/// - `&`: in the background. `in=N`, `out=N`: on that pipe. `closed`: its descriptors cannot be read.
/// - `port=N`, with `busy` for a client from outside. `calls=N`. `age=SECONDS`, 10 by default. `forked`. `group=N`.
pub fn world(text: &str) -> World {
    let (mut entries, mut sockets, mut parents) =
        (Vec::<Entry>::new(), Vec::new(), Vec::<(usize, Pid)>::new());
    let stat = |name: &str, parent, group, age: u64, forked| {
        let (born, session) = (Duration::from_secs(UPTIME - age), Pid::from_raw(1));
        Stat {
            name: name.into(),
            state: State::Sleeping,
            parent,
            group,
            session,
            born,
            forked,
            childrens_faults: 0,
        }
    };
    for (line, number) in text.lines().filter(|line| !line.trim().is_empty()).zip(2..) {
        let (pid, indent) = (Pid::from_raw(number), line.len() - line.trim_start().len());
        let (command, traits) = line.trim().split_once(" # ").unwrap_or((line.trim(), ""));
        let has = |name| traits.split(' ').any(|word| word == name);
        let values = |name: &'static str| {
            traits.split(' ').filter_map(move |word| word.strip_prefix(name)?.strip_prefix('='))
        };
        let number_of = |name| values(name).next().map(|value| value.parse::<u16>().unwrap());
        let set = |name| {
            values(name)
                .chain(has(name).then_some("TERM"))
                .fold(SignalSet::EMPTY, |set, signal| set.with(Signal::parse(signal).unwrap()))
        };
        let socket = |state, port, peer_port| Socket {
            state,
            port,
            peer_port,
            on_loopback: false,
            local: true,
            uid: 0.into(),
            inode: 0,
            exchange: None,
        };
        let listener = number_of("port").map(|port| socket(sockets::State::Listen, port, 0));
        let client =
            number_of("port").filter(|_| has("busy")).map(|port| socket(sockets::State::Open, port, 9));
        let held: Vec<Socket> =
            [listener, client, number_of("calls").map(|port| socket(sockets::State::Open, 8, port))]
                .into_iter()
                .flatten()
                .collect();
        sockets.extend(
            held.iter().copied().chain(number_of("calls").map(|port| socket(sockets::State::Open, port, 8))),
        );
        let pipe = |name, otherwise| number_of(name).map_or(otherwise, |inode| Stream::Pipe(inode.into()));
        let stdio = [
            pipe("in", if has("&") { Stream::Nothing } else { Stream::Other }),
            pipe("out", Stream::Other),
            Stream::Other,
        ];
        parents.retain(|(other, _)| *other < indent);
        let words = shlex::split(command).unwrap();
        let group = Pid::from_raw(number_of("group").map_or(2, i32::from));
        entries.push(Entry {
            pid,
            stat: stat(
                &words[0],
                parents.last().map_or(Pid::from_raw(1), |(_, pid)| *pid),
                group,
                number_of("age").map_or(10, u64::from),
                has("forked"),
            ),
            masks: (!has("unseen")).then(|| Masks {
                caught: set("catch"),
                ignored: set("ignore"),
                ..Masks::default()
            }),
            command: words.iter().map(|word| Secret::new(word.as_bytes())).collect(),
            script: None,
            stdio: (!has("closed")).then_some(stdio),
            held: (!has("closed")).then_some(held),
        });
        parents.push((indent, pid));
    }
    let init = Pid::from_raw(1);
    World::new(
        (init, stat("init", Pid::from_raw(0), init, UPTIME - 1, false)),
        entries,
        sockets,
        Duration::from_secs(UPTIME),
    )
    .unwrap()
}

/// The signals that a stop sends, pauses left out, with `+` between those that go together; what it
/// leaves to finish; and the exit code.
fn stop_on(signal: Signal, options: &str, text: &str) -> String {
    let (world, config) = (world(text), read(&format!("drainit {options} app")).unwrap());
    let model = Rc::new(Model::new(&world));
    let (tree, now) = (Rc::new(Tree::new(model.clone(), &config, world.entries[0].pid)), model.now());
    let jobs =
        forecast::run(&model, &tree, Stop::of_app(tree.clone(), Terms::new(&config, signal, now, now, None)));
    let code = exit_code::of_container(&tree).code();
    forecast::run(
        &model,
        &tree,
        Stop::of_leftovers(tree.clone(), Terms::for_leftovers(&config, now, model.now(), None), false),
    );
    let lives = model.lives.borrow();
    assert!(lives.iter().all(|life| life.end.is_some()), "one is left running");
    let name = |place: usize| world.entries[place].stat.name.as_str();
    let mut sent: Vec<_> = lives
        .iter()
        .zip(0..)
        .flat_map(|(life, place)| life.got.iter().map(move |&(signal, step)| (step, place, signal)))
        .collect();
    sent.retain(|&(.., signal)| signal != Signal::STOP);
    sent.sort_by_key(|&(step, place, _)| (step, place));
    let word = |&(_, place, signal): &(u32, usize, Signal)| {
        if signal == Signal::TERM { name(place).into() } else { format!("{}:{signal}", name(place)) }
    };
    let turns =
        sent.chunk_by(|a, b| a.0 == b.0).map(|turn| turn.iter().map(word).collect::<Vec<_>>().join("+"));
    turns
        .chain(jobs.into_iter().map(|job| format!("({})", name(job))))
        .chain([format!("= {code}")])
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, wanted) in cases {
        assert_eq!(stop_on(Signal::TERM, "", &text.replace('|', "\n")), *wanted, "{text}");
    }
}

#[test]
fn a_program_is_told_and_its_children_are_its_own_business() {
    check(&[
        ("server # catch port=80| worker # catch", "server = 0"),
        ("master # catch| worker # catch forked", "master = 0"),
        ("app", "app = 143"),
        ("app # catch| helper # catch &", "app helper = 0"),
        ("server # port=80| worker # catch", "server worker = 143"),
        ("nginx # catch catch=QUIT port=80", "nginx:SIGQUIT = 0"),
        ("httpd # catch port=80", "httpd = 0"),
    ]);
}

#[test]
fn a_launcher_goes_after_its_apps_and_is_killed_unless_it_relays() {
    check(&[
        ("npm start # catch| sh -c app|  app # catch", "app npm:SIGKILL+sh = 0"),
        ("npm start # catch| app # catch out=1", "app npm = 0"),
        ("npm start # catch", "npm = 0"),
        ("npm install # catch| app # catch", "npm app = 0"),
        ("pnpm start # catch| sh -c watch # ignore in=1| app # catch", "app pnpm:SIGKILL+sh:SIGKILL = 0"),
        (
            "concurrently # catch| sh -c a # out=1|  a # catch busy port=80 out=1| sh -c b # out=2|  b # catch out=2",
            "a b sh+sh concurrently = 0",
        ),
    ]);
}

#[test]
fn a_script_that_is_cut_short_reports_0_only_for_a_server_or_its_one_command() {
    check(&[
        ("sh -c 'a; b'| a # catch", "a sh = 143"),
        ("sh -c 'a; b'| a # catch port=80", "a sh = 0"),
        ("sh -c a| a # catch", "a sh = 0"),
        ("sh -c 'p & a; b'| p # catch port=80 &| a # catch", "a p sh = 143"),
        ("sh -c 'p & a'| p # catch port=80 &| a # catch", "a p sh = 0"),
        ("sh -c 'p & a'| p # &| a # catch port=80", "a p sh = 0"),
        ("sh -c 'sleep 100'| sleep 100", "sleep sh = 143"),
        ("python3 steps.py| a # catch", "python3 a = 143"),
        ("flock file a| a # catch", "flock a = 0"),
        ("job # out=1| tee # in=1", "job tee = 143"),
    ]);
}

#[test]
fn a_trap_waits_for_a_job_but_not_for_a_service() {
    check(&[
        ("sh x # catch| a # catch port=80", "a sh = 0"),
        ("sh x # catch| tail -f x", "tail sh = 0"),
        ("sh x # catch age=70| a # catch age=61", "a sh = 0"),
        ("sh x # catch age=70| flock # age=69|  a # catch age=69", "flock a sh = 0"),
        ("sh x # catch| a # catch", "sh (a) = 0"),
        ("bash -c 'trap x EXIT; a' # catch catch=SEGV| a # catch", "a bash = 0"),
        ("bash -c 'trap x EXIT TERM; a' # catch catch=SEGV| a # catch", "bash a = 0"),
        ("sh x # catch| a # catch port=80 ignore=QUIT", "sh a = 0"),
        ("sh x # catch age=70| a # age=69", "sh (a) = 0"),
        ("sh x # catch age=100| a # catch port=80 age=10", "sh (a) = 0"),
        ("sh x # ignore| a # catch port=80 &", "a sh = 0"),
        ("sh x # catch| a # catch port=80 &", "sh a = 0"),
    ]);
    assert_eq!(stop_on(Signal::TERM, "--app a", "sh x # catch\n b # catch &\n a # catch"), "a sh b = 0");
}

#[test]
fn a_script_that_tini_would_have_killed_does_not_hang_on_a_young_worker() {
    check(&[
        ("sh -c x| bash x # catch|  a # catch", "bash a sh = 0"),
        ("sh -c x| bash x # catch|  a", "bash sh (a) = 0"),
    ]);
}

#[test]
fn what_a_wrapper_passes_on_is_not_sent_again() {
    check(&[
        ("timeout 9 a # catch| a # catch", "timeout = 0"),
        ("tini a| sh -c a # group=3|  a # catch group=3", "tini a = 0"),
        ("tini x| sh x # catch group=3|  a # catch port=80 group=3", "tini a = 0"),
    ]);
}

#[test]
fn those_with_clients_go_first_then_the_foreground_and_none_before_its_own_clients() {
    check(&[
        ("sh x| a # catch &| b # catch &| c # catch port=1", "c a+b sh = 0"),
        ("sh x| a # catch port=80 busy &| b # catch port=81", "a b sh = 0"),
        ("sh x| a # catch calls=80 port=81 &| b # catch port=80 busy", "a b sh = 0"),
        ("sh x| a # catch closed| b # catch closed", "b a sh = 143"),
        ("tail -f x|a # catch group=3|b # catch group=4", "tail a+b = 0"),
    ]);
}

#[test]
fn a_reader_sees_the_end_only_of_a_whole_input() {
    check(&[
        ("sh x| dump # out=1| upload # in=1", "dump upload sh = 143"),
        ("sh x| dump # catch out=1| upload # in=1", "dump sh = 143"),
        ("sh x| dump # out=1| filter # catch in=1 out=2| upload # in=2", "dump filter upload sh = 143"),
        ("sh x| server # port=80 out=1| tee # in=1", "server sh = 143"),
        ("sh x # out=1| tee # in=1| server # catch port=80 out=1", "server sh = 0"),
        ("sh x # out=1| upload # in=1| dump # out=1", "dump sh upload = 143"),
    ]);
}

#[test]
fn only_a_leftover_is_killed_for_ignoring_term() {
    check(&[
        ("app # catch|deaf # ignore group=3", "app deaf deaf:SIGKILL = 0"),
        ("sh -c x| deaf # ignore &| app # catch", "app deaf sh+deaf:SIGKILL = 0"),
        ("deaf # ignore", "deaf (deaf) = 0"),
    ]);
}

#[test]
fn what_cannot_be_seen_is_not_guessed() {
    check(&[("sh x # unseen| a # unseen", "sh (a) = 0"), ("sh -c a # unseen| a # unseen", "a sh = 0")]);
}

#[test]
fn int_reaches_a_shell_only_in_wait_and_never_a_command_that_ignores_it() {
    let on_int = |text: &str| stop_on(Signal::INT, "", &text.replace('|', "\n"));
    assert_eq!(on_int("sh x # catch=INT| a # catch=INT port=80"), "a:SIGINT sh = 0");
    assert_eq!(on_int("sh x # catch=INT| a # catch ignore=INT &"), "sh:SIGINT a = 0");
    assert_eq!(on_int("nginx # catch=QUIT"), "nginx:SIGQUIT = 0");
}

#[test]
fn a_substitute_is_for_the_app_and_what_it_leaves_gets_term() {
    let tree = "sh x\n a # catch=USR1 catch\n  helper # catch &";
    for options in ["--stop-with signal:USR1", "-r TERM:USR1"] {
        assert_eq!(stop_on(Signal::TERM, options, tree), "a:SIGUSR1 helper sh = 143");
    }
}

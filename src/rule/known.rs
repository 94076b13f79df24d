//! What is known of particular programs. To teach drainit one more, add a row to `PROGRAMS`.

use crate::base::bytes::{self, listed};
use crate::base::command::{has_flag, is_shell, program_name, without_suffix};
use crate::base::secret::Secret;
use crate::base::signal::Signal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Anything that is on no list.
    #[default]
    Other,
    Shell,
    /// It runs the app, and would drop, repeat or cut short the signal.
    Launcher,
    /// It runs one command and has nothing to do after it, so that command's code is its own.
    Wrapper,
    /// It does no work, and only keeps a script from ending.
    Placeholder,
    /// A sleep that will soon end by itself.
    Sleep,
    /// It drops requests on TERM, and finishes them on this signal.
    Server(Signal),
    /// It drops requests whatever it gets, and exits on this signal.
    AbruptServer(Signal),
}

/// Which invocations a row is about, by the words that follow the program's name.
enum When {
    Always,
    /// The first or second operand is one of these; the first may be a flag's value.
    Verb(&'static str),
    /// There is an operand, which is taken for a script's name unless it is one of these.
    ScriptBut(&'static str),
    Following,
    Long,
}

const PACKAGE_WORK: &str = "install i ci add remove rm update up upgrade publish pack npm rebuild link unlink prune dedupe fetch deploy import store cache";

/// The first row that fits counts.
#[rustfmt::skip]
const PROGRAMS: &[(&str, When, Kind)] = &[
    ("npm npm-cli",                       When::Verb("start run run-script rum urn exec x test t restart"), Kind::Launcher),
    ("yarn yarnpkg pnpm",                 When::ScriptBut(PACKAGE_WORK), Kind::Launcher),
    ("uv",                                When::Verb("run"), Kind::Launcher),
    ("npx npx-cli tsx nodemon",           When::Always,      Kind::Launcher),
    ("cross-env cross-env-shell",         When::Always,      Kind::Launcher),
    ("concurrently conc",                 When::Always,      Kind::Launcher),
    ("su runuser screen SCREEN",          When::Always,      Kind::Launcher),
    ("flock time timeout setsid sudo",    When::Always,      Kind::Wrapper),
    ("tini tini-static docker-init",      When::Always,      Kind::Wrapper),
    ("dumb-init catatonit drainit",       When::Always,      Kind::Wrapper),
    ("tail",                              When::Following,   Kind::Placeholder),
    ("sleep",                             When::Long,        Kind::Placeholder),
    ("sleep",                             When::Always,      Kind::Sleep),
    ("nginx openresty resque",            When::Always,      Kind::Server(Signal::QUIT)),
    ("unicorn unicorn_rails",             When::Always,      Kind::Server(Signal::QUIT)),
    ("gitlab-runner",                     When::Verb("run"), Kind::Server(Signal::QUIT)),
    ("httpd apache",                      When::Always,      Kind::Server(Signal::WINCH)),
    ("haproxy",                           When::Always,      Kind::Server(Signal::USR1)),
    ("lighttpd",                          When::Always,      Kind::Server(Signal::INT)),
    ("php-fpm",                           When::Always,      Kind::AbruptServer(Signal::QUIT)),
    ("uwsgi uwsgi-core uwsgi_python",     When::Always,      Kind::AbruptServer(Signal::INT)),
];

/// These say nothing themselves: the program is their first operand.
const INTERPRETERS: &str = "node nodejs ruby python busybox";
/// Their flags that take a file. tsx passes its own loader to the app in these.
const PRELOAD_FLAGS: &str = "-r --require --import --loader --experimental-loader";
const PNPMS_TRAP_END: &[u8] = b"INT $$\" INT' INT;";
/// These are best named together with what they run.
const SCRIPT_RUNNERS: &str = "node nodejs bun deno ruby python perl php java dotnet";

impl Kind {
    pub fn own_stop_signal(self) -> Option<Signal> {
        match self {
            Self::Server(signal) | Self::AbruptServer(signal) => Some(signal),
            _ => None,
        }
    }

    pub fn only_waits(self) -> bool {
        matches!(self, Self::Placeholder | Self::Sleep)
    }
}

pub fn stops_a_server(signal: Signal) -> bool {
    PROGRAMS.iter().any(|(.., kind)| kind.own_stop_signal() == Some(signal))
}

/// A program that has set its title, as npm and nginx do, has all its words in the first.
fn words(command: &[Secret]) -> Vec<&[u8]> {
    match command.iter().map(Secret::expose).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
        [title] if !title.starts_with(b"/") => bytes::words(title).collect(),
        ref words => words.into(),
    }
}

/// The words that are neither flags nor files for flags, from the program's own name on.
fn operands<'a>(words: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut operands = Vec::from_iter(words.first().copied());
    for (&before, &word) in words.iter().zip(words.iter().skip(1)) {
        let is_preloaded = listed(PRELOAD_FLAGS, before) && word.contains(&b'/');
        operands.extend((!word.starts_with(b"-") && !is_preloaded).then_some(word));
    }
    if operands.first().is_some_and(|first| listed(INTERPRETERS, program_name(first))) {
        operands.remove(0);
    }
    operands
}

pub fn classify(command: &[Secret]) -> Kind {
    let words = words(command);
    let operands = operands(&words);
    let Some((program, operands)) = operands.split_first() else { return Kind::Other };
    let is_source_file =
        |word: &[u8]| word == b"." || word.starts_with(b"./") || without_suffix(word) != word;
    let applies = |when: &When| match (when, operands) {
        (When::Always, _) => true,
        (When::Verb(verbs), _) => operands.iter().take(2).any(|word| listed(verbs, word)),
        (When::ScriptBut(_), [b"run", _, ..]) => true,
        (When::ScriptBut(verbs), [first, ..]) => {
            !is_source_file(first) && !operands.iter().take(2).any(|word| listed(verbs, word))
        }
        (When::Following, _) => words.iter().any(|word| is_follow_flag(word)),
        (When::Long, [.., time]) => is_long(time),
        (When::ScriptBut(_) | When::Long, []) => false,
    };
    let row = PROGRAMS.iter().find(|(names, when, _)| listed(names, program_name(program)) && applies(when));
    row.map_or(if is_shell(program) { Kind::Shell } else { Kind::Other }, |(.., kind)| *kind)
}

fn is_follow_flag(word: &[u8]) -> bool {
    let flags = word.strip_prefix(b"-").map(|flags| bytes::leading(flags, |b| b.is_ascii_alphanumeric()));
    word.starts_with(b"--follow") || flags.is_some_and(|flags| flags.iter().any(|flag| b"fF".contains(flag)))
}

/// 100 s or more.
fn is_long(time: &[u8]) -> bool {
    let unit = match time.last() {
        Some(b'm') => 60,
        Some(b'h' | b'd') => 3600,
        _ => 1,
    };
    let whole = bytes::number::<u64>(bytes::leading(time, |b| b.is_ascii_digit()), 10);
    time.starts_with(b"inf") || whole.is_some_and(|whole| whole.saturating_mul(unit) >= 100)
}

/// The text after a shell's `-c`.
pub fn inline_script(command: &[Secret]) -> Option<&[u8]> {
    // The shell may be busybox's first argument.
    let arguments = command.get(if is_shell(command.first()?.expose()) { 1 } else { 2 }..)?;
    let text = arguments.get(crate::base::command::shell_text_at(arguments)?)?.expose();
    // pnpm puts a trap of its own before every script.
    let pnpms_end = text.windows(PNPMS_TRAP_END.len()).position(|part| part == PNPMS_TRAP_END);
    text.get(pnpms_end.map_or(0, |at| at + PNPMS_TRAP_END.len())..)
}

/// The program, and the script that it runs. No other argument is safe to show.
/// `comm` is the kernel's name for the process.
pub fn names(command: &[Secret], comm: &str) -> Vec<String> {
    let words = words(command);
    let show = |word: &[u8]| Secret::new(bytes::base_name(word)).program().trim_end_matches('.').into();
    let Some((program, arguments)) = words.split_first() else { return vec![show(comm.as_bytes())] };
    let program = bytes::base_name(bytes::leading(program, |b| b != b' '));
    let is_runner =
        listed(SCRIPT_RUNNERS, program_name(program)) || is_shell(program) || program == b"busybox";
    let is_code_flag =
        |word: &[u8]| has_flag(word, "c") || (!is_shell(program) && listed("-e -p --eval --print", word));
    let mut previous: Option<&[u8]> = None;
    let script = arguments
        .iter()
        .take_while(|word| is_runner && (**word == b"-cp" || !is_code_flag(word)))
        .find(|&&word| {
            // Any other word after a flag may be that flag's value.
            let is_surely_it = previous.is_none_or(|flag| flag == b"-m")
                || without_suffix(word) != word
                || bytes::base_name(word) == comm.as_bytes();
            previous = Some(word);
            is_surely_it && !word.starts_with(b"-") && !word.iter().any(|b| b":=@".contains(b))
        });
    [program].into_iter().chain(script.copied()).map(show).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` separates arguments; a line without one is a title.
    fn command(line: &str) -> Vec<Secret> {
        line.split('|').map(|word| Secret::new(word.as_bytes())).collect()
    }

    fn assert_kind(kind: Kind, lines: &[&str]) {
        for line in lines {
            assert_eq!(classify(&command(line)), kind, "{line}");
        }
    }

    #[test]
    fn shells() {
        assert_kind(
            Kind::Shell,
            &["sh|-c|x", "/bin/bash|./run.sh", "-bash", "/bin/busybox|sh|-c|x", "ksh93"],
        );
    }

    #[test]
    fn running_a_script_is_launching() {
        assert_kind(
            Kind::Launcher,
            &[
                "npm start|||",
                "npm run dev",
                "npm exec serve",
                "node|/usr/lib/node_modules/npm/bin/npm-cli.js|--prefix|/app|start",
                "node|/opt/yarn/bin/yarn.js|dev",
                "node|.yarn/releases/yarn-4.5.0.cjs|run|install",
                "node|/usr/bin/pnpm|-r|start",
                "node|/app/node_modules/.bin/tsx|server.ts",
                "node|/app/node_modules/.pnpm/tsx@4/node_modules/tsx/dist/cli.mjs|server.ts",
                "node|node_modules/.bin/concurrently|a|b",
                "uv|run|app.py",
                "su|app|-c|x",
            ],
        );
    }

    #[test]
    fn other_work_of_a_launcher_is_an_app() {
        assert_kind(
            Kind::Other,
            &[
                "npm install",
                "npm publish",
                "node|/usr/bin/yarn",
                "node|/usr/bin/yarn|--cwd|app|install",
                "node|/usr/bin/pnpm|add|x",
                "node|/usr/bin/pnpm|./tool.js",
                "bun|run|start",
                "uv|sync",
                "node|--require|/app/node_modules/tsx/dist/cli.cjs|--import|file:///tsx|server.ts",
                "node|tsx-server.js",
                "node|/app/cli.js",
                "/opt/sh app/server",
                "",
            ],
        );
    }

    #[test]
    fn only_what_will_not_end_soon_is_a_placeholder() {
        let endless = [
            "tail|-f|x",
            "tail|-n0F|x",
            "tail|--follow=name|x",
            "sleep|infinity",
            "sleep|100",
            "sleep|2m",
            "busybox|sleep|1d",
        ];
        assert_kind(Kind::Placeholder, &endless);
        assert_kind(Kind::Sleep, &["sleep|99.9", "sleep|1m", "sleep|.5"]);
        assert_kind(Kind::Other, &["tail|-n|5|file", "tail|--verbose|file"]);
    }

    #[test]
    fn servers_by_path_or_title() {
        let quit = [
            "nginx: master process nginx -g daemon off;",
            "ruby|/usr/bin/unicorn",
            "resque-2.6.0: Waiting for mail",
        ];
        assert_kind(Kind::Server(Signal::QUIT), &quit);
        assert_kind(Kind::AbruptServer(Signal::QUIT), &["/usr/sbin/php-fpm8.2|-F"]);
        assert_kind(Kind::Server(Signal::WINCH), &["/usr/sbin/apache2|-DFOREGROUND", "httpd|-X"]);
        assert_kind(Kind::Server(Signal::USR1), &["haproxy|-W|-f|x"]);
    }

    #[test]
    fn a_name_is_the_program_and_its_script_and_no_other_argument() {
        for (line, comm, wanted) in [
            ("node|--token|s3cret|/app/server.js|s3cret", "node", "node server.js"),
            ("/usr/bin/python3|-IS|/bin/app|s3cret", "app", "python3 app"),
            ("python3|-m|celery|s3cret", "python3", "python3 celery"),
            ("java|-Dkey=a.jar|-jar|app.jar", "java", "java app.jar"),
            ("sh|-c|s3cret.sh", "sh", "sh"),
            ("node|-e|s3cret.js", "node", "node"),
            ("mysql|s3cret", "mysql", "mysql"),
            ("postgres: user s3cret idle", "postgres", "postgres"),
            ("", "npm run s3cret", "npm"),
        ] {
            assert_eq!(names(&command(line), comm).join(" "), wanted);
        }
    }
}

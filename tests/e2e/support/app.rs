//! The app that the tests run: this same binary, under the name `app`. It says when it is ready,
//! and prints each signal that it gets. Its arguments are `key` or `key=value`:
//!
//! - `name=N`: what it calls itself. `exit=N`: its code. `quit`: exit at once.
//! - `on=SIG,SIG`: what it stops on (TERM, INT). `bare`: no handlers. `once`: one use of each.
//!   `ignore=SIG`. `raw`: takes all 64 signals, with their values, from the queue.
//! - `hold`: once told, wait for the release before exiting.
//! - `listen[=ADDRESS]`: serve HTTP; `/slow` waits for the release or the file `answer`,
//!   `/close` stops listening.
//! - `connect=PORT`. `read`: echo a line from the terminal. `orphans=N`. `setsid`.
//! - `-- COMMAND`: start that. With `wait`, exit with it. With `forward`, pass the stop signal on.
//!   With `relay`, its output passes through this process.

use super::http::Connection;
use drainit::base::signal::{Signal, SignalSet};
use drainit::sys::signals;
use nix::sched::{CloneFlags, clone};
use nix::sys::signal::{SigSet, SigmaskHow};
use std::io::BufRead;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs, io, process, thread};

/// In the environment, it makes this binary the app. It holds the sandbox's directory.
pub const MARKER: &str = "E2E_APP";
pub const RELEASE: &str = "release";

static RECEIVED: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; 65];

fn option(key: &str) -> Option<String> {
    env::args().take_while(|arg| arg != "--").skip(1).find_map(|arg| match arg.split_once('=') {
        Some((name, value)) => (name == key).then(|| value.into()),
        None => (arg == key).then(String::new),
    })
}

fn has(key: &str) -> bool {
    option(key).is_some()
}

fn say(what: impl std::fmt::Display) {
    let line = format!("{} {what}\n", option("name").unwrap_or("app".into()));
    let _ = nix::unistd::write(io::stdout(), line.as_bytes());
}

fn exists(name: &str) -> bool {
    Path::new(&env::var_os(MARKER).unwrap()).join(name).exists()
}

fn released() -> bool {
    exists(RELEASE)
}

fn exit() -> ! {
    say("done");
    process::exit(option("exit").map_or(0, |code| code.parse().unwrap()))
}

pub fn main() -> ! {
    // Whatever becomes of the test, this process ends.
    nix::unistd::alarm::set(300);
    if has("setsid") {
        nix::unistd::setsid().unwrap();
    }
    if has("raw") {
        echo_queue();
    }
    // Only the main thread takes signals, and only while it waits for them.
    SigSet::all().thread_block().unwrap();
    set_handlers();
    let command: Vec<String> = env::args().skip_while(|arg| arg != "--").skip(1).collect();
    let child = command.split_first().map(|(program, args)| start(program, args));
    let _connection = option("connect").map(|port| TcpStream::connect(format!("127.0.0.1:{port}")).unwrap());
    let port =
        option("listen").map(|address| serve(if address.is_empty() { "127.0.0.1:0" } else { &address }));
    say(format_args!("ready {}", port.unwrap_or(0)));
    if has("quit") {
        exit();
    }
    let orphans = option("orphans").map_or(0, |count| count.parse().unwrap());
    thread::spawn(move || make_orphans(orphans));
    if has("read") {
        thread::spawn(echo_terminal);
    }
    let pid = child.as_ref().map(|child| nix::unistd::Pid::from_raw(child.id() as i32));
    if let Some(mut child) = child.filter(|_| has("wait")) {
        thread::spawn(move || process::exit(child.wait().unwrap().code().unwrap_or(1)));
    }
    handle_signals(pid)
}

fn start(program: &str, args: &[String]) -> process::Child {
    let mut command = process::Command::new(program);
    // SAFETY: one system call.
    unsafe {
        command.args(args).pre_exec(|| {
            Ok(nix::sys::signal::sigprocmask(SigmaskHow::SIG_SETMASK, Some(&SigSet::empty()), None)?)
        })
    };
    let mut child = command
        .stdout(if has("relay") { process::Stdio::piped() } else { process::Stdio::inherit() })
        .spawn()
        .unwrap();
    if let Some(mut output) = child.stdout.take() {
        thread::spawn(move || io::copy(&mut output, &mut io::stdout()));
    }
    child
}

fn set_handlers() {
    extern "C" fn count(number: i32) {
        RECEIVED[number as usize].fetch_add(1, Ordering::Relaxed);
    }
    let ignored = option("ignore").and_then(|name| Signal::parse(&name));
    for signal in ["HUP", "INT", "QUIT", "USR1", "USR2", "PIPE", "TERM", "WINCH", "RTMAX"]
        .map(|name| Signal::parse(name).unwrap())
    {
        // SAFETY: the handler only counts, and `sigaction` is plain data.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_flags = if has("once") { libc::SA_RESETHAND } else { 0 };
            action.sa_sigaction = match () {
                () if ignored == Some(signal) => libc::SIG_IGN,
                () if has("bare") && signal.number() < 32 => libc::SIG_DFL,
                () => count as extern "C" fn(i32) as usize,
            };
            libc::sigaction(signal.number(), &action, std::ptr::null_mut());
        }
    }
}

fn handle_signals(child: Option<nix::unistd::Pid>) -> ! {
    let stops: Vec<Signal> =
        option("on").unwrap_or("TERM,INT".into()).split(',').filter_map(Signal::parse).collect();
    let mut told = false;
    loop {
        let tick = told.then(|| Duration::from_millis(2).into());
        let _ = nix::poll::ppoll(&mut [], tick, Some(SigSet::empty()));
        for signal in Signal::all() {
            for _ in 0..RECEIVED[signal.number() as usize].swap(0, Ordering::Relaxed) {
                say(format_args!("got {signal}"));
                told |= stops.contains(&signal);
                if let Some(child) = child.filter(|_| has("forward") && stops.contains(&signal)) {
                    signals::send(child, signal, None).unwrap();
                }
            }
        }

        if told && !(has("forward") && has("wait")) && (!has("hold") || released()) {
            exit();
        }
    }
}

fn echo_queue() -> ! {
    signals::block_all();
    say("ready");
    loop {
        if let Some(received) = signals::take(SignalSet::ALL, None) {
            say(format_args!("got {} {:?}.", received.signal, received.payload));
        }
    }
}

fn echo_terminal() {
    // With TTIN blocked, a read in the background would fail rather than stop the process.
    SigSet::from(nix::sys::signal::SIGTTIN).thread_unblock().unwrap();
    for line in io::BufReader::new(fs::File::open("/dev/tty").unwrap()).lines().map_while(Result::ok) {
        say(format_args!("read {line}"));
    }
}

fn make_orphans(count: usize) {
    let mut stack = vec![0; 1 << 16];
    for _ in 0..count {
        // A sibling is as good as an orphan: it is the init's child from birth.
        // SAFETY: the copy only exits.
        let _ = unsafe { clone(Box::new(|| 0), &mut stack, CloneFlags::CLONE_PARENT, Some(libc::SIGCHLD)) };
    }
    if count > 0 {
        say("made its orphans");
    }
}

fn serve(address: &str) -> u16 {
    let listener = TcpListener::bind(address).unwrap();
    let (port, closer) = (listener.local_addr().unwrap().port(), std::os::fd::AsRawFd::as_raw_fd(&listener));
    let converse = move |mut connection: Connection| {
        while let Some(request) = connection.message() {
            if request.starts_with("GET /slow") {
                say("is working");
                super::eventually("the release", || released() || exists("answer"));
            } else if request.starts_with("GET /close") {
                let _ = nix::sys::socket::shutdown(closer, nix::sys::socket::Shutdown::Both);
            }
            connection.answer(200);
        }
    };
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            thread::spawn(move || converse(Connection::over(stream)));
        }
    });
    port
}

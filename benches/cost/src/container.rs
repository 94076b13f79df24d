//! A command run as PID 1 of a new PID namespace, and the means to drive the app beneath it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cost::{now, read_report, report};
use nix::mount::{MsFlags, mount};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill};
use nix::time::ClockId;
use nix::unistd::{Pid, setsid};

/// How long any one step may take before its trial counts as failed.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Container {
    init: Child,
    log: File,
    /// From just before PID 1's exec to the app's first report.
    pub start_time: Duration,
}

/// When the app and then the init exited, and the CPU time of the init's whole life.
pub struct Exit {
    pub app: Duration,
    pub init: Duration,
    pub cpu: Duration,
}

impl Container {
    /// Returns once the app has made its first report.
    pub fn start(mut command: Command) -> Result<Self> {
        let log = File::from(memfd_create("log", MFdFlags::MFD_CLOEXEC)?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(log.try_clone()?);
        // SAFETY: `become_container` makes only system calls.
        unsafe { command.pre_exec(become_container) };

        let own_namespace = File::open("/proc/self/ns/pid")?;
        unshare(CloneFlags::CLONE_NEWPID)?;
        let init = command.spawn();
        setns(own_namespace, CloneFlags::CLONE_NEWPID)?;

        let mut container = Self { init: init?, log, start_time: Duration::ZERO };
        let exec = container.next_report()?;
        container.start_time = container.next_report()? - exec;
        Ok(container)
    }

    /// Returns once the app is ready and the init has gone to sleep.
    pub fn start_idle(command: Command) -> Result<Self> {
        let container = Self::start(command)?;
        container.settle()?;
        Ok(container)
    }

    /// Waits until the init is asleep and has stopped using the CPU.
    pub fn settle(&self) -> Result<()> {
        let mut last = Duration::MAX;
        wait_until("the init to go idle", || {
            let cpu = self.cpu()?;
            let state = self.field("status", "State")?;
            ensure!(state != "Z", "the init has exited: {}", self.log());
            Ok(std::mem::replace(&mut last, cpu) == cpu && state == "S")
        })
    }

    /// Waits until more than `count` processes are there and all are asleep. On one core, workers
    /// that have been forked may not have had their first turn.
    pub fn wait_for_sleepers(&self, count: usize) -> Result<()> {
        let is_asleep = |process: &PathBuf| {
            fs::read_to_string(process.join("stat")).is_ok_and(|stat| stat.contains(") S "))
        };
        wait_until("the workers to sleep", || {
            let processes = self.process_folders()?;
            Ok(processes.len() > count && processes.iter().all(is_asleep))
        })
    }

    /// Signals the init from outside, as a runtime does, and says when.
    pub fn signal(&self, signal: Signal) -> Result<Duration> {
        let sent = now();
        kill(self.pid(), signal)?;
        Ok(sent)
    }

    /// The time that a signal to the init takes to reach the app.
    pub fn forward(&mut self, signal: Signal) -> Result<Duration> {
        let sent = self.signal(signal)?;
        let delay = self.next_report()?.checked_sub(sent);
        delay.context("the app got a signal that nobody sent")
    }

    pub fn next_report(&mut self) -> Result<Duration> {
        let reports = self.init.stdout.as_mut().expect("stdout is a pipe");
        wait_readable(reports, "the app")?;
        read_report(reports).map_err(|_| anyhow!("the app is gone: {}", self.log()))
    }

    /// Has the app leave orphans, and waits until the init has reaped them all.
    pub fn reap_orphans(&mut self, count: u32) -> Result<()> {
        let before = self.processes()?;
        let mut orders = self.init.stdin.as_ref().context("the app has exited")?;
        orders.write_all(format!("{count}\n").as_bytes())?;
        self.next_report()?;
        wait_until("orphans to be reaped", || Ok(self.processes()? == before))?;
        self.settle()
    }

    /// Lets the app exit, and waits for the init to follow with code 0.
    pub fn finish(mut self) -> Result<Exit> {
        // Held open so that tearing down the mounts is not timed as part of the init's exit.
        let _mounts = File::open(format!("/proc/{}/ns/mnt", self.pid()))?;
        let exited = pidfd(self.pid())?;
        self.init.stdin = None;
        wait_readable(&exited, "the init to exit")?;
        let exit = Exit { init: now(), cpu: self.cpu()?, app: self.next_report()? };
        let status = self.init.wait()?;
        ensure!(status.success(), "the init's {status}: {}", self.log());
        Ok(exit)
    }

    /// The init's first child.
    pub fn child(&self) -> Result<Pid> {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.pid()))?;
        let first = children.split_whitespace().next().context("the init has no child")?;
        Ok(Pid::from_raw(first.parse()?))
    }

    /// The words that run a command inside, as `docker exec` does.
    pub fn enter(&self) -> [String; 4] {
        ["nsenter".into(), format!("--target={}", self.pid()), "--pid".into(), "--mount".into()]
    }

    /// The init's own CPU time, without its children's.
    pub fn cpu(&self) -> Result<Duration> {
        Ok(ClockId::pid_cpu_clock_id(self.pid())?.now()?.into())
    }

    pub fn private_kb(&self) -> Result<f64> {
        self.settle()?;
        Ok(self.field("smaps_rollup", "Anonymous")?.parse()?)
    }

    pub fn context_switches(&self) -> Result<u32> {
        let count = |name| anyhow::Ok(self.field("status", name)?.parse::<u32>()?);
        Ok(count("voluntary_ctxt_switches")? + count("nonvoluntary_ctxt_switches")?)
    }

    /// How many processes the namespace holds, zombies included.
    pub fn processes(&self) -> Result<usize> {
        Ok(self.process_folders()?.len())
    }

    fn process_folders(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(format!("/proc/{}/root/proc", self.pid()))?.flatten();
        let pids = entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok());
        Ok(pids.map(|entry| entry.path()).collect())
    }

    fn field(&self, file: &str, name: &str) -> Result<String> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.pid()))?;
        let mut rests = text.lines().filter_map(|line| line.strip_prefix(name));
        let value = rests.find_map(|rest| rest.strip_prefix(':')?.split_whitespace().next());
        Ok(value.context(format!("no {name} in {file}"))?.into())
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.init.id().cast_signed())
    }

    /// The last line on the container's stderr.
    fn log(&self) -> String {
        let (mut log, mut text) = (&self.log, String::new());
        let _ = log.rewind().and_then(|()| log.read_to_string(&mut text));
        text.lines().last().unwrap_or("nothing logged").into()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // The kernel ends the rest of the namespace with its PID 1.
        let _ = self.init.kill();
        let _ = self.init.wait();
    }
}

/// Ends by reporting the time, so that none of the set-up is part of a start.
fn become_container() -> io::Result<()> {
    const NONE: Option<&str> = None;
    set_pdeathsig(Signal::SIGKILL)?;
    setsid()?;
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    mount(Some("proc"), "/proc", Some("proc"), MsFlags::empty(), NONE)?;
    report()
}

/// A descriptor that becomes readable when the process has died.
pub fn pidfd(pid: Pid) -> Result<OwnedFd> {
    // SAFETY: the call takes no pointer.
    let fd = nix::Error::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) })?;
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

pub fn wait_readable(source: &impl AsFd, what: &str) -> Result<()> {
    let mut sources = [PollFd::new(source.as_fd(), PollFlags::POLLIN)];
    let ready = poll(&mut sources, PollTimeout::try_from(PATIENCE)?)?;
    ensure!(ready > 0, "waited {PATIENCE:?} for {what}");
    Ok(())
}

fn wait_until(what: &str, mut done: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = now() + PATIENCE;
    while !done()? {
        if now() > deadline {
            bail!("waited {PATIENCE:?} for {what}");
        }
        sleep(Duration::from_millis(2));
    }
    Ok(())
}

"""What tini, dumb-init and catatonit do, and where drainit under their names does otherwise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import observe as see

TINI, DUMB, CATA = ("tini",), ("dumb-init",), ("catatonit",)
ALL = TINI + DUMB + CATA


@dataclass(frozen=True)
class Behaviour:
    name: str
    peers: tuple
    settings: str  # Variables and flags, as typed before the command.
    observe: Callable
    theirs: Any
    ours: Any = None  # Set only for a difference, which docs/install.md must then list by name.


B = Behaviour
APP_ONLY, WHOLE_GROUP = "app got TERM", "app got TERM, child got TERM"
TERM = see.receivers("TERM")
ORPHAN = ("python3", "orphan.py")
ORPHAN_BELOW_PID_1 = see.output(*ORPHAN, before=see.UNDER_A_SHELL)
LEADS = "import os; print({os.getpgrp(): 'group', os.getsid(0): 'session'}.get(os.getpid(), 'nothing'))"
APP_LEADS = see.output("python3", "-c", LEADS)


def shell(script):
    return "sh", "-c", script


def each_way(name, peers, spellings, observe, result):
    return [B(f"{name} with {settings}", peers, f"{settings} --", observe, result) for settings in spellings]


def each_text(name, peers, flags, pattern):
    return [B(f"{name} with {flag}", peers, flag, see.prints(pattern), True) for flag in flags]


COMMON = [
    B("exit code", ALL, "--", see.exit_code(*shell("exit 7")), 7),
    B("death by a signal", ALL, "--", see.exit_code(*shell("kill -USR1 $$")), 138),
    B("no separator", ALL, "", see.output("echo", "a", "b  c"), "a b  c"),
    B("options after the separator", ALL, "--", see.output("echo", "-g", "--"), "-g --"),
    B("environment", ALL, "KEPT=yes --", see.output("printenv", "KEPT"), "yes"),
    B("orphans reaped", ALL, "--", see.output(*ORPHAN), "reaped"),
    B("quiet by default", ALL, "--", see.logs(*ORPHAN), False),
    B("nginx gets TERM as it is", ALL, "--", see.stop_nginx, "TERM"),
    B("child alone by default", TINI + CATA, "--", TERM, APP_ONLY),
    B("no CONT for an app that is running", TINI + CATA, "WATCH_CONT=1 --", TERM, APP_ONLY),
    B("other signals", TINI + CATA, "--", see.receivers("HUP", "USR1"), "app got HUP, app got USR1"),
    B("repeated TERM", TINI + CATA, "--", see.receivers("TERM", "TERM"), f"{APP_ONLY}, {APP_ONLY}"),
    B("shell takes the signal", TINI + CATA, "--", see.stop_behind_a_shell, 143),
    B("exits with its child", TINI + CATA, "--", see.leftover, "cut off"),
    B("descendants left alone", TINI + CATA, "--", see.survivor, "left alone"),
    B("app leads a group", TINI + CATA, "--", APP_LEADS, "group"),
    *each_text("help", ALL, ["-h"], r"(?i)usage"),
    *each_way("group", TINI + CATA, ["-g"], TERM, WHOLE_GROUP),
]

OF_TINI = [
    *each_way("group", TINI, ["TINI_KILL_PROCESS_GROUP=1", "TINI_KILL_PROCESS_GROUP=", "-sg"], TERM, WHOLE_GROUP),
    *each_way("subreaper", TINI, ["-s", "TINI_SUBREAPER=1", "TINI_SUBREAPER="], ORPHAN_BELOW_PID_1, "reaped"),
    *each_way("logs", TINI, ["-w", "-v", "-vvv", "TINI_VERBOSITY=2"], see.logs(*ORPHAN), True),
    *each_way("quiet", TINI, ["TINI_VERBOSITY=0", "TINI_VERBOSITY=1"], see.logs(*ORPHAN), False),
    *each_way("parent death", TINI, ["-s -p SIGUSR1"], see.on_parent_death, "app got USR1"),
    *each_way("code mapped", TINI, ["-e 7", "-e7", "-e 3 -e 7"], see.exit_code(*shell("exit 7")), 0),
    *each_way("signal death mapped", TINI, ["-e 143"], see.exit_code(*shell("kill $$")), 0),
    *each_way("other code kept", TINI, ["-e 3"], see.exit_code(*shell("exit 7")), 7),
    *each_text("licence", TINI, ["-l"], "MIT"),
    *each_text("version that Docker reads", TINI, ["--version"], r"\Atini version \S+( - .*)?\n\Z"),
    B("command not found", TINI, "--", see.exit_code("no-such-command"), 127),
    B("command not executable", TINI, "--", see.exit_code("./held.sql"), 126),
]

SINGLE_CHILD = ["-c", "--single-child", "--single", "DUMB_INIT_SETSID=0"]
OF_DUMB_INIT = [
    B("leaves the working directory", DUMB, "--", see.init_directory, "/"),
    B("group by default", DUMB, "--", TERM, WHOLE_GROUP),
    B("no CONT for a group that is running", DUMB, "WATCH_CONT=1 --", TERM, WHOLE_GROUP),
    B("other signals to the group", DUMB, "--", see.receivers("HUP"), "app got HUP, child got HUP"),
    *each_way("child alone", DUMB, SINGLE_CHILD, TERM, APP_ONLY),
    *each_way("group", DUMB, ["DUMB_INIT_SETSID=1"], TERM, WHOLE_GROUP),
    *each_way("exits with its child", DUMB, ["-c"], see.leftover, "cut off"),
    *each_way("descendants left alone", DUMB, ["-c"], see.survivor, "left alone"),
    B("group ended at exit", DUMB, "--", see.survivor, "ended"),
    *each_way("rewrite", DUMB, ["-c -r 15:3", "-c --rewrite 15:3", "-c --rewrite=15:3"], TERM, "app got QUIT"),
    *each_way("rewrite", DUMB, ["-c --rew 15:3"], TERM, "app got QUIT"),
    *each_way("CHLD rewritten", DUMB, ["-r 17:0"], see.exit_code(*shell("exit 7")), 7),
    *each_way("rewrite to the group", DUMB, ["-r 15:3"], TERM, "app got QUIT, child got QUIT"),
    *each_way("dropped", DUMB, ["-r 15:0"], TERM, "nothing"),
    *each_way("logs", DUMB, ["-v", "--verbose", "--verb", "DUMB_INIT_DEBUG=1"], see.logs(*ORPHAN), True),
    *each_way("quiet", DUMB, ["DUMB_INIT_DEBUG=0"], see.logs(*ORPHAN), False),
    *(B(f"job control on {name}", DUMB, "--", see.job_control(name), "both stop and resume")
      for name in ("TSTP", "TTIN", "TTOU")),
    *each_way("TSTP kept", DUMB, ["-r 20:20"], see.receivers("TSTP"), "app got TSTP, child got TSTP"),
    *each_text("help", DUMB, ["--help"], r"(?i)usage"),
    *each_text("version", DUMB, ["-V", "--version"], r"\d+\.\d+\.\d+"),
]

OF_CATATONIT = [
    *(B(f"pause until {name}", CATA, "-P", see.pause(name), 0) for name in ("TERM", "INT")),
    *each_way("logs", CATA, ["CATATONIT_DEBUG=1"], see.logs(*ORPHAN), True),
    *each_text("licence", CATA, ["-L"], r"(?i)licen[cs]e"),
    *each_text("version", CATA, ["-V", "--version"], r"\Atini version \S+"),
    B("subreaper", CATA, "--", ORPHAN_BELOW_PID_1, "reaped"),
    B("LISTEN_PID", CATA, "LISTEN_PID=1 LISTEN_FDS=0 --", see.exit_code(*shell("[ $LISTEN_PID = $$ ]")), 0),
]

IGNORING_USR1 = (*shell("""trap '' USR1; exec "$@" """), "sh")
WITHOUT_STDIN = (*shell("""exec "$@" <&-"""), "sh")
DIFFERENCES = [
    B("Bad option", ALL, "--no-such-option --", see.exit_code("true"), 1, ours=125),
    B("No command", ALL, "", see.exit_code(), 1, ours=125),
    B("Command that cannot be run", DUMB, "--", see.exit_code("no-such-command"), 2, ours=127),
    B("Command that cannot be run", CATA, "--", see.exit_code("no-such-command"), 1, ours=127),
    B("Options after the command", TINI + CATA, "", see.output("echo", "-g"), "", ours="-g"),
    B("Fault signals from outside", TINI + CATA, "--", see.receivers("ABRT"), "nothing", ours="app got ABRT"),
    B("Suspended app", ALL, "--", see.stop_while_suspended, "stays suspended", ours="resumed"),
    B("Subreaper", TINI + DUMB, "--", ORPHAN_BELOW_PID_1, "not adopted", ours="reaped"),
    B("Waiting for the group", DUMB, "--", see.stop_behind_a_shell, 143, ours="waits for the app"),
    B("Waiting for the group", TINI + CATA, "-g --", see.stop_behind_a_shell, 143, ours="waits for the app"),
    B("Leftovers", DUMB, "--", see.leftover, "cut off", ours="waited for"),
    B("Leftovers", TINI + CATA, "-g --", see.leftover, "cut off", ours="waited for"),
    B("Session", DUMB, "--", APP_LEADS, "session", ours="group"),
    B("Process group", DUMB, "-c --", APP_LEADS, "nothing", ours="group"),
    B("Inherited signal settings", TINI + CATA, "--", see.exit_code(*shell("kill -USR1 $$"), before=IGNORING_USR1),
      0, ours=138),
    B("Closed stdin", TINI, "--", see.output("echo", "ran", before=WITHOUT_STDIN), "", ours="ran"),
    B("Socket activation", TINI + DUMB, "LISTEN_PID=1 LISTEN_FDS=0 --", see.exit_code(*shell("[ $LISTEN_PID = $$ ]")),
      1, ours=0),
    B("Working directory of the init", TINI + CATA, "--", see.init_directory, "unchanged", ours="/"),
    B("`DRAINIT_*` variables", ALL, "DRAINIT_GRACE=9 --", see.exit_code("printenv", "DRAINIT_GRACE"), 0, ours=1),
]

BEHAVIOURS = COMMON + OF_TINI + OF_DUMB_INIT + OF_CATATONIT + DIFFERENCES

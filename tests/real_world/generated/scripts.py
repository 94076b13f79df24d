"""Entrypoint scripts, as people write them. Each form takes the random source, the command and a label for its log."""

import shlex
from dataclasses import dataclass, replace
from random import Random

from .layer import Layer

SHELLS = {"dash": ["/bin/dash"], "bash": ["/bin/bash"], "busybox": ["/bin/busybox", "sh"]}
# The longer one outlasts an init's patience.
DELAYS = (0.5, 0.5, 6)
IDLING = ("tail -f /dev/null", "sleep infinity", "while true; do sleep 1; done")


@dataclass(frozen=True)
class Script:
    """Its lines, and what `Layer` says of it."""

    lines: list[str]
    traps: tuple[str, ...] = ()
    next_step: str = ""
    delay: float = 0
    claims_success: str = ""


def log(line: str) -> str:
    return f"echo {line} >&2"


def trap(signal: str, *steps: str) -> str:
    return f"trap {shlex.quote('; '.join(step for step in steps if step))} {signal}"


def maybe_piped(random: Random, command: str, label: str) -> str:
    publisher = f"{{ tee {label}.part; mv {label}.part {label}.published; }}"
    return random.choices([command, f"{command} | tee {label}.log", f"{command} | {publisher}"], [4, 1, 2])[0]


def execs(random: Random, command: str, label: str) -> Script:
    return Script([f"exec {command}"])


def foreground(random: Random, command: str, label: str) -> Script:
    return Script([maybe_piped(random, command, label)])


def two_steps(random: Random, command: str, label: str) -> Script:
    step = f"{label} ran its next step"
    return Script([maybe_piped(random, command, label), log(step)], next_step=step)


def background(random: Random, command: str, label: str) -> Script:
    return Script([f"{command} &", random.choice(["wait", "wait $!", "exec tail -f /dev/null", *IDLING])])


def restart_loop(random: Random, command: str, label: str) -> Script:
    return Script([f"while true; do {command}; sleep 1; done"])


def flag_loop(random: Random, command: str, label: str) -> Script:
    ran = f"{label} ran its trap"
    return Script([trap("TERM", "stop=1", log(ran)), f'until [ "$stop" ]; do {command}; done'], (ran,))


def trap_and_foreground(random: Random, command: str, label: str) -> Script:
    ran = f"{label} ran its trap"
    leave = random.choice(["", "exit 0", "exit 143"])
    lines = [trap("TERM", log(ran), leave), maybe_piped(random, command, label)]
    # A pipeline's code is its reader's.
    claims = leave == "exit 0" or (not leave and lines[-1] != command)
    return Script(lines, (ran,), claims_success=ran if claims else "")


def trap_and_background(random: Random, command: str, label: str) -> Script:
    ran = f"{label} ran its trap"
    when = random.choices(["early", "late", "never"], [3, 1, 1])[0]
    delay = random.choice(DELAYS) if when == "late" else 0
    forward = "" if when == "never" else random.choices(["kill $app", 'trap "" TERM; kill 0'], [3, 1])[0]
    wait = random.choice(["", "wait $app; code=$?"])
    idle = random.choices(["wait $app", random.choice(IDLING)], [3, 1])[0]
    exits = ["exit $code" if wait else "exit 143", "exit 0"]
    # Only a `wait` ends by itself when a trap has run.
    leave = random.choice([*exits, ""] if idle == "wait $app" else exits)
    steps = [f"sleep {delay}" if delay else "", forward, wait, log(ran), leave]
    lines = [trap("TERM", *steps), f"{command} & app=$!", idle]
    return Script(lines, (ran,), delay=delay, claims_success=ran if leave == "exit 0" else "")


def exit_trap_that_kills(random: Random, command: str, label: str) -> Script:
    ran = f"{label} ran its EXIT trap"
    kill = random.choice(["kill $app", "kill $app; wait $app", "kill 0"])
    on_term = random.choice([[], [trap("TERM", "exit 143")]])
    return Script([*on_term, trap("EXIT", log(ran), "trap - TERM", kill), f"{command} & app=$!", "wait $app"], (ran,))


WEIGHTS = {
    execs: 2, foreground: 3, two_steps: 3, background: 3, restart_loop: 1,
    flag_loop: 1, trap_and_foreground: 2, trap_and_background: 6, exit_trap_that_kills: 1,
}


def with_exit_trap(script: Script, label: str) -> Script:
    ran = f"{label} ran its EXIT trap"
    return replace(script, lines=[trap("EXIT", log(ran)), *script.lines], traps=(*script.traps, ran))


def around(random: Random, inner: list[str], label: str) -> Layer:
    shell = random.choice(list(SHELLS))
    [form] = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
    script = form(random, shlex.join(inner), label)
    if form not in (execs, exit_trap_that_kills) and random.random() < 0.2:
        script = with_exit_trap(script, label)

    text, file = "\n".join(script.lines), f"{label}.sh"
    files = {file: f"#!{' '.join(SHELLS[shell])}\n{text}\n"}
    starts = [([f"./{file}"], files), ([*SHELLS[shell], file], files)]
    if len(script.lines) == 1:
        starts.append(([*SHELLS[shell], "-c", text], {}))
    command, files = random.choice(starts)
    name = f"{shell} {form.__name__.replace('_', ' ')}"
    facts = script.traps, script.next_step, script.delay, script.claims_success
    return Layer(name, command, files, *facts, signals_group="kill 0" in text)

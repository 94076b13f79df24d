"""Holds what `drainit --explain` said just before a stop against what then happened to the app."""

from collections.abc import Iterator
from dataclasses import dataclass

from .entry import Entry
from .verdict import BY_THE_INIT, Outcome, signals_in


@dataclass(frozen=True)
class Claim:
    text: str
    held: bool


@dataclass(frozen=True)
class Fate:
    """What became of the run of the app that the stop found."""

    pid: int
    told: bool
    told_by_init: bool
    finished: bool


def fate_of(entry: Entry, outcome: Outcome) -> Fate:
    pid, life = next(iter(outcome.lives().items()))
    finished = "finished" in life
    # With no handler it logs nothing, and a signal shows only in its not finishing.
    if entry.kind == "job":
        return Fate(pid, not finished, not finished, finished)
    return Fate(pid, bool(signals_in(life)), BY_THE_INIT in life, finished)


def under_drainit(entry: Entry, outcome: Outcome) -> Iterator[Claim]:
    plan, app = outcome.plan, fate_of(entry, outcome)
    [row] = [process for process in plan["processes"] if process["pid"] == app.pid]
    for risk in plan["risks"]:
        for layer in entry.layers:
            named = any(file in risk["problem"] for file in layer.files)
            if risk["kind"] == "lines-left" and named and layer.next_step:
                yield Claim(risk["problem"], not outcome.logged(layer.next_step))
    yield Claim(f"the app listens on {row['ports']}", bool(row["ports"]) == (entry.kind == "server"))
    if row["depends"]:
        return
    signalled = "SIGTERM" in row["gets"]
    yield Claim(f"the app gets {row['gets']}", app.told_by_init if signalled else not app.told)
    # Nothing shows from outside that a tidy job's handler gives up, or that it would end by itself.
    if entry.kind != "tidy-job":
        yield Claim(f"loses_work is {plan['loses_work']}", plan["loses_work"] != app.finished)
    if app.finished and plan["exit_code"]["of"] == [app.pid]:
        yield Claim(f"the exit code is {plan['exit_code']['if_clean']}", outcome.code == plan["exit_code"]["if_clean"])


def under_another_init(entry: Entry, outcome: Outcome) -> Iterator[Claim]:
    app = fate_of(entry, outcome)
    [statement] = [statement for statement in outcome.plan["today"] if statement["pid"] == app.pid]
    ended, has_handler = outcome.code is not None, entry.kind != "job"
    held = {
        "told": has_handler and app.told and (app.finished or not entry.is_service),
        "ends-at-once": not has_handler and not app.finished,
        "killed-untold": ended and not app.finished and not (has_handler and app.told),
        # It may be killed before it can log the signal.
        "killed-early": ended and not app.finished,
        "never-told": not app.told and (not ended or not entry.is_service),
    }
    if statement["outcome"] != "depends":
        yield Claim(f"{statement['outcome']}: {statement['text']}", held[statement["outcome"]])


def claims(entry: Entry, outcome: Outcome) -> list[Claim]:
    """All that it said without reservation."""
    if not outcome.plan:
        return []
    return list((under_drainit if outcome.plan["init"] == "drainit" else under_another_init)(entry, outcome))


def wrong(entry: Entry, outcome: Outcome) -> list[str]:
    return [f"under {outcome.plan['init']}, {claim.text}" for claim in claims(entry, outcome) if not claim.held]

"""A generated entrypoint: up to three layers over an app. It depends on the seed and its number alone."""

import shlex
from dataclasses import dataclass
from random import Random

from . import scripts, wrappers
from .layer import Layer

SEED = 1
SERVICES = ("server", "worker")
# Seconds from TERM to a service's exit, and from the stop to a job's own end. The longest outlast an init's patience.
CLEAN_UPS = (0.3, 0.3, 0.3, 6)
JOB_TIMES = (2, 2, 7)


@dataclass(frozen=True)
class Entry:
    number: int
    kind: str  # See app.c.
    needs: float  # Seconds, from CLEAN_UPS or JOB_TIMES.
    layers: tuple[Layer, ...]  # The outermost first.
    drains: bool  # Whether drainit keeps its default drain, which could hide a broken rule.

    @property
    def is_service(self) -> bool:
        return self.kind in SERVICES

    @property
    def command(self) -> list[str]:
        return self.layers[0].command

    @property
    def files(self) -> dict[str, str]:
        return {name: text for layer in self.layers for name, text in layer.files.items()}

    @property
    def traps(self) -> list[str]:
        return [line for layer in self.layers for line in layer.traps]

    def title(self) -> str:
        return f"entry {self.number}: {' > '.join(layer.name for layer in self.layers)} > {self.kind}"

    def listing(self) -> str:
        files = "".join(f"--- {name}\n{text}" for name, text in self.files.items())
        drain = "the default drain" if self.drains else "no drain"
        return f"command: {shlex.join(self.command)}\nthe {self.kind} needs {self.needs} s; {drain}\n{files}"


def app_command(kind: str, needs: float) -> list[str]:
    return ["./app", kind, str(round(needs * 1000))] if kind in SERVICES else ["./app", kind]


def generate(seed: int, number: int) -> Entry:
    random = Random(f"{seed}/{number}")
    [kind] = random.choices([*SERVICES, "job", "tidy-job"], [3, 3, 2, 1])
    needs = random.choice(CLEAN_UPS if kind in SERVICES else JOB_TIMES)
    command = app_command(kind, needs)
    layers: list[Layer] = []
    for depth in range(random.randint(1, 3), 0, -1):
        [family] = random.choices([scripts, wrappers], [7, 3])
        layers.insert(0, family.around(random, command, f"layer{depth}"))
        command = layers[0].command
    return Entry(number, kind, needs, tuple(layers), drains=number % 4 == 0)

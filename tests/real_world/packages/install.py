"""Installs what the lists in this folder name: the programs that most of the suite runs."""

from pathlib import Path

from .. import provide


def names_in(name: str) -> list[str]:
    lines = Path(__file__).with_name(f"{name}.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


provide.debian(*names_in("apt"))
provide.conda("conda", *names_in("conda"))
provide.pypi("pip", *names_in("pip"))
for name in ("npm", "berry", "older"):
    provide.npm(name, *names_in(name))

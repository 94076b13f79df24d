"""Reads the commands out of docs/recipes.md, so that the page and the tests cannot drift apart."""

import json
import re

from ..paths import DOCS


def sections():
    """The text under each heading that has a Dockerfile fragment."""
    page = (DOCS / "recipes.md").read_text()
    parts = re.split(r"^#+ (.+)\n", page, flags=re.MULTILINE)
    return {title: text for title, text in zip(parts[1::2], parts[2::2], strict=True) if "```dockerfile" in text}


def command(title):
    return command_in(sections()[title])


def command_in(dockerfile):
    text = dockerfile.replace("\\\n", "")
    entrypoint, arguments = (re.search(rf"^{name} (.+)", text, re.MULTILINE)[1] for name in ("ENTRYPOINT", "CMD"))
    return json.loads(entrypoint) + json.loads(arguments)


def advised_timeout(title):
    """The terminationGracePeriodSeconds that the recipe names, or else Kubernetes' default."""
    advice = re.search(r"terminationGracePeriodSeconds`\s+of\s+(\d+)", sections()[title])
    return int(advice[1]) if advice else 30

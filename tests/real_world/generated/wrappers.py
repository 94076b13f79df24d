"""Programs that run a command. They are named by their paths, since busybox would prefer its own."""

import json
import shlex
from random import Random

from .layer import Layer

PYTHON_START = "import signal, subprocess, sys\nchild = subprocess.Popen(sys.argv[1:])\n"
PYTHON_FORWARD = "signal.signal(signal.SIGTERM, lambda *_: child.terminate())\n"
PYTHON_END = "code = child.wait()\nsys.exit(code if code >= 0 else 128 - code)\n"


def npm_start(inner: list[str]) -> Layer:
    """It is too slow to start for hundreds of entries, so `around` never draws it."""
    return Layer("npm start", ["npm", "start"], {"package.json": json.dumps({"scripts": {"start": shlex.join(inner)}})})


def around(random: Random, inner: list[str], label: str) -> Layer:
    def python(name: str, text: str) -> Layer:
        return Layer(name, ["/usr/bin/python3", "-IS", f"{label}.py", *inner], {f"{label}.py": text})

    recipe = shlex.join(inner).replace("$", "$$")
    return random.choice([
        Layer("make", ["/usr/bin/make", "-sf", f"{label}.mk"], {f"{label}.mk": f"run:\n\t{recipe}\n"}),
        Layer("flock", ["/usr/bin/flock", f"{label}.lock", *inner]),
        Layer("timeout", ["/usr/bin/timeout", "600", *inner], signals_group=True),
        Layer("setsid", ["/usr/bin/setsid", "--wait", *inner]),
        Layer("tini", ["/usr/bin/tini", "--", *inner]),
        python("python", PYTHON_START + PYTHON_END),
        python("python that forwards", PYTHON_START + PYTHON_FORWARD + PYTHON_END),
    ])

"""The launcher matrix's pass rule, in real containers."""

from dataclasses import replace
from functools import partial

from ..launchers import servers, trial
from ..launchers.case import Case
from ..launchers.cases import AFTER_HUP, APP, NPM_BY_CTRL_C, START
from ..paths import DRAINIT
from ..runner import Test
from . import images, podman

NPM = Case("npm start", "drainit -- npm start", scripts=START, stop="stop")
AS_INIT = ["--init", "--init-path", DRAINIT]
LOCKED_DOWN = ["--user", "node", "--cap-drop", "all", "--security-opt", "no-new-privileges"]
READ_ONLY = ["--read-only", "--read-only-tmpfs=false"]

# Name, case, options for `podman run`, and a further line of the Dockerfile.
ROWS = [
    ("kill-s", replace(NPM, stop="TERM", **AFTER_HUP), [], ""),
    ("stopsignal-int", replace(NPM, signals=("INT",)), [], "STOPSIGNAL SIGINT"),
    ("stopsignal-rewritten", replace(NPM, command="drainit --stop-on USR2 -r USR2:TERM -- npm start"), [],
     "STOPSIGNAL SIGUSR2"),
    ("stopsignal-of-nginx", replace(servers.NGINX, command=f"drainit -- {servers.NGINX.command}", stop="stop"), [],
     "STOPSIGNAL SIGQUIT"),
    ("it-ctrl-c", replace(NPM, **NPM_BY_CTRL_C), [], ""),
    ("init-path", replace(NPM, command=APP), AS_INIT, ""),
    ("init-path-with-target-app", replace(NPM, command="npm start"), [*AS_INIT, "--env", "DRAINIT_TARGET=app"], ""),
    ("drainit-inside-init-path", NPM, AS_INIT, ""),
    ("drainit-inside-drainit", replace(NPM, command=f"drainit -- {NPM.command}"), [], ""),
    ("read-only-root", NPM, READ_ONLY, ""),
    ("non-root-without-capabilities", NPM, LOCKED_DOWN, ""),
    ("user-option", replace(NPM, command="drainit --user node -- npm start"), [], ""),
]


def sharing(box):
    """The options of `run` that give a container the sandbox, as its working directory."""
    shared = [f"--env={name}={box.env[name]}" for name in ("SANDBOX", "HOME", "CODE", "npm_config_update_notifier")]
    return [*shared, "--volume", f"{box.dir}:{box.dir}", "--workdir", box.dir]


def start(options, dockerfile_line, box, argv, terminal=False):
    """Runs `argv` in the Node image."""
    image = images.node_with_drainit(box)
    if dockerfile_line:
        image = podman.build_from_text(box, f"FROM {image}\n{dockerfile_line}\n")
    return podman.Container(box, image, [*sharing(box), *options], argv, terminal)


TESTS = [
    Test(f"containers/{name}", partial(trial.run, partial(start, options, line), case, case.codes[-1]))
    for name, case, options, line in ROWS
]

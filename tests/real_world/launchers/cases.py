"""The launcher matrix. To add a way of starting an app, add a row."""

import json

from ..paths import BERRY, OLDER, SEARCH_PATH
from .case import Case

APP = "node server.js"
JOB = f"{APP} --name job"
HELPER = f"{APP} --name helper"
SIDECAR = f"{APP} --name sidecar --port 8082"
NEXT = "echo next command started"
GOOD_TRAP = f"trap 'kill -TERM $app; wait $app; exit $?' TERM\n{APP} & app=$!\nwait"
START = {"start": APP}
LAST_LINE = ("app wrote its last line",)

BY_INT = {"stop": "INT", "signals": ("INT",)}
BY_CTRL_C = {"stop": "Ctrl-C", "signals": ("INT",)}
# npm's shell collects the app's code and then dies of the INT, all before an init hears of anything.
NPM_BY_CTRL_C = BY_CTRL_C | {"reported": 130, "codes": (0,)}
AFTER_HUP = {"hup": True, "signals": ("HUP", "TERM")}
WITH_BERRY = {"scripts": START, "env": {"PATH": f"{BERRY}:{SEARCH_PATH}"}, "setup": "yarn install"}
WITH_OLDER = {"env": {"PATH": f"{OLDER}:{SEARCH_PATH}"}}
WITH_SIDECAR = {"ready": ("^app ready", "^sidecar ready"), "also": ("^sidecar cleaned up",)}
WITH_HELPER = {"ready": ("^app ready", "^helper ready")}
WORKER = {"ready": (), "client": "", "cleaned": "^job cleaned up"}
# The job ends by itself, later than an init's patience with a trap script.
UNDISTURBED_JOB = WORKER | {"signals": (), "hold": 7}
# Only a server's script may report success with lines left to run.
CUT_SHORT = {"codes": (0,), "reported": 143}


def script(name, text, shell="dash", **details):
    interpreter = {"dash": "/bin/dash", "bash": "/bin/bash", "busybox": "/bin/busybox sh"}[shell]
    return Case(name, "./entry.sh", entry=f"#!{interpreter}\n{text}\n", **details)


def workspace(**commands):
    """A shell command that makes a pnpm workspace, with a package to start for each command."""
    steps = ["echo 'packages: [packages/*]' >pnpm-workspace.yaml"]
    for name, command in commands.items():
        manifest = json.dumps({"name": name, "scripts": {"start": command.replace("server.js", "../../server.js")}})
        steps.append(f"mkdir -p packages/{name}; echo '{manifest}' >packages/{name}/package.json")
    return "; ".join(steps)


DIRECT = [
    Case("node", APP),
    Case("node with process.once", f"{APP} --once"),
    Case("node with a helper", f"{APP} --helper", never="^helper signal", then=("^helper cleaned up",)),
    Case("python", "python3 server.py"),
    Case("python with a multiprocessing pool", "python3 server.py --pool"),
]

NODE_LAUNCHERS = [
    Case("npm start", "npm start", scripts=START),
    Case("npm 11", "npm start", scripts=START, **WITH_OLDER),
    Case("npm start with process.once", "npm start", scripts={"start": f"{APP} --once"}),
    Case("npm start with a helper", "npm start", scripts={"start": f"{APP} --helper"}, never="^helper signal"),
    Case("npm start with a next command", "npm start", scripts={"start": f"{APP}; {NEXT}"}),
    Case("npm start on bash with poststart", "npm start --script-shell bash", scripts=START | {"poststart": NEXT}),
    Case("npm run inside npm run", "npm run outer", scripts=START | {"outer": "npm run start"}),
    Case("npx", f"npx --offline --call '{APP}'"),
    Case("npx tsx", "npx --offline tsx server.js",
         setup="mkdir -p node_modules/.bin; ln -s $(which tsx) node_modules/.bin"),
    Case("npm start with a trap script", "npm start", scripts={"start": "./entry.sh"}, entry=f"#!/bin/sh\n{GOOD_TRAP}"),
    Case("node --run", "node --run start", scripts=START),
    Case("node --watch", "node --watch server.js"),
    Case("yarn 1", "yarn start", scripts=START),
    Case("yarn Berry", "yarn start", **WITH_BERRY),
    Case("pnpm", "pnpm start", scripts=START),
    Case("pnpm 10", "pnpm start", scripts=START, **WITH_OLDER),
    Case("pnpm workspace", "pnpm --recursive --parallel start", setup=workspace(app=APP, sidecar=SIDECAR),
         then=LAST_LINE, **WITH_SIDECAR),
    Case("bun run SCRIPT", "bun run start", scripts=START),
    Case("bun run FILE with a helper", "bun run server.js --helper", never="^helper signal"),
    Case("bun run NAME, a worker and helper", "bun run server --name job --helper", never="^helper signal", **WORKER),
    Case("tsx", "tsx server.js"),
    Case("tsx with a busy event loop", "tsx server.js --busy", told_late=True),
    Case("tsx watch", "tsx watch server.js"),
    Case("nodemon", "nodemon server.js"),
    Case("cross-env", f"cross-env MODE=test {APP}"),
    Case("concurrently", f"concurrently '{APP}' '{SIDECAR}'", then=LAST_LINE, **WITH_SIDECAR),
    Case("npm, cross-env and nodemon", "npm start", scripts={"start": "cross-env MODE=test nodemon server.js"}),
    # pm2 stops its app with INT, and kills it after kill_timeout: 1.6 s unless set. It exits with 0 regardless.
    Case("pm2-runtime", "pm2-runtime server.js", signals=("INT",), hold=0, codes=(0,)),
    Case("pm2-runtime with a longer kill_timeout", "pm2-runtime server.js", env={"PM2_KILL_TIMEOUT": "30000"},
         signals=("INT",), hold=2.5, codes=(0,)),
    Case("pm2-runtime with --app", "pm2-runtime server.js", env={"DRAINIT_APP": "server.js"}, hold=2.5),
]

OTHER_LAUNCHERS = [
    Case("uv run", "uv run --offline --no-project python server.py"),
    Case("uv run with a pool", "uv run --offline --no-project python server.py --pool"),
    Case("poetry run", "poetry run python server.py", env={"POETRY_VIRTUALENVS_CREATE": "false"},
         setup=r"printf '[tool.poetry]\npackage-mode = false\n' >pyproject.toml"),
    # su kills its child 2 s after a signal.
    Case("su", "su nobody -s /bin/sh -c '/usr/bin/python3 server.py'", hold=2.5),
    Case("su --pty", "su --pty nobody -s /bin/sh -c '/usr/bin/python3 server.py'", hold=2.5),
    Case("screen", f"screen -DmS app {APP}", env={"SCREENDIR": "sockets"}, setup="mkdir -m 700 sockets"),
    Case("runuser", "runuser -u nobody -- /usr/bin/python3 server.py", hold=2.5),
    Case("timeout", f"timeout 600 {APP}"),
    Case("timeout -k, with a command that ignores TERM", "timeout -k 2 600 ./entry.sh",
         entry="#!/bin/sh\ntrap '' TERM\necho job request\nexec sleep 600\n",
         **UNDISTURBED_JOB | {"hold": 0, "cleaned": "", "codes": (0,), "reported": 137}),
    script("JVM behind a script", "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Held.java", "bash"),
]

SHELL_FORMS = [
    ("exec", f"exec {APP}", {}),
    ("no exec", f"{APP}\n{NEXT}", {}),
    ("no exec, process.once", f"{APP} --once\n{NEXT}", {}),
    ("background and wait", f"{APP} &\nwait\n{NEXT}", {}),
    ("trap that forwards and waits", GOOD_TRAP, {}),
    ("trap that forwards and exits", f"trap 'kill -TERM $app' TERM\n{APP} --once & app=$!\nwait", {}),
    ("trap that does not forward", f"trap 'exit 0' TERM\n{APP} &\nwait", {}),
    ("trap behind a foreground server", f"trap 'echo trap ran' TERM\n{APP}\nexit $?", {"then": ("^trap ran",)}),
    ("EXIT trap", f"trap 'echo leaving' EXIT\n{APP}\n{NEXT}", {}),
    ("restart loop", f"while true; do {APP}; {NEXT}; done", {}),
    ("job loop with a stop flag", f"trap 'stop=1' TERM\nuntil [ $stop ]; do {JOB}; done", UNDISTURBED_JOB),
    ("TERM ignored", f"trap '' TERM\n{JOB}\ncode=$?\necho script finished\nexit $code",
     UNDISTURBED_JOB | {"hold": 1, "then": ("^script finished",)}),
    ("pipe to tee", f"{APP} | tee output", {"then": LAST_LINE}),
    ("sidecar, then app", f"{HELPER} &\n{APP}", WITH_HELPER | {"then": ("^app cleaned up", "^helper signal TERM")}),
    ("app, then sidecar", f"{APP} &\n{HELPER}", WITH_HELPER | {"then": ("^app cleaned up", "^helper signal TERM")}),
]


def shell_cases(shell, command):
    yield Case(f"{shell}: shell form", f"{command} -c '{APP}'")
    yield Case(f"{shell}: shell form, two commands", f"{command} -c 'cd . && {APP}; {NEXT}'")
    for form, text, details in SHELL_FORMS:
        yield script(f"{shell}: {form}", text, shell, **details)


SHELLS = [
    *shell_cases("dash", "dash"),
    *shell_cases("bash", "bash"),
    script("bash: output through tee", f"exec > >(tee output)\n{APP}", "bash", then=LAST_LINE),
    script("bash: output through tee, then exec", f"exec > >(tee output)\nexec {APP}", "bash", then=LAST_LINE),
    script("bash: two servers and wait -n", f"{APP} &\n{SIDECAR} &\nwait -n\n{NEXT}", "bash", **WITH_SIDECAR),
    script("bash: set -m", f"set -m\n{APP}\n{NEXT}", "bash"),
    script("bash: set -m and fg", f"set -m\n{APP} &\nfg %1\n{NEXT}", "bash"),
    script("bash: set -m and a trap that forwards", f"set -m\n{GOOD_TRAP}", "bash"),
    script("bash: set -m and a trap, around a script",
           f"set -m\ntrap 'echo trap ran' TERM\nsh -c '{APP}; {NEXT}'\nexit $?", "bash",
           then=("^app cleaned up", "^trap ran")),
    *shell_cases("busybox", "busybox sh"),
]

# An npm that is doing its own work passes the signal on by itself, and must stay alive.
OWN_WORK = {"then": ("^app kept its parent",), "codes": (7,)}
LEFTOVERS_AND_ORDER = [
    Case("npm install", "npm install --offline --no-audit --foreground-scripts",
         scripts={"postinstall": f"exec {APP}"}, **OWN_WORK),
    Case("npm publish", "npm publish --offline --dry-run", scripts={"prepublishOnly": f"exec {APP}"}, **OWN_WORK),
    script("leftover that ignores TERM", f"(trap '' TERM; echo leftover ready; exec sleep 600) &\nexec {APP}",
           ready=("^app ready", "^leftover ready"), prompt=4),
    Case("helper left by an idle app", f"{APP} --helper --abrupt", client="", in_flight="", hold=0,
         then=("^helper signal TERM", "^helper cleaned up"), prompt=2.5),
    script("app, then a sidecar that it is connected to",
           f"{APP} --connect 8082 &\n{SIDECAR}", ready=("^app ready", "^app connected"),
           then=("^app cleaned up", "^sidecar signal TERM")),
    script("trap with slow clean-up", f"trap '{JOB}; exit $?' TERM\necho script ready\nsleep 600 &\nwait",
           **UNDISTURBED_JOB | {"ready": ("^script ready",), "in_flight": ""}),
    script("daemon, then tail -f", f"(setsid {APP} &)\nexec tail -f /dev/null"),
    script("background app, then sleep", f"{APP} &\nexec sleep 600"),
    script("script inside a script", f"bash -c '{APP}; {NEXT}'\n{NEXT}"),
    script("script, then npm start", f"npm start\n{NEXT}", scripts=START),
]

UNLISTED_WRAPPERS = [
    Case("python subprocess", """python3 -c 'import subprocess; exit(subprocess.call(["node", "server.js"]))'"""),
    Case("node spawn that does not forward", "node wrapper.js ignores"),
    Case("node spawn that forwards", "node wrapper.js forwards"),
    Case("node spawn that forwards and exits", "node wrapper.js forwards-and-exits"),
    Case("make", "make --silent", setup=rf"printf 'serve:\n\t{APP}\n' >Makefile"),
    Case("flock", f"flock lock {APP}"),
]

# These listen on nothing and catch TERM, so their children are paused while drainit sees whether they pass it on.
CELERY = "celery --app tasks worker --concurrency 2 --without-mingle --without-gossip"
WITH_CELERY = WORKER | {
    "setup": "mkdir queue; celery --app tasks call tasks.held", "codes": (0,),
    "told": r"worker: (\w+) shutdown", "signals": ("Warm",), "never": "WorkerLostError|exited with",
}
WITH_POOL = WORKER | {"ready": ("^job ready",)}
WORKERS = [
    Case("Celery", CELERY, **WITH_CELERY),
    script("Celery behind a script", f"{CELERY}\n{NEXT}", **WITH_CELERY | CUT_SHORT),
    script("Celery behind a trap that forwards", GOOD_TRAP.replace(APP, CELERY), "bash", **WITH_CELERY),
    Case("multiprocessing pool", "python3 pool.py", **WITH_POOL),
    Case("multiprocessing pool in shell form", "sh -c 'python3 pool.py'", **WITH_POOL),
    Case("worker under npm start", "npm start", scripts={"start": JOB}, **WORKER),
    script("first step of a batch", f"{JOB}\n{NEXT}", **WORKER | CUT_SHORT),
    script("proxy, then worker", f"{SIDECAR} &\n{JOB}\n{NEXT}", then=("^job cleaned up", "^sidecar signal TERM"),
           **WORKER | CUT_SHORT | {"ready": ("^sidecar ready",)}),
]

OTHER_SIGNALS = [
    Case("INT: node", APP, **BY_INT),
    Case("INT: npm start", "npm start", scripts=START, **BY_INT),
    Case("INT: yarn 1", "yarn start", scripts=START, **BY_INT),
    script("INT: dash script", f"{APP}\n{NEXT}", **BY_INT),
    script("INT: bash script", f"{APP}\n{NEXT}", "bash", **BY_INT),
    Case("HUP: npm start", "npm start", scripts=START, **AFTER_HUP),
    Case("HUP: yarn 1", "yarn start", scripts=START, **AFTER_HUP),
    Case("HUP: pnpm", "pnpm start", scripts=START, **AFTER_HUP),
    Case("HUP: uv run", "uv run --offline --no-project python server.py", **AFTER_HUP),
    Case("HUP: shell form", f"sh -c 'true; {APP}'", **AFTER_HUP),
    Case("Ctrl-C: node", APP, **BY_CTRL_C),
    Case("Ctrl-C: npm start", "npm start", scripts=START, **NPM_BY_CTRL_C),
    Case("Ctrl-C: yarn 1", "yarn start", scripts=START, **BY_CTRL_C),
    Case("Ctrl-C: yarn Berry", "yarn start", **WITH_BERRY, **BY_CTRL_C),
]

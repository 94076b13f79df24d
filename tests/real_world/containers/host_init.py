"""PID 1 of a Host, which runs it as a script: host_init.py SANDBOX CGROUP..."""

import ctypes
import os
import socket
import subprocess
import sys
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
CLONE_NEWCGROUP = 0x02000000
# The kubelet and dockerd insist on setting these, which belong to the whole machine. They get copies.
SETTINGS = (
    "kernel/keys/root_maxbytes",
    "kernel/keys/root_maxkeys",
    "kernel/panic",
    "kernel/panic_on_oops",
    "vm/overcommit_memory",
    "vm/panic_on_oom",
)


def hierarchies() -> dict[str, str]:
    """This process's cgroup in each v1 hierarchy."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {name: path for _, name, path in rows if name}


def mount(*arguments: object) -> None:
    subprocess.run(["mount", *map(str, arguments)], check=True)


def confine_files(sandbox: str) -> None:
    for folder in ("/run", "/var/lib", "/var/log", "/opt"):
        mount("-t", "tmpfs", "tmpfs", folder)
    mount("--bind", sandbox, sandbox)
    os.chdir(sandbox)
    mount("-o", "remount,bind,ro", "/")


def confine_settings() -> None:
    """Leaves only the network's settings writable, since those are a namespace's own."""
    mount("-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    mount("-t", "proc", "proc", "/proc")
    mount("--bind", "/proc/sys/net", "/proc/sys/net")
    mount("--rbind", "/proc/sys", "/proc/sys")
    mount("-o", "remount,bind,ro", "/proc/sys")
    for name in SETTINGS:
        setting, copy = Path("/proc/sys", name), Path("/run", name.replace("/", "."))
        copy.write_text(setting.read_text())
        mount("--bind", copy, setting)


def confine_cgroups(cgroups: list[str]) -> None:
    """Joins the cgroups, and makes them the roots of what is mounted from now on."""
    for cgroup in cgroups:
        Path(cgroup, "cgroup.procs").write_text("0")
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWCGROUP) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a cgroup namespace")


def mount_cgroups() -> None:
    mount("-t", "tmpfs", "tmpfs", CGROUPS)
    for name in hierarchies():
        options = f"none,{name}" if name.startswith("name=") else name
        mount("--mkdir", "-t", "cgroup", "-o", options, "cgroup", CGROUPS / name.removeprefix("name="))


if __name__ == "__main__":
    confine_cgroups(sys.argv[2:])
    confine_files(sys.argv[1])
    confine_settings()
    mount_cgroups()
    mount("--make-rshared", "/")
    socket.sethostname("node")
    print("ready", flush=True)
    os.execlp("catatonit", "catatonit", "-P")

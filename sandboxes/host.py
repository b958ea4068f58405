"""The memory and the cgroups of the machine that the harness runs on."""

import os
from pathlib import Path

from sandboxes.inside.shortage import MACHINE_MEMORY, MACHINE_PROCESSES
from sandboxes.inside.usage import read_file

CGROUPS = Path("/sys/fs/cgroup")


def usable_memory() -> int:
    """Give the machine's memory in bytes, or the share that a container or a batch job allows."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    files = _cgroup_files("memory", "memory.max", "memory.limit_in_bytes")
    limits = [file.read_text().strip() for file in files]
    return min([physical, *(int(limit) for limit in limits if limit.isdigit())])


def shortage_counters() -> dict[str, tuple[Path, bytes]]:
    """Find the file and the field that count each shortage, for processes that the harness starts."""
    kills = [*_cgroup_files("memory", "memory.events", "memory.oom_control"), Path("/proc/vmstat")]
    refusals = _cgroup_files("pids", "pids.events")
    counters = {}
    if os.access(kills[0], os.R_OK):
        counters[MACHINE_MEMORY] = kills[0], b"oom_kill"
    if refusals:
        counters[MACHINE_PROCESSES] = refusals[0], b"max"
    return counters


def _cgroup_files(controller: str, *names: str) -> list[Path]:
    """Find these files in the harness's cgroup and in those above it, nearest first."""
    found: list[Path] = []
    for line in os.fsdecode(read_file("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", controller):  # Version 2 names none.
            own = Path(path.lstrip("/"))
            found += [CGROUPS / controllers / folder / name for folder in (own, *own.parents) for name in names]
    return [file for file in found if os.access(file, os.R_OK)]


def size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))

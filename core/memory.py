"""How much memory this process may still take."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MEGABYTE = 2**20


def free_memory() -> float:
    """The bytes that the machine has free, or that are left under a cap set by `ulimit -v`, a container or SLURM."""
    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - used.vms)
    return min(free + [limit - used.rss for limit in (*_cgroup_limits(), *_slurm_limits())])


def _cgroup_limits() -> Iterator[int]:
    """Those of the process's group and of each group above it, in versions 1 and 2."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name, own = "memory.limit_in_bytes" if controllers else "memory.max", PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            file = CGROUPS / controllers / folder / name
            if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                yield int(limit)


def _slurm_limits() -> Iterator[int]:
    """Some clusters enforce a job's memory by watching it, with no cgroup. 0 stands for the whole node."""
    for names in (["SLURM_MEM_PER_NODE"], ["SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"]):
        limit = MEGABYTE
        for name in names:
            limit *= int(value) if (value := os.environ.get(name, "")).isdigit() else 0
        if limit:
            yield limit

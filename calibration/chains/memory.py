"""Refusing what would not fit in the memory that this process may use."""

import os
from pathlib import Path

from surrogate.checks import require

TRIFLE = 1e7  # bytes: asking the system would take longer than a short run does
MEMBERSHIP = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")

# The files of a memory limit and of its use, in versions 2 and 1 of Linux's control groups, and the
# entry of memory.stat for the part of that use which the kernel would give up.
MEMORY_FILES = [
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
]


def require_memory(size: float, request: str, remedy: str) -> None:
    """Raise unless `size` bytes are available."""
    if size <= TRIFLE:
        return
    free = free_memory()
    require(
        size <= free,
        f"{request} would take {size / 1e9:.3g} GB and {free / 1e9:.3g} GB are free: {remedy}",
    )


def free_memory() -> int:
    """In bytes: the least that the machine, `ulimit` and the control groups leave."""
    import psutil

    free, process = [psutil.virtual_memory().available], psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(limit - taken)
    for group in control_groups():
        for limit_file, use_file, spare in MEMORY_FILES:
            limit, *rest = words(group, limit_file, use_file, "memory.stat") or [""]
            if limit.isdigit():
                stat = dict(zip(rest[1::2], rest[2::2], strict=False))
                free.append(int(limit) - int(rest[0]) + int(stat.get(spare, 0)))
    return max(min(free), 0)


def control_groups() -> list[Path]:
    """The folders of this process's group and of those above it, since each may set a limit."""
    folders = []
    for line in words(MEMBERSHIP.parent, MEMBERSHIP.name):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or "memory" in controllers.split(","):
            group = Path(path.lstrip("/"))
            folders += [CONTROL_GROUPS / controllers / part for part in (group, *group.parents)]
    return folders


def words(folder: Path, *names: str) -> list[str]:
    """The words in those of the files that can be read."""
    paths = [folder / name for name in names if os.access(folder / name, os.R_OK)]
    return [word for path in paths for word in path.read_text().split()]

"""How many threads and how much memory this process may use."""

import math
import os
from functools import cache
from numbers import Integral
from pathlib import Path

from landmarkxc import _core
from landmarkxc.errors import SettingError

_CGROUP = Path("/sys/fs/cgroup")
_MOST_THREADS = 1024


def _cgroup_numbers(*names: str) -> list[int]:
    """Return the numbers in the named cgroup files, or none where there is no limit."""
    try:
        numbers = [int(word) for name in names for word in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):  # no such controller, or "max"
        return []
    return numbers if min(numbers, default=0) > 0 else []


@cache
def _cpu_quota() -> int:
    share = _cgroup_numbers("cpu.max") or _cgroup_numbers(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    return math.ceil(share[0] / share[1]) if share else _MOST_THREADS


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None or -1 is every usable CPU, -2 all but one, and so on."""
    if n_jobs is not None:
        if not isinstance(n_jobs, Integral) or n_jobs == 0:
            raise SettingError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}")
        if n_jobs > 0:
            return min(int(n_jobs), _MOST_THREADS)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usable = min(cpus or 1, _cpu_quota(), _core.openmp_thread_limit() or _MOST_THREADS)
    return max(1, usable + 1 + (n_jobs or -1))


def memory_limit() -> float:
    """Return the bytes that this process could hold at most, or infinity where unknown."""
    limits = [*_cgroup_numbers("memory.max"), *_cgroup_numbers("memory/memory.limit_in_bytes")]
    if os.name == "posix":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min((limit for limit in limits if limit > 0), default=math.inf)


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Refuse, before it starts, work that cannot fit."""
    if n_bytes > 2**27 and n_bytes > 0.8 * (limit := memory_limit()):
        raise SettingError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and this process may use "
            f"{limit / 1e9:,.1f} GB in all; {way_out}"
        )

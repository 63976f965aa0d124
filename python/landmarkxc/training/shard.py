"""Fits a regressor's labels on the workers of a `concurrent.futures.Executor`."""

from __future__ import annotations

import math
import os
import sys
import tempfile
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack

from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Csr
from landmarkxc.contracts import Context, Linear, Regressor, Separable
from landmarkxc.errors import SettingError
from landmarkxc.labels.parse import label_counts
from landmarkxc.registry import run_regressor

_FIELDS = ("data", "indices", "indptr", "shape")
_MOST_SHARDS = 64


def fit_sharded(
    regressor: Separable,
    X: csr_array,
    Y: csr_array,
    context: Context,
    executor: Executor,
    scratch: str | os.PathLike[str] | None,
    n_jobs: int | None = None,
) -> Linear:
    """Give the result of a local fit. Workers read the data from a folder under `scratch`.

    Tasks carry a path and a range, so a scheduler can rerun one whose worker died.
    `n_jobs` is each task's threads, by default its worker's CPUs.
    """
    totals = np.cumsum(regressor.label_costs(label_counts(Y)))
    # Each shard indexes X anew, so it should have at least as much work as X has rows.
    n_shards = int(np.clip(totals[-1] / X.shape[0], 4, _MOST_SHARDS))
    inner = np.searchsorted(totals, totals[-1] * np.arange(1, n_shards) / n_shards)
    edges = np.unique([0, *inner, Y.shape[1]]).tolist()
    with tempfile.TemporaryDirectory(prefix="landmarkxc-", dir=scratch) as name:
        folder = Path(name).resolve()
        for prefix, matrix in (("X", X), ("Y", Y)):
            for field in _FIELDS:
                np.save(folder / f"{prefix}.{field}.npy", getattr(matrix, field))
        remote = replace(context, progress=None)
        futures = [
            executor.submit(_fit_shard, regressor, folder, start, stop, remote, n_jobs)
            for start, stop in pairwise(edges)
        ]
        shards: list[Linear] = []
        try:
            for future in futures:
                shards.append(future.result())
                if context.progress:
                    context.progress(len(shards) / len(futures))
        finally:
            for future in futures:
                future.cancel()
    weights = hstack([csr_array(shard.weights) for shard in shards], format="csr")
    return Linear(weights, np.concatenate([shard.intercepts for shard in shards]))


def _mapped(folder: Path, prefix: str) -> csr_array:
    *arrays, shape = (np.load(folder / f"{prefix}.{field}.npy", mmap_mode="r") for field in _FIELDS)
    return Csr(arrays[0], arrays[1], arrays[2], (int(shape[0]), int(shape[1]))).to_scipy()


def _task_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs` on a worker.

    Dask sets OMP_NUM_THREADS=1 in every worker, which says nothing of the user's wishes. There,
    the worker's CPUs are shared among the tasks that it runs at once.
    """
    if (n_jobs is None or n_jobs < 0) and (dask := sys.modules.get("distributed")):
        with suppress(ValueError):  # Dask is loaded, but this is another executor's task
            at_once: int = dask.get_worker().state.nthreads
            cpus: int = sys.modules["dask.system"].CPU_COUNT + 1 + (n_jobs or -1)
            return max(1, math.ceil(cpus / at_once))
    return thread_count(n_jobs)


def _fit_shard(
    regressor: Regressor, folder: Path, start: int, stop: int, context: Context, n_jobs: int | None
) -> Linear:
    if not folder.is_dir():
        raise SettingError(
            f"a worker cannot see {folder}; set scratch (--scratch) to a folder that all share"
        )
    context = replace(context, n_threads=_task_threads(n_jobs))
    X, Y = _mapped(folder, "X"), _mapped(folder, "Y")[:, start:stop]
    fitted = run_regressor(regressor, X, Y, context)
    assert isinstance(fitted, Linear)
    return fitted

"""Connect to a Dask scheduler, for training and for `tag_files`."""

import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from landmarkxc.errors import SettingError


@contextmanager
def dask_executor(url: str, timeout: float = 30) -> Iterator[Executor]:
    """Yield an executor on the Dask scheduler at `url`. Leaving cancels what has not finished."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SettingError("a scheduler needs Dask: install landmarkxc[dask]") from None
    connect: Any = Client
    try:
        client = connect(url, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"cannot reach a Dask scheduler at {url}: {error}") from error
    with client:
        if not client.nthreads():
            warnings.warn(f"{url} has no workers yet; waiting for one", stacklevel=3)
        # Tasks read and write files, so Dask must not reuse the result of an equal call.
        executor = client.get_executor(pure=False)
        try:
            yield executor
        except KilledWorker as error:
            raise SettingError(f"workers keep dying, perhaps for lack of memory: {error}") from None
        except CancelledError:
            raise SettingError(f"the scheduler at {url} stopped, or cancelled the job") from None
        finally:
            executor.shutdown(wait=False)

import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from landmarkxc._util import linalg
from landmarkxc._util.linalg import Cholesky, Pool
from landmarkxc.errors import SettingError


def blas_threads():
    return {library["num_threads"] for library in linalg._blas().info()}


@pytest.mark.parametrize("order", [1, 256, 801])
def test_solve_and_inverse_read_only_the_lower_triangle(order):
    rows = np.random.default_rng(0).normal(size=(order, 40))
    matrix = rows @ rows.T
    expected = np.linalg.inv(matrix + 2 * np.eye(order))
    with Pool(2) as pool:
        factor = Cholesky(np.tril(matrix), 2, pool)
        np.testing.assert_allclose(factor.inverse(), expected, atol=1e-10)
        np.testing.assert_allclose(factor.solve(rows.T), rows.T @ expected, atol=1e-10)


def test_gram_of_light_and_heavy_rows_in_several_batches(monkeypatch):
    monkeypatch.setattr(linalg, "_SPARSE_WORK", 2000)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2500, 300)) * (rng.random((2500, 300)) < rng.random((2500, 1)) / 10)
    total = np.zeros((300, 300))
    with Pool(2) as pool:
        linalg.add_gram(total, csr_array(rows), pool)
    np.testing.assert_allclose(np.tril(total), np.tril(rows.T @ rows), atol=1e-10)


def test_a_singular_matrix_asks_for_a_larger_penalty():
    with Pool(1) as pool, pytest.raises(SettingError, match="larger penalty"):
        Cholesky(np.ones((3, 3)), 1e-30, pool)


def test_overlapping_users_restore_the_blas_threads():
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        if 2 not in before:
            pytest.skip("this BLAS has no thread setting")
        first, second = linalg.serial_blas(), linalg.serial_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_an_interrupt_stops_running_and_waiting_tasks():
    running, started, stopped = threading.Event(), [], []

    def task(item):
        started.append(item)
        if item == 0:
            running.wait(10)
            raise KeyboardInterrupt
        running.set()
        try:
            for _ in range(10_000):
                pool.check()
                threading.Event().wait(0.001)
        except CancelledError:
            stopped.append(item)

    with pytest.raises(KeyboardInterrupt), Pool(2) as pool:
        pool.map(task, range(1000))
    assert len(started) < 1000
    assert sorted(stopped) == sorted(started)[1:] != []

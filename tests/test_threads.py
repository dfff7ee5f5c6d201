"""Threads change neither the answer nor the caller's settings."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cases import DATA
from contreg import cr
from contreg.core.threads import in_threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_threads():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no threads to share")
        yield


def test_tasks_run_side_by_side_and_come_back_in_order(two_threads):
    both = threading.Barrier(2, timeout=30)

    def task(number):
        both.wait()
        return number, blas_threads()

    assert list(in_threads(task, range(6))) == [(number, {1}) for number in range(6)]
    assert blas_threads() == {2}


def test_one_blas_thread_means_no_threads():
    with threadpool_limits(1, "blas"):
        assert set(in_threads(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_an_error_reaches_the_caller_and_lifts_the_limit(two_threads):
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda number: 1 / number, [2, 1, 0, 3]))
    assert blas_threads() == {2}


@pytest.mark.parametrize("right", [".", "msc(.)"])
def test_fits_in_the_callers_threads_agree_with_one_alone(two_threads, right):
    def errors(_):
        return cr(f"octane ~ {right}", DATA["gasoline"], [0.1, 1, 3], range(9), cv=12).cv.rmsep

    with threadpool_limits(1, "blas"):
        alone = errors(0)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(errors, range(3)):
            np.testing.assert_allclose(found, alone, rtol=1e-8)
    assert blas_threads() == {2}

"""Two worker processes on this machine, of which one is stopped in the middle of a fit."""

import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.dataframe as dd
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from contreg import cr, ols
from plant import assert_same, assert_same_fit, plant

PLANT = plant(1200)
FORMULA = "y ~ a + root(b) + c + site"
ENV = {"root": lambda x: x**0.5}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def data(client, tmp_path):
    for i, rows in enumerate(np.array_split(np.arange(len(PLANT)), 10)):
        PLANT.iloc[rows].to_parquet(tmp_path / f"{i}.parquet")
    with dask.config.set(scheduler="distributed"):
        yield dd.read_parquet(tmp_path)


def test_a_fit_and_its_predictions(data, monkeypatch):
    monkeypatch.setattr("contreg.partitioned.graphs._SHUFFLED", 5000)
    found, expected = (ols(FORMULA, rows, env=ENV, groups="batch") for rows in (data, PLANT))
    assert_same_fit(found, expected)
    assert_same(found.bse, expected.bse)
    assert_same(found.predict(data), expected.predict(PLANT))


def test_the_result_is_the_same_when_a_worker_is_stopped_midway(client, data, tmp_path):
    signal = tmp_path / "reached"

    def stalling(part):
        """The first worker to reach these rows in the main pass waits there to be stopped."""
        if 840 in part.index and not signal.exists():
            signal.write_text(str(os.getpid()))
            time.sleep(60)
        return part

    def workers():
        return [nanny.pid for nanny in client.cluster.workers.values()]

    def stop():
        deadline = time.monotonic() + 60
        while not (signal.exists() and signal.read_text()) and time.monotonic() < deadline:
            time.sleep(0.01)
        pid = int(signal.read_text())
        assert pid in workers()
        psutil.Process(pid).kill()
        return pid

    numbers = data[["y", "a", "b", "c"]]
    stalled = numbers.assign(y=numbers.y.map_partitions(stalling, meta=numbers.y))
    with ThreadPoolExecutor(1) as pool:
        stopping = pool.submit(stop)
        found = cr("y ~ .", stalled)
    client.wait_for_workers(2, timeout=60)  # its nanny starts another
    assert stopping.result() not in workers()
    assert found.params.equals(cr("y ~ .", numbers).params)
    assert_same_fit(found, cr("y ~ a + b + c", PLANT))

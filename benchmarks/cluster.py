"""The default `cr` on Parquet files that are far larger than the memory of a Dask cluster.

    python -m benchmarks.cluster [--limit MB] [--columns P] [--repeats R] [--spectra]

Two worker processes, with one thread each, read files of over four times their combined memory
limit. The yardstick is one Dask pass that only forms X'X. "A tenth" is the mean over all ten tenths
of the files, so that the system's file cache favours neither size. All calls take turns, and the
medians are shown. The files go in a temporary folder, which is removed.
"""

from __future__ import annotations

import argparse
import logging
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

from contreg import cr

WORKERS = 2
FILE_BYTES = 32e6


def write(path: Path, number: int, rows: int, columns: int, spectra: bool) -> None:
    """Ten latent variables and noise, in mixed units or as a very smooth spectrum."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng([1, number])
    loadings, units, noise = fixed.normal(size=(10, columns)), fixed.lognormal(0, 2, columns), 0.3
    if spectra:
        centres = np.linspace(0, 1, 10)[:, None]
        loadings = np.exp(-(((np.linspace(0, 1, columns) - centres) / 0.15) ** 2))
        units, noise = np.ones(columns), 1e-4
    X = rng.normal(size=(rows, 10)) @ loadings + noise * rng.normal(size=(rows, columns))
    y = X @ fixed.normal(size=columns) + 3 * rng.normal(size=rows)
    frame = pd.DataFrame((X + 5) * units, columns=[f"x{j}" for j in range(columns)])
    frame.assign(y=y).to_parquet(path, use_dictionary=False)


def cross_product(part: pd.DataFrame) -> np.ndarray:
    X = part.to_numpy()
    return X.T @ X


def one_pass(data: dd.DataFrame) -> np.ndarray:
    return sum(dask.compute(*map(dask.delayed(cross_product), data.to_delayed())))


def default_call(data: dd.DataFrame) -> pd.Series:
    return cr("y ~ .", data, progress=False).params


def measured(client: Client, call, data: dd.DataFrame) -> tuple[float, float, float]:
    """Seconds, and the peak resident bytes of any worker and of the client."""
    workers = [psutil.Process(worker.pid) for worker in client.cluster.workers.values()]
    own, peaks, done = psutil.Process(), [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peaks.append((max(w.memory_info().rss for w in workers), own.memory_info().rss))

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        call(data)
    finally:
        seconds = time.perf_counter() - start
        done.set()
        watcher.join()
    return seconds, *np.max(peaks, axis=0)


def one_round(client: Client, sets: list[list[Path]]) -> dict[str, float]:
    """The mean times over some sets of files, and the peaks of the default call."""
    frames = map(dd.read_parquet, sets)
    runs = np.array(
        [[measured(client, f, data) for f in (one_pass, default_call)] for data in frames]
    )
    (product, fit), peaks = runs[:, :, 0].mean(axis=0), runs[:, 1, 1:].max(axis=0) / 1e6
    return {"X'X s": product, "cr s": fit, "worker peak MB": peaks[0], "client peak MB": peaks[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--limit", type=int, default=600, help="each worker's memory, in MB")
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--spectra", action="store_true", help="nearly collinear predictors")
    args = parser.parse_args()
    rows, memory = int(FILE_BYTES / 8 / (args.columns + 1)), WORKERS * args.limit * 1e6
    count = 10 * int(4 * memory / FILE_BYTES / 10 + 1)
    if shutil.disk_usage(tempfile.gettempdir()).free < 2 * count * FILE_BYTES:
        sys.exit(f"This needs {2 * count * FILE_BYTES / 1e9:.0f} GB free. Use a lower --limit.")
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=args.limit * 10**6,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        files = [Path(folder, f"{number:04}.parquet") for number in range(count)]
        shape = rows, args.columns, args.spectra
        dask.compute(*(dask.delayed(write)(file, i, *shape) for i, file in enumerate(files)))
        default_call(dd.read_parquet(files[:4]))  # the workers' imports
        sizes = {"a tenth": [files[i::10] for i in range(10)], "all": [files]}
        rounds = [
            pd.DataFrame({name: one_round(client, sets) for name, sets in sizes.items()}).T
            for _ in range(args.repeats)
        ]
        size = sum(file.stat().st_size for file in files)
    table = pd.concat(rounds).groupby(level=0).median()
    growth, ratios = table.loc["all"] / table.loc["a tenth"], table["cr s"] / table["X'X s"]
    print(f"{count * rows:,} rows of {args.columns} predictors, in {size / 1e9:.1f} GB of Parquet")
    print(table.round(2).to_string())
    print(f"Files over the workers' memory  {size / memory:.1f} (at least 4)")
    print(f"cr over X'X                     {ratios['all']:.2f} (at most 3)")
    print(f"Ten times the rows, time        {growth['cr s']:.1f} (at most 11)")
    print(f"Ten times the rows, peak        {growth['worker peak MB']:.2f}")


if __name__ == "__main__":
    main()

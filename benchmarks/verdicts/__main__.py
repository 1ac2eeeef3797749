"""Measure the error rate of every verdict, and rewrite the table of docs/error-rates.md.

It exits with 1 if a rate is significantly over its promise.
"""

import argparse
import math
import multiprocessing
import os
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from benchmarks.tables import conclude
from benchmarks.verdicts.table import (
    PAGE,
    ROWS,
    broken,
    name_of,
    on_page,
    simulations,
    table,
    tally,
    with_table,
)

BATCH = 20


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("only", nargs="?", choices=ROWS, help="print its rows, and write nothing")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the trials by this")
    parser.add_argument("--new", action="store_true", help="keep the rows that the page has")
    found = parser.parse_args()
    if not 0 < found.scale < math.inf:
        parser.error(f"--scale is {found.scale}; give a number above 0, such as 0.1.")
    return found


def tallies_of(wanted, scale):
    batches = [
        (simulation, range(first, min(first + BATCH, trials)))
        for simulation in wanted
        for trials in [math.ceil(round(simulation.trials * scale, 6))]
        for first in range(0, trials, BATCH)
    ]
    # The pool fills the cores, so each of its processes keeps to one thread.
    threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
    os.environ.update(dict.fromkeys(threads, "1"))
    tallies = defaultdict(Counter)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        found = pool.map(tally, *zip(*batches, strict=True))
        for (simulation, _), counts in zip(batches, found, strict=True):
            tallies[simulation].update(counts)
    return tallies


if __name__ == "__main__":
    asked, began = options(), time.perf_counter()
    chosen = {asked.only: ROWS[asked.only]} if asked.only else ROWS
    kept = on_page(PAGE.read_text("utf-8")) if asked.new else {}
    rows = [row for own in chosen.values() for row in own if name_of(row) not in kept]
    tallies = tallies_of(simulations(rows), asked.scale)
    print(text := table(chosen, tallies, kept))
    if not asked.only:
        PAGE.write_text(with_table(PAGE.read_text("utf-8"), text), "utf-8", newline="\n")
    over = list(broken(rows, tallies))
    print("", f"It took {time.perf_counter() - began:,.0f} seconds.", *over, sep="\n")
    conclude(not over)

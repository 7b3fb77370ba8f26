"""Ten million draws written as CSV at full precision, beside NumPy with Arrow's writer."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow
import pyarrow.csv
from timing import WALD, best_times, command, report

ROWS = 2_500_000
NAMES = "abcd"
CORES = len(os.sched_getaffinity(0))


def write_share(seed: int) -> None:
    random = np.random.default_rng(seed)
    columns = {name: random.normal(100, 15, ROWS // CORES) for name in NAMES}
    pyarrow.csv.write_csv(pyarrow.table(columns), os.devnull)


def arrow() -> None:
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(write_share, range(CORES)))


model = "; ".join(f"{name} ~ normal(100, 15)" for name in NAMES)
wald = command(WALD, "simulate", "-e", model, "--draws", ROWS)
report(f"{ROWS:,} rows of {len(NAMES)}", best_times({"wald": wald, "NumPy and Arrow": arrow}))

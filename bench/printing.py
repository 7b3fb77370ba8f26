"""Ten million draws written as CSV at full precision, beside NumPy with Arrow's writer."""

import os
from functools import partial

import numpy as np
import pyarrow
import pyarrow.csv
from timing import CORES, WALD, best_times, command, on_all_cores, report

ROWS = 2_500_000
NAMES = "abcd"


def write_share(seed: int) -> None:
    random = np.random.default_rng(seed)
    columns = {name: random.normal(100, 15, ROWS // CORES) for name in NAMES}
    pyarrow.csv.write_csv(pyarrow.table(columns), os.devnull)


model = "; ".join(f"{name} ~ normal(100, 15)" for name in NAMES)
wald = command(WALD, "simulate", "-e", model, "--draws", ROWS)
arrow = partial(on_all_cores, write_share)
report(f"{ROWS:,} rows of {len(NAMES)}", best_times({"wald": wald, "NumPy and Arrow": arrow}))

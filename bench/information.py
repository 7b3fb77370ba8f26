"""`wald voi --samples` beside R's mgcv, each reading 100,000 draws of 19 inputs from CSV.

R is left out unless the Rscript on the path has mgcv and data.table.
"""

import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import WALD, best_times, command, report

ROWS = 100_000
INPUTS = [f"x{number}" for number in range(1, 20)]
WORKLOADS = {
    "19 inputs singly": INPUTS,
    "groups of 2, 3 and 4": ["x1,x2,x4,x5", "x1,x3,x6", "x2,x5"],
}
LIBRARIES = "suppressMessages({library(mgcv); library(data.table)})"

# Tensor products of cubic regression splines, a process for each core.
MGCV = """
words <- commandArgs(TRUE)
draws <- fread(words[1])
gain <- function(group) {
  knots <- if (lengths(strsplit(group, ",")) > 3) 4 else 5
  fit <- gam(as.formula(sprintf("I(new - old) ~ te(%s, k = %d)", group, knots)), data = draws)
  mean(pmax(fitted(fit), 0)) - max(mean(fitted(fit)), 0)
}
print(unlist(parallel::mclapply(words[-1], gain, mc.cores = parallel::detectCores())))
"""


def write_draws(path: Path) -> None:
    generator = random.Random(1)
    with path.open("w") as file:
        print(*INPUTS, "old", "new", sep=",", file=file)
        for _ in range(ROWS):
            x = [generator.gauss(1, 0.25) for _ in INPUTS]
            old = x[0] * x[1] * x[2] - sum(x[6:12]) / 10
            new = x[3] * x[4] * x[5] - sum(x[12:]) / 12
            print(*(f"{value:.15g}" for value in (*x, old, new)), sep=",", file=file)


def has_mgcv() -> bool:
    if not shutil.which("Rscript"):
        return False
    return subprocess.run(["Rscript", "-e", LIBRARIES], check=False).returncode == 0


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        draws, script = Path(folder, "draws.csv"), Path(folder, "gain.R")
        write_draws(draws)
        script.write_text(LIBRARIES + MGCV)
        for title, groups in WORKLOADS.items():
            about = [word for group in groups for word in ("--about", group)]
            tasks = {
                "wald": command(WALD, "voi", "--samples", draws, "--options", "old,new", *about)
            }
            if has_mgcv():
                tasks["R mgcv"] = command("Rscript", script, draws, *groups)
            report(title, best_times(tasks, rounds=2))


if __name__ == "__main__":
    main()

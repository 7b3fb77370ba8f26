"""Times opening network files, beside pyAgrum if it is installed.

    python3 bench/reading.py barley.bif diabetes.bif

Wald's time is that of a whole process, which reads the file and writes its graph.
"""

import functools
import importlib
import importlib.util
import sys
import tempfile
from pathlib import Path

from timing import WALD, Task, best_times, command, report


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(name).resolve() for name in sys.argv[1:]):
            tasks: dict[str, Task] = {
                "wald": command(WALD, "convert", path, Path(folder) / "a.dot")
            }
            if importlib.util.find_spec("pyagrum"):
                load = importlib.import_module("pyagrum").loadBN
                tasks["pyAgrum"] = functools.partial(load, str(path))
            report(f"{path.name}, {path.stat().st_size / 1e6:.1f} MB", best_times(tasks))


if __name__ == "__main__":
    main()

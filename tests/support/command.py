"""Runs the built `wald` command, from the project's root."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WALD = Path(os.environ.get("WALD", ROOT / "build" / "wald"))
SANITIZED = bool(os.environ.get("WALD_SANITIZE"))


def run(*arguments, stdin="", env=None):
    done = subprocess.run(
        [WALD, *map(str, arguments)],
        cwd=ROOT,
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        check=False,
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def output(*arguments, **options):
    """Standard output of a command that must succeed."""
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def answer(*arguments, **options):
    """The JSON answer."""
    return json.loads(output(*arguments, "--json", **options))


def refusal(*arguments, status=1, **options):
    """The message of a command that must be refused and print nothing else."""
    done = run(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr

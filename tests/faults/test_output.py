"""A file is written whole or not at all, and lost output never passes for success."""

import os
import resource
import signal
import subprocess

import pytest
from command import ROOT, WALD, output
from paths import PATHS, words

WRITERS = [name for name, line in PATHS.items() if "/out." in line]


def attempt(arguments, **options):
    return subprocess.run(
        [WALD, *arguments], cwd=ROOT, stderr=subprocess.PIPE, text=True, timeout=600, check=False,
        **options,
    )  # fmt: skip


def room_for(size):
    """Files stop growing at this size, as they do on a disk that fills."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if ".db" not in path.name}


@pytest.mark.parametrize("name", PATHS)
def test_a_full_disk_is_reported(name, tmp_path):
    with open("/dev/full", "w") as full:
        done = attempt(words(PATHS[name], tmp_path), stdout=full)
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize("name", PATHS)
def test_a_closed_pipe_ends_the_command(name, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = attempt(words(PATHS[name], tmp_path), stdout=writer)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE


def test_a_disk_that_fills_under_streamed_rows_is_reported(tmp_path):
    with open(tmp_path / "draws.csv", "w") as file:
        arguments = ["simulate", "examples/launch.wald", "--draws", "1e6"]
        done = attempt(arguments, stdout=file, preexec_fn=room_for(1_000_000))
    assert done.returncode == 1 and "could not be written" in done.stderr


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_does_not_fit_changes_nothing(name, is_there, tmp_path):
    arguments = words(PATHS[name], tmp_path)
    if "trial.db" in PATHS[name]:  # The log must outgrow SQLite's own files.
        (tmp_path / "log.csv").write_text("arm,reward\n" + f"{'C' * 200},1\n" * 2000)
        output("bandit", "arms", tmp_path / "trial.db", "--add", "C" * 200)
        output("bandit", "import", tmp_path / "trial.db", tmp_path / "log.csv")
    output(*arguments)
    [target] = tmp_path.glob("out.*")
    room = room_for(target.stat().st_size - 1)
    target.unlink()
    if is_there:
        target.write_text("earlier work")
    before = files(tmp_path)
    done = attempt(arguments, stdout=subprocess.PIPE, preexec_fn=room)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot write '{target}'" in done.stderr
    assert files(tmp_path) == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_missing_folder_is_named(name, tmp_path):
    arguments = words(PATHS[name].replace("{}/out.", "{}/missing/out."), tmp_path)
    done = attempt(arguments, stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (1, "")
    assert "missing/out." in done.stderr and "No such file" in done.stderr


def test_an_experiment_that_does_not_fit_is_absent(tmp_path):
    arguments = ["bandit", "new", tmp_path / "new.db", "--arms", "A,B", "--window", "24h"]
    done = attempt(arguments, stdout=subprocess.PIPE, preexec_fn=room_for(5000))
    assert (done.returncode, done.stdout) == (1, "")
    assert not list(tmp_path.iterdir())

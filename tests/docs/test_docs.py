"""Every command and code sample in the README, the docs and the help runs, and shows the truth."""

import doctest
import os
import re
import shlex
import shutil
import subprocess

import pytest
import wald
from command import ROOT, WALD

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SANITIZE = os.environ.get("WALD_SANITIZE")


def blocks(page):
    """The language and the text of each code block. An indented one counts as shell."""
    for number, part in enumerate(page.read_text().split("```")):
        if number % 2:
            language, _, text = part.partition("\n")
            yield language, text
        else:
            yield "sh", "".join(re.findall(r"^    (wald (?:.*\\\n)*.*\n)", part, re.M))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the examples, and `wald` on the path."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{WALD.parent}:{os.environ['PATH']}")
    return tmp_path


def shell(line):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        timeout=600, check=False,
    )  # fmt: skip
    return done.returncode, done.stdout


def run_lines(text):
    for line in text.replace("\\\n", " ").splitlines():
        if re.search(r"(^|\| )wald ", line) and not line.startswith("wald serve"):
            status, printed = shell(line)
            assert status == 0, f"{line}\n{printed}"


def assert_shows(printed, shown):
    """Lines may be wrapped differently, and `...` stands for anything."""
    rest = " ".join(printed.split())
    for part in shown.split("..."):
        wanted = " ".join(part.split())
        assert wanted in rest, printed
        rest = rest[rest.index(wanted) + len(wanted) :]


def run_session(text):
    for entry in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.M)[1:]:
        line, _, shown = entry.partition("\n")
        status, printed = shell(line)
        assert status == 0 or shown, f"{line}\n{printed}"
        assert_shows(printed, shown)


def run_c(text, folder):
    if "int main(" not in text:
        headers = ["stdio.h", *(f"wald/{path.name}" for path in (ROOT / "include/wald").iterdir())]
        text = "".join(f"#include <{name}>\n" for name in headers) + f"int main(void) {{\n{text}}}"
    (folder / "sample.c").write_text(text)
    flags = [
        "-I",
        ROOT / "include",
        "-L",
        WALD.parent,
        f"-Wl,-rpath,{WALD.parent}",
        "-lwald",
        "-lm",
    ]
    flags += [
        "-Werror=implicit-function-declaration",
        *([f"-fsanitize={SANITIZE}"] * bool(SANITIZE)),
    ]
    status, printed = shell(f"cc sample.c {shlex.join(map(str, flags))} -o sample && ./sample")
    assert status == 0, printed
    return printed


def run_python(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "sample", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test, clear_globs=False).failed == 0
    names.update(test.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, folder):
    names = {}
    for language, text in blocks(page):
        if language == "sh":
            run_lines(text)
        elif language == "console":
            run_session(text)
        elif language == "c":
            run_c(text, folder)
        elif language == "pycon":
            run_python(text, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_examples_in_the_help(folder):
    for operation in wald.catalogue.operations():
        examples = re.search(
            r"Examples?:\n(.*?)\n\n", shell(f"wald {operation.name} --help")[1], re.S
        )
        run_lines(re.sub(r"^  ", "", examples[1], flags=re.M))


def test_the_example_program(folder):
    assert_shows(
        run_c((ROOT / "examples/decide.c").read_text(), folder),
        "worth 80. It begins with umbrella = take. Knowing weather is worth 12. "
        "Knowing forecast is worth 3.2.",
    )

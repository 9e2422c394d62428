"""The manual's examples run, and its links lead somewhere."""

import contextlib
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from host.cli.main import _parser

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def examples(page, language):
    return [text for kind, text in blocks(page) if kind == language]


def commands(script):
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines())
    return [[word for word in words[1:] if word != "&"] for words in lines if words[:1] == ["propnet"]]


def pages_with(language):
    chosen = [page for page in PAGES if page != TUTORIAL and examples(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def run(folder, *words):
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, (words, done.stderr)
    return done.stdout


@contextlib.contextmanager
def serving(folder, words):
    """Give the first line that the command prints."""
    command = [sys.executable, "-m", "host.cli", *words]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline()
            assert server.poll() is None
        finally:
            server.send_signal(signal.SIGINT)


@pytest.mark.extras
@pages_with("python")
def test_python_examples_run(page, tmp_path):
    run(tmp_path, "-c", "\n".join(examples(page, "python")))


def test_shell_examples_are_commands_that_exist():
    every = [words for page in PAGES for script in examples(page, "sh") for words in commands(script)]
    assert len(every) > 20
    for words in every:
        assert _parser().parse_args(words).run


@pytest.mark.extras
@pytest.mark.timeout(600)
def test_the_tutorial_from_top_to_bottom(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    port = last = None
    with contextlib.ExitStack() as servers:
        for language, text in blocks(TUTORIAL):
            if language == "lisp":
                (tmp_path / "race.kif").write_text(text, encoding="utf-8")
            elif language == "python":
                run(tmp_path, "-c", text)
            for words in commands(text):
                if "--serve" in words:
                    port = re.search(r"/dev/[\w/]+", servers.enter_context(serving(tmp_path, words)))[0]
                elif words[0] == "web":
                    assert "http://" in servers.enter_context(serving(tmp_path, words))
                else:
                    last = run(tmp_path, "-m", "host.cli", *(port if w == "PORT" else w for w in words))
    assert port
    assert "wins" in last


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]

import functools
import io
import sys
from dataclasses import dataclass

import pytest

import propnet
from host.cli.main import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _plain_terminal(monkeypatch):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "COLORTERM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process, with `typed` on a stdin that is a terminal or not."""

    def run(*words, typed=b"", terminal=False):
        stdin = io.TextIOWrapper(io.BytesIO(typed), encoding="utf-8")
        stdin.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stdin", stdin)
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def sheet(tmp_path):
    def write(text, name="sheet.kif"):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def bundled():
    """Load a bundled game once for all of these tests."""
    return functools.cache(lambda name: propnet.load(name, engine="jit"))

"""What only a real process shows: imports, signals and pipes."""

import itertools
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

# Long enough that only a hang reaches it.
PATIENCE = 120
# Grounding this takes minutes and next to no memory: it looks for a clique in a graph that has none.
_CLIQUE = " ".join(f"(apart ?v{a} ?v{b})" for a, b in itertools.combinations(range(9), 2))
SLOW_TO_LOAD = f"""
    (role p) (legal p go) (goal p 0) (<= terminal {_CLIQUE})
    (<= (apart (at ?a ?i) (at ?b ?j)) (n ?a) (n ?b) (n ?i) (n ?j) (distinct ?a ?b))
    {" ".join(f"(n {n})" for n in range(8))}
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


@contextmanager
def on_terminal(*words):
    """Start a command with its output on a pseudo-terminal, and yield it with a reader of that output."""
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "host.cli", *map(str, words)],
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm-256color"},
    )
    os.close(theirs)

    def read(until=None):
        shown = b""
        while until is None or until not in shown:
            assert select.select([ours], [], [], PATIENCE)[0], shown
            try:
                chunk = os.read(ours, 4096)
            except OSError:
                chunk = b""
            if not chunk:
                assert until is None, shown
                break
            shown += chunk
        return shown

    try:
        yield process, read
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def assert_ctrl_c_ends(words, *, once_shown):
    with on_terminal(*words) as (process, read):
        shown = read(until=once_shown)
        process.send_signal(signal.SIGINT)
        shown += read()
        assert process.wait(PATIENCE) == 130
    assert b"Traceback" not in shown
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l"), "the cursor is left hidden"


@posix_only
def test_ctrl_c_ends_a_search():
    assert_ctrl_c_ends(
        ["play", "connect_four", "-p", "mcts:time=3600,threads=2"], once_shown=b"red is thinking"
    )


@posix_only
def test_ctrl_c_ends_a_load(sheet):
    assert_ctrl_c_ends(["check", sheet(SLOW_TO_LOAD), "--engine", "interpreter"], once_shown=b"ground")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "host.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert imported.isdisjoint({"numpy", "numba", "llvmlite", "networkx", "clingo"})


@posix_only
def test_a_closed_pipe_is_no_noise():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "host.cli", "games", "--json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")

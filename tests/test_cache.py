"""Whatever happens to the cache, the worst outcome is a miss."""

import dataclasses
import errno
import importlib.util
import os
import pickle
import stat
import subprocess
import sys
import zlib
from pathlib import Path
from random import Random

import pytest

import propnet
from propnet.build import build, stages
from propnet.cpu.codegen.target import Target
from propnet.gdl.source import Source
from propnet.support import cache, loops

SHEET = "(role p) (goal p 9) (legal p go) (next done) (<= terminal (true done))"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("PROPNET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def score(engine="scalar"):
    game = propnet.loads(SHEET, engine=engine)
    return game.playouts(game.initial_state, 1).mean_goals


def names(folder):
    return sorted(path.stem for path in folder.iterdir())


def test_truncated_entries_are_built_again_and_then_nothing_is(folder, monkeypatch):
    score()
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:-5])
    assert score() == (9,)
    monkeypatch.setattr(build, "Child", None)
    assert score() == (9,)


def test_a_damaged_entry_is_a_miss(folder):
    cache.store("entry", list(range(40)))
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    truncated = [whole[:length] for length in range(len(whole))]
    flipped = [whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in range(len(whole))]
    unloadable = [
        zlib.compress(data) for data in (b"text", b"cno_module\nname\n.", pickle.dumps(("other", 1)))
    ]
    for data in (*truncated, *flipped, *unloadable):
        path.write_bytes(data)
        assert cache.fetch("entry") is None
    path.write_bytes(whole)
    assert cache.fetch("entry") == list(range(40))


def test_a_folder_that_cannot_be_made_does_not_stop_a_load(folder):
    folder.write_text("a file is in the way")
    assert score() == (9,)


def test_a_read_only_cache_is_still_read(folder, monkeypatch):
    cache.store("old", 1)

    def refuse(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(os, "utime", refuse)
    cache.store("new", 2)
    assert (cache.fetch("old"), cache.fetch("new")) == (1, None)


@posix_only
def test_a_full_disk_leaves_the_old_entry_and_no_draft(folder):
    cache.store("entry", "old")
    script = """import os, resource; from propnet.support import cache
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); cache.store("entry", os.urandom(100_000))"""
    subprocess.run([sys.executable, "-B", "-c", script], check=True)
    assert (cache.fetch("entry"), names(folder)) == ("old", ["entry"])


def test_processes_that_write_and_evict_at_once_see_only_whole_entries():
    script = """import random, sys; from propnet.support import cache
cache.MAX_BYTES, hits = 200_000, 0
values = [random.Random(n).randbytes(30_000) for n in range(8)]
print(flush=True); input()
for step in range(300):
    cache.store(str(step % 8), values[step % 8])
    found = cache.fetch(str(other := random.randrange(8)))
    assert found in (None, values[other])
    hits += found is not None
assert hits"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    for process in processes:
        process.communicate()
        assert process.returncode == 0


@pytest.mark.parametrize("change", [{"cpu": "another"}, {"features": "-avx"}, {"triple": "riscv64"}])
def test_another_cpu_shares_all_but_the_playout_code(monkeypatch, change):
    every = [each for each in vars(stages).values() if isinstance(each, stages.Stage)]

    def keys():
        return {stage.name: stage.cache_key(Source("sheet", SHEET)) for stage in every}

    before, other = keys(), dataclasses.replace(Target.of_this_machine(), **change)
    monkeypatch.setattr(Target, "of_this_machine", lambda: other)
    changed = [stage for stage, key in keys().items() if key != before[stage]]
    steered, learning = ["STEERED", "STEERED_NATIVE"], ["LOOKAHEAD", "CAREFUL"]
    assert changed == ["PHASED", "NATIVE", "NATIVE_STEPS", *steered, *learning]


@posix_only
def test_the_cache_is_private(folder, monkeypatch):
    cache.store("entry", 1)
    (path,) = folder.iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (folder, path)] == [0o700, 0o600]
    path.chmod(0o666)
    assert cache.fetch("entry") is None
    path.chmod(0o600)
    assert cache.fetch("entry") == 1
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert cache.fetch("entry") is None


@posix_only
def test_a_pipe_or_a_folder_in_an_entry_s_place_is_a_miss(folder):
    (folder / "folder.propnet").mkdir(parents=True)
    os.mkfifo(folder / "pipe.propnet")
    cache.store("folder", 1)
    assert (cache.fetch("folder"), cache.fetch("pipe")) == (None, None)


def test_the_least_recently_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    for age, name in enumerate(["a", "b", "c"]):
        cache.store(name, Random(0).randbytes(1000))
        os.utime(folder / f"{name}.propnet", (age, age))
    (folder / "notes.txt").write_bytes(bytes(5000))
    (folder / ".abandoned.draft").touch()
    os.utime(folder / ".abandoned.draft", (9, 9))
    cache.fetch("a")
    cache.store("d", Random(0).randbytes(1000))
    cache.store("too large", Random(0).randbytes(4000))
    assert names(folder) == ["a", "c", "d", "notes"]


# numba's cache of the engines' own loops


LOOP_PACKAGE = {
    "__init__.py": "",
    "loops.py": "from looping.far import (\n    helpers,\n)\nfrom propnet.support.loops import compiled\n"
    "FACTOR = helpers.FACTOR\n@compiled\ndef times(x): return FACTOR * x",
    "far/helpers.py": "from looping.far.constants import FACTOR",
    "far/constants.py": "FACTOR = 2",
    "unrelated.py": "",
}


@pytest.fixture
def loop(tmp_path, monkeypatch):
    """Imports a compiled function afresh, as a new process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in LOOP_PACKAGE.items():
        (path := tmp_path / "looping" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)

    def imported(expected=8):
        loops._digest.cache_clear()
        try:
            times = importlib.import_module("looping.loops").times
            assert times(4) == expected
        finally:
            for name in [name for name in sys.modules if name.startswith("looping")]:
                del sys.modules[name]
        return "cached" if times.stats.cache_hits else "compiled"

    return imported


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_loop_is_compiled_and_cached_again(loop, tmp_path, suffix):
    loop()
    (path,) = tmp_path.glob(f"looping/__pycache__/*.{suffix}")
    path.write_bytes(path.read_bytes()[:40])
    assert [loop(), loop()] == ["compiled", "cached"]


def test_a_loop_is_compiled_again_when_anything_that_it_imports_changes(loop, tmp_path):
    assert loop() == "compiled"
    (tmp_path / "looping/unrelated.py").write_text("FACTOR = 5")
    assert loop() == "cached"
    (tmp_path / "looping/far/constants.py").write_text("FACTOR = 3")
    assert [loop(12), loop(12)] == ["compiled", "cached"]


@pytest.mark.parametrize("call", ["os.makedirs", "os.replace"], ids=["read-only install", "full disk"])
def test_loops_run_where_they_cannot_be_cached(loop, monkeypatch, call):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS if call == "os.makedirs" else errno.ENOSPC, "refused")

    monkeypatch.setattr(call, refuse)
    assert [loop(), loop()] == ["compiled", "compiled"]

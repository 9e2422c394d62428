import os
import re
import zlib
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import propnet
from host.learn import store
from host.learn.model import mean_goal
from host.learn.ntuple import NTupleNetwork, TupleLayout
from host.learn.store import fingerprint
from host.players.specs import PlayerSpec
from tests.support.infix_text import as_infix

STORED = Path(__file__).parents[1] / "stored" / "weights-1"
RULES = (STORED / "take.kif").read_text(encoding="utf-8")
HEADING = b"propnet weights 1\n"


@pytest.fixture(scope="module")
def game():
    return propnet.loads(RULES, name="take", engine="interpreter")


def digest(text):
    return fingerprint(SimpleNamespace(name="take", text=text, roles=("First", "Second")))


def contents(method):
    return msgspec.msgpack.decode(
        zlib.decompress((STORED / f"{method}.weights").read_bytes()[len(HEADING) :])
    )


def packed(fields):
    return HEADING + zlib.compress(msgspec.msgpack.encode(fields))


def best_moves(game, path):
    player = PlayerSpec.parse(f"learned:weights={path}").create(game)
    turns = [(5, "first"), (4, "second"), (2, "first"), (2, "second")]
    return [player.choose(game.state([f"(pile {n})", f"(control {r})"]), r).move.lower() for n, r in turns]


@pytest.mark.parametrize("method", ["q", "ntuple"])
def test_weights_of_version_1_still_play(game, method):
    assert best_moves(game, STORED / f"{method}.weights") == ["(take 2)", "(take 1)", "(take 2)", "(take 2)"]


@pytest.mark.parametrize("method", ["q", "ntuple"])
def test_weights_fit_the_rules_saved_in_another_way(game, method):
    first, *rest = RULES.splitlines()[1:]
    other = propnet.loads(
        "\ufeff" + " ; new\r\n".join([first, *reversed(rest)]).upper(), engine="interpreter"
    )
    assert best_moves(other, STORED / f"{method}.weights") == best_moves(game, STORED / f"{method}.weights")


@pytest.mark.parametrize("method", ["q", "ntuple"])
def test_fluents_are_found_by_their_text(game, method):
    """As if a later grounder had turned their order round, pruned one, and kept one that cannot hold."""
    packed, model = game.packed, store.read(STORED / f"{method}.weights", game).model
    fluents = ["(pile 9)", *(each for each in reversed(packed.fluents) if each != "(pile 0)")]
    later = SimpleNamespace(
        fluents=fluents, moves=packed.moves, role_count=packed.role_count, rules=packed.rules
    )
    again = (NTupleNetwork.restored if method == "ntuple" else type(model))(
        later, model.scale, model.stored()
    )
    states = [game.state([f"(pile {n})", "(control second)"]) for n in (1, 2, 3, 4)]
    rows = np.array([[sum(1 << fluents.index(f) for f in game.fluents(each))] for each in states], np.uint64)
    assert again.values(rows).tolist() == model.values(packed.pack(states)).tolist()
    assert (again.values(rows)[:, 1] > 50).tolist() == [True, True, False, True]


def test_the_fingerprint_follows_the_rules_and_not_their_spelling(game):
    assert digest(RULES) == contents("q")["fingerprint"]
    assert digest(RULES.replace("?p", "?role").replace(" ", "\t ")) == digest(RULES)
    assert digest(as_infix(RULES.lower())) == digest(RULES)
    for old, new in [
        ("(pile 5)", "(pile 4)"),
        ("(distinct ?p ?q)", "(not (distinct ?p ?q))"),
        ("(or ", "(and "),
    ]:
        assert digest(RULES.replace(old, new)) != digest(RULES)
    assert fingerprint(SimpleNamespace(name="take", text=RULES, roles=game.roles[::-1])) != digest(RULES)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "this is not a file of weights"),
        (RULES.encode(), "this is not a file of weights"),
        (
            b"propnet weights 4\nanything",
            "the weights are of version 4, and this propnet reads up to version 3",
        ),
        (HEADING, "the weights are damaged: the file is cut short"),
        (HEADING + b"nonsense", "the weights are damaged"),
        (packed([1, 2]), "the weights are damaged"),
    ],
)
def test_other_files_are_refused(game, tmp_path, data, reason):
    (path := tmp_path / "w").write_bytes(data)
    with pytest.raises(propnet.ArgumentError, match=re.escape(f"{path}: {reason}")):
        store.read(path, game)


def test_a_pipe_is_not_waited_for(game, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(propnet.ArgumentError, match="not a file of weights"):
        store.read(tmp_path / "pipe", game)


def test_a_small_file_cannot_swell_past_the_limit(game, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 10_000)
    (tmp_path / "w").write_bytes(packed(bytes(10**6)))
    with pytest.raises(propnet.LimitError, match="over the limit of 10,000 bytes"):
        store.read(tmp_path / "w", game)


@pytest.mark.parametrize(
    ("method", "change"),
    [
        ("ntuple", {"weights": b"\0" * 8}),
        ("ntuple", {"layout": TupleLayout([], [[0]])}),
        ("ntuple", {"layout": TupleLayout([], []), "weights": b""}),
        ("ntuple", {"layout": TupleLayout([["a"] * 64], [[0] * 32])}),
        (
            "ntuple",
            {
                "layout": TupleLayout([], [[]]),
                "weights": np.full(2, np.nan, "<f4").tobytes(),
                "errors": bytes(8),
            },
        ),
        ("ntuple", {"errors": b""}),
        (
            "ntuple",
            {"layout": TupleLayout([], [[]]), "weights": bytes(8), "errors": np.full(2, -1, "<f4").tobytes()},
        ),
        ("q", {"states": b""}),
        ("q", {"moves": []}),
        ("q", {"values": b"\0" * 4}),
    ],
)
def test_parts_that_do_not_fit_are_refused(game, tmp_path, method, change):
    fields = contents(method)
    (tmp_path / "w").write_bytes(packed({**fields, "model": {**fields["model"], **change}}))
    with pytest.raises(propnet.ArgumentError, match="the weights are damaged"):
        store.read(tmp_path / "w", game)


@settings(max_examples=60)
@given(method=st.sampled_from(["q", "ntuple"]), place=st.integers(0, 10**6), byte=st.integers(0, 255))
def test_a_changed_byte_is_refused_or_harmless(game, tmp_path_factory, method, place, byte):
    body, path = (
        bytearray(msgspec.msgpack.encode(contents(method))),
        tmp_path_factory.getbasetemp() / "changed",
    )
    body[place % len(body)] = byte
    path.write_bytes(HEADING + zlib.compress(body))
    try:
        model = store.read(path, game).model
    except propnet.ArgumentError:
        return
    assert 0 <= mean_goal(model, 0, 2, at_random=False, seed=0) <= 100

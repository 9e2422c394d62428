"""The wire format in software, and its page in the manual."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import propnet
from propnet.hdl import messages, wire
from propnet.hdl.messages import Codec, Job, initial_state
from tests.support.bundled import bundled
from tests.support.hardware import RACE, blueprint_of

PAGE = Path(__file__).parents[2] / "docs" / "wire-format.md"

special = st.sampled_from([wire.END, wire.ESCAPE, wire.ESCAPED_END, wire.ESCAPED_ESCAPE])
some_bytes = st.lists(special | st.integers(0, 255), min_size=1, max_size=12).map(bytes)


@given(st.lists(some_bytes), st.integers(1, 9))
def test_messages_survive_framing_however_the_bytes_are_split(sent, size):
    line, unframer = b"".join(map(wire.frame, sent)), wire.FrameReader()
    assert [each for at in range(0, len(line), size) for each in unframer.feed(line[at : at + size])] == sent


@given(some_bytes, st.integers(0, 99), st.integers(0, 3), some_bytes)
def test_damage_makes_up_no_message_and_spares_the_next(message, place, lost, noise):
    line = wire.frame(message)
    place %= len(line)
    found = wire.FrameReader().feed(
        line[:place] + noise + line[place + lost :] + b"\xc0" + wire.frame(b"next")
    )
    assert found in ([b"next"], [message, b"next"])


@given(st.lists(st.integers(0, 70).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, 2**n - 1)))))
def test_fields_survive_packing(fields):
    layout = wire.MessageLayout({f"field{n}": width for n, (width, _) in enumerate(fields)})
    values = {f"field{n}": value for n, (_, value) in enumerate(fields)}
    packed = layout.pack(**values)
    assert (len(packed), layout.unpack(packed)) == (layout.size, values)


def test_the_fingerprint_follows_the_rules_and_not_their_layout():
    def fingerprint(text):
        return blueprint_of(propnet.loads(text, engine="interpreter")).fingerprint

    assert fingerprint(RACE) == fingerprint("; a comment\n" + RACE.replace(" (", "\n  ("))
    assert fingerprint(RACE) != fingerprint(RACE.replace("(plus 3 2 4)", "(plus 3 2 3)"))


@pytest.mark.parametrize("job", [Job(0, wire.MOST_PLAYOUTS + 1, 0), Job(0, 1, 0, wire.MOST_DEPTH + 1)])
def test_a_job_too_large_for_its_fields_is_refused(job):
    with pytest.raises(propnet.ArgumentError, match="at most 65,535 playouts of at most 16,383 steps"):
        Codec(blueprint_of(bundled("tic_tac_toe")), 1).job_request(job)


def test_the_manual_lists_every_field_in_order():
    blueprint, page = blueprint_of(bundled("peg_solitaire")), PAGE.read_text("utf-8")
    for exchange in (wire.IDENTIFY, blueprint.step, blueprint.play):
        section = page.split(f"## {exchange.kind.name} (kind {exchange.kind.value})")[1].split("\n## ")[0]
        for side, layout in (("request", exchange.request), ("reply", exchange.reply)):
            own = [name for name in layout.widths if name not in ("kind", "receipt")]
            assert re.findall(rf"^\| {side} \| `(\w+)`", section, re.MULTILINE) == own
    assert f"version {wire.VERSION}" in page
    assert wire.frame(messages.identify_request(0xC0)).hex(" ") in page


def test_a_state_finds_its_phase():
    game = bundled("tic_tac_toe")
    blueprint, codec = blueprint_of(game), Codec(blueprint_of(game), 2)
    after = game.next_state(
        game.initial_state, [game.legal_moves(game.initial_state, r)[0] for r in game.roles]
    )
    assert codec.phase_of(initial_state(blueprint.vocabulary)) == 0
    assert codec.phase_of(messages.as_number(game.packed.pack([after])[0])) == 1
    with pytest.raises(propnet.ArgumentError, match="no play leads to this state"):
        codec.phase_of(0)

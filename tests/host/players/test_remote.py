"""Our side as a manager, against a server that the test scripts."""

import contextlib
import http.server
import threading

import pytest

import propnet
from host.ggp.messages import Abort, Play, Start, Stop, parse
from host.players import remote
from host.players.conduct import Clocks, PlayerError
from host.players.seating import seated
from host.search.match import play_match
from tests.support import players
from tests.support.players import named, picking

GAME = propnet.loads(picking("a", "b"), engine="logic")


@contextlib.contextmanager
def scripted(*replies):
    """Each reply is a text, an HTTP status, or None for silence. Gives the address, and what was heard."""
    heard, script, over = [], iter(replies), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(parse(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            if (reply := next(script, "done")) is None:
                over.wait()
                return
            self.send_response_only(200 if isinstance(reply, str) else reply)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(str(reply).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard
        finally:
            over.set()
            server.shutdown()


def play(url, play_clock=100):
    with seated(GAME, [url, named(players.Low)], clocks=Clocks(100, play_clock)) as seats:
        return play_match(GAME, seats)


@pytest.mark.parametrize("greeting", ["READY", "", "(ok)"])
def test_a_remote_player_hears_the_whole_match(greeting):
    with scripted(greeting, "( PICK HIGH )\r\n", "(pick low)") as (url, heard):
        assert play(url).goals == (100, 0)
    start, match = heard[0], heard[0].match
    assert heard == [
        Start(match, "a", start.rules, 100, 100),
        Play(match, ()),
        Play(match, ("(Pick high)", "(Pick low)")),
        Stop(match, ("(Pick low)", "(Pick low)")),
    ]


@pytest.mark.parametrize(
    ("replies", "kind"),
    [
        (["busy"], "refusal"),
        (["ready", "(pick nothing)"], "illegal"),
        (["ready", ""], "illegal"),
        (["ready", 500], "connection"),
        (["ready", 307], "connection"),
        (["ready", "x" * 100_000], "connection"),
        (["ready", None], "timeout"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_remote_fault_has_its_kind_and_the_match_is_aborted(replies, kind, monkeypatch):
    monkeypatch.setattr(remote, "GRACE_SECONDS", -0.5)
    with scripted(*replies) as (url, heard), pytest.raises(PlayerError) as fault:
        play(url, 1 if kind == "timeout" else 100)
    assert fault.value.kind == kind
    assert Abort(heard[0].match) in heard


def test_a_busy_server_is_told_to_leave_the_match_of_an_interrupted_run():
    with scripted("aborted", "((name x) (STATUS  BUSY))") as (url, heard):
        with pytest.raises(PlayerError, match="busy with another match"):
            remote.check_available(url, "old")
        assert heard[0] == Abort("old")


def test_the_protocol_has_no_fractions_of_a_second():
    with pytest.raises(propnet.ArgumentError, match="clocks of whole seconds"):
        remote.check_clocks(Clocks(10, 0.5))

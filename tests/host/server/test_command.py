"""`propnet serve` as a user runs it."""

import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.players import eventually, has_ended, picking
from tests.support.serving import PATIENCE, Manager


def test_it_listens_on_loopback_alone_plays_and_ends_on_ctrl_c(tmp_path):
    (tmp_path / "mine.py").write_text("from tests.support.players import Low")
    boot = f"import os; os.chdir({str(tmp_path)!r}); from host.cli.main import main; raise SystemExit(main())"
    words = ["serve", "--port", "0", "--engine", "logic", "--name", "Ada", "-p", "mine:Low"]
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {sys.path!r}; {boot}", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            manager, process = Manager(server.stdout.readline().split()[-1]), psutil.Process(server.pid)
            assert [each.laddr.ip for each in process.net_connections()] == ["127.0.0.1"]
            assert manager.say("( INFO )").startswith("((name Ada)")
            assert manager.start("a", picking("a")) == "ready"
            assert manager.say("( PLAY m NIL )") == "(Pick low)"
            (player,) = process.children()
            server.send_signal(signal.SIGINT)
            log = server.communicate(timeout=PATIENCE)[1]
        finally:
            server.kill()
    assert server.returncode == 130
    assert "m: (Pick low), after" in log
    assert "Traceback" not in log
    eventually(lambda: has_ended(player.pid))


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = cli("serve", "-p", "random", "--engine", "logic", "--port", port)
    assert outcome.status == 1
    assert str(port) in outcome.err


@pytest.mark.parametrize(
    ("player", "cause"), [("human", "no keyboard"), ("http://127.0.0.1", "a server already")]
)
def test_some_players_cannot_be_served(cli, player, cause):
    outcome = cli("serve", "-p", player)
    assert outcome.status == 1
    assert cause in outcome.err

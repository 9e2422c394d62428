"""An output is whole or as it was, and never one of the inputs."""

import os
import stat

import pytest

import propnet
from host.cli.main import main
from propnet.support import outputs
from tests.support.bundled import sheet

COMMANDS = [
    ["graph", "-o"],
    ["hdl", "-o"],
    ["play", "-p", "random", "--record"],
    ["sim", "--simulator", "amaranth", "--vcd"],
    ["train", "-o"],
]


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
@pytest.mark.parametrize("alias", [None, os.symlink, os.link])
def test_the_rule_sheet_is_never_overwritten(words, alias, tmp_path, capsys):
    rules = output = tmp_path / "nim.kif"
    rules.write_text(sheet("nim"))
    if alias:
        alias(rules, output := tmp_path / "other")
    assert main([words[0], str(rules), *words[1:], str(output)]) == 1
    assert capsys.readouterr().err.startswith(f"error: {output}: ")
    assert rules.read_text() == sheet("nim")


def test_a_player_s_code_is_an_input_too(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "precious.py").write_text("class Player: ...")
    assert main(["play", "nim", "-p", "precious:Player", "--record", "precious.py"]) == 1
    assert "which is an input" in capsys.readouterr().err


def test_ctrl_c_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def interrupted(graph, file):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("propnet.net.graph.write_graphml", interrupted)
    (output := tmp_path / "net.graphml").write_text("old")
    assert main(["graph", "nim", "-o", str(output)]) == 130
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "old")]


def test_a_link_stays_one_and_a_private_file_stays_private(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    outputs.write(link, "the text", b"new")
    assert (link.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (
        True,
        "new",
        0o600,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        outputs.write(pipe, "the text", b"new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


def test_a_folder_is_refused_with_the_cause(tmp_path):
    with pytest.raises(propnet.ArgumentError, match="cannot write the text: Is a directory"):
        outputs.check(tmp_path, "the text")


def test_another_program_s_manifest_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "manifest.json").write_text('{"name": "an app"}')
    assert main(["build", "nim", "--board", "icebreaker", "--folder", str(tmp_path)]) == 1
    assert "this is not a build's manifest, so it stays" in capsys.readouterr().err

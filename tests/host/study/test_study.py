"""`propnet study`, on every kind of game."""

import base64
import json
import re
import sys
from html.parser import HTMLParser
from importlib import import_module
from types import SimpleNamespace
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest

import propnet
from host.scoring import USUAL
from host.study import StudySettings
from host.study.results import Report
from propnet.support.deadline import Deadline
from tests.support.sheets import trap

pytestmark = pytest.mark.extras

QUICK = ("--effort", 0.05, "--playouts", 64)
SECTIONS = {"casual", "skilled", "best_play", "never_legal", "thinking", "prediction"}


def one_round(roles, goals, more=""):
    """Everyone picks `left` or `right`, at once."""
    return f"""{" ".join(f"(role {role})" for role in roles)} {goals} {more}
        (<= (legal ?r left) (role ?r)) (<= (legal ?r right) (role ?r))
        (<= (next (did ?r ?m)) (does ?r ?m)) (<= terminal (true (did ?r ?m)))"""


def contest(a="a", b="b", winning="left", more=""):
    goals = f"""(<= won (true (did {a} {winning}))) (<= (goal {a} 100) won) (<= (goal {b} 0) won)
        (<= (goal {a} 0) (not won)) (<= (goal {b} 100) (not won))"""
    return one_round([a, b], goals, more)


DILEMMA = one_round(
    "ab",
    """(pays left left 60) (pays left right 0) (pays right left 100) (pays right right 20)
    (<= (goal ?r ?n) (true (did ?r ?m)) (true (did ?o ?t)) (distinct ?r ?o) (pays ?m ?t ?n))""",
)
TEAM = one_round(
    "ab",
    """(<= won (true (did a left)) (true (did b left)))
    (<= (goal ?r 100) (role ?r) won) (<= (goal ?r 0) (role ?r) (not won))""",
)
ENDLESS = (
    "(role a) (role b) (<= (legal ?r wait) (role ?r)) (<= (goal ?r 50) (role ?r)) (<= terminal (true over))"
)
UNGROUNDABLE = contest(
    more="""(init (count 0)) (<= (next (count (s ?n))) (true (count ?n)))
    (<= terminal (true (count (s (s 0)))))"""
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            assert name != "href"
            if name == "src":
                svg = base64.b64decode(value.removeprefix("data:image/svg+xml;base64,"), validate=True)
                self.pictures.append(ElementTree.fromstring(svg))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def studied(monkeypatch):
    """Study a game, and check that each section is there or explained. Few tests draw the plots."""

    def run(game, *, draw=False, **settings):
        game = propnet.loads(game) if isinstance(game, str) else game
        settings = StudySettings(**{"effort": 0.05, "playouts": 64, "seconds": 1000, **settings})
        report = import_module("host.study.inquiry").study([game], settings)
        (study,) = report.studies
        present = {name for name in SECTIONS if name in study.levels or getattr(study, name, None)}
        assert present == SECTIONS - study.left_out.keys()
        assert (
            msgspec.json.decode(json.dumps(msgspec.to_builtins(report), allow_nan=False), type=Report)
            == report
        )
        if not draw:
            monkeypatch.setattr(
                "host.study.report.plots.picture", lambda *_: base64.b64encode(b"<a/>").decode()
            )
        text = Page(import_module("host.study.report.page").page(report)).text
        assert all(reason in text for name, reason in study.left_out.items() if name != "best_play")
        return study, text

    return run


def shares(level):
    return {" ".join(each.winners) or each.kind: each.share for each in level.outcomes}


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_tic_tac_toe_gets_its_exact_odds(studied, bundled):
    study, text = studied(bundled("tic_tac_toe"))
    odds = 737 / 1260, 121 / 420, 8 / 63
    assert list(map(covers, shares(study.levels["random"]).values(), odds)) == [True] * 3
    assert (study.best_play.states, list(study.best_play.goals.values())) == (5478, [50, 50])
    assert (study.never_legal.impossible, study.never_legal.unseen, study.cut_short) == ({}, {}, [])
    assert "so the seats are level" in text


def test_thinking_longer_pays_and_late_positions_tell_more(studied, bundled):
    study, _ = studied(bundled("connect_four"), effort=0.1)
    (rung,) = study.thinking
    assert rung.win_share.low > 0.5
    playouts = study.prediction.predictors["playouts"]
    assert playouts.by_progress[-1].low > playouts.by_progress[0].high
    assert list(study.prediction.predictors) == ["LDA", "QDA", "SVM", "kNN", "playouts"]


def test_one_player_is_measured_by_its_score(studied, bundled):
    study, text = studied(bundled("peg_solitaire"), draw=True)
    (role,) = study.players
    assert study.levels["casual"].mean_goals[role].low > study.levels["random"].mean_goals[role].high
    assert study.thinking[0].win_share is None
    assert "whether the score reaches" in text


def test_a_team_is_measured_by_its_score(studied):
    study, _ = studied(TEAM)
    assert not study.competitive
    assert shares(study.levels["random"])["full-score"].value == pytest.approx(0.25, abs=0.03)


def test_simultaneous_players_who_do_not_share_a_sum_play_for_themselves(studied):
    study, text = studied(DILEMMA, playouts=1024)
    assert not study.constant_sum
    assert study.levels["random"].branching.mean == 4
    assert study.levels["random"].mean_goals["a"].value == pytest.approx(45, abs=2)
    assert study.levels["skilled"].mean_goals["a"].value < 25  # both defect
    assert "do not add up to a constant" in text


def test_three_players_each_have_odds(studied):
    goals = """(<= (odd ?r) (true (did ?r ?m)) (true (did ?s ?n)) (true (did ?t ?n))
        (distinct ?s ?t) (distinct ?m ?n))
        (<= (goal ?r 100) (odd ?r)) (<= (goal ?r 0) (role ?r) (not (odd ?r)))"""
    study, text = studied(one_round("abc", goals), effort=0.1)
    odds = {name: each.value for name, each in shares(study.levels["random"]).items()}
    assert odds == pytest.approx(dict.fromkeys(["a", "b", "c", "draw"], 0.25), abs=0.02)
    assert study.thinking[0].matches % 3 == 0
    assert "no seat is clearly ahead" in text


def test_chance_is_no_player_and_never_gets_skilled(studied):
    goals = "(<= (goal a 100) (true (did random left))) (<= (goal a 0) (true (did random right)))"
    wishes = goals.replace("goal a", "goal random")
    study, _ = studied(one_round(["random", "a"], goals + wishes), effort=0.2)
    assert (study.players, study.best_play.goals["a"]) == (["a"], 50)
    assert [level.mean_goals["a"].value for level in study.levels.values()] == pytest.approx([50] * 3, abs=20)
    assert study.levels["random"].branching.most == 2


def test_a_game_that_is_always_drawn_has_nothing_to_predict(studied):
    study, _ = studied(one_round("ab", "(<= (goal ?r 50) (role ?r))"))
    assert [shares(level)["draw"].value for level in study.levels.values()] == [1, 1, 1]
    assert "ended alike" in study.left_out["prediction"]


def test_a_game_that_is_over_at_once(studied):
    study, _ = studied(
        "(role a) (role b) (legal a x) (legal b x) terminal (goal a 100) (goal b 0)", draw=True
    )
    assert study.levels["skilled"].length.matches == [study.levels["skilled"].matches]


def test_an_endless_game_is_unfinished_and_not_drawn(studied):
    study, text = studied(ENDLESS, depth_limit=20, draw=True)
    assert (shares(study.levels["random"])["unfinished"].value, study.levels["random"].mean_goals) == (1, {})
    assert "depth limit" in study.left_out["skilled"]
    assert "came to an end" in text


def test_a_game_without_a_propnet_gets_random_play(studied):
    study, _ = studied(UNGROUNDABLE, effort=0.2)
    assert shares(study.levels["random"])["a"].value == pytest.approx(0.5, abs=0.1)
    assert study.left_out.keys() == SECTIONS


def test_hidden_information_gets_no_player_that_sees_through_it(studied, bundled):
    study, text = studied(bundled("monty_hall"))
    assert list(study.levels) == ["random"]
    assert {"casual", "skilled", "thinking", "best_play"} == study.left_out.keys()
    assert "The predictors see the whole position" in text


def test_moves_that_are_never_legal_are_proven_so_only_if_all_positions_were_seen(studied):
    more = "(input a fly) (<= (legal b both) (true (did a left)) (true (did a right)))"
    study, text = studied(contest(more=more))
    assert (study.never_legal.impossible, study.never_legal.unseen) == ({"a": ["fly"], "b": ["both"]}, {})
    assert "1 move of a can never be legal fly" in text
    late = f"{ENDLESS} (next one) (<= (next two) (true one)) (<= (legal a late) (true two))"
    study, _ = studied(late, depth_limit=1)
    assert (study.never_legal.impossible, study.never_legal.unseen) == ({}, {"a": ["late"]})


def test_a_study_that_runs_out_of_time_keeps_what_it_has_and_says_so(studied, bundled, monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr("propnet.support.deadline.time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    study, text = studied(bundled("tic_tac_toe"), effort=1, seconds=150)
    assert {"random play", "skilled play"} <= set(study.cut_short)
    assert 0 < study.levels["random"].matches < 100_000
    assert "Time ran out in" in text


def test_no_classifier_is_tested_on_a_match_that_it_learnt_from(bundled):
    """Each match has its own position and a random winner, so only a leak could do better than a coin."""
    from host.study.matches import Part, play_and_sample
    from host.study.outcomes import Scoring
    from host.study.prediction import CLASSIFIERS, MatchSample, predict

    game, random, count = bundled("connect_four"), np.random.default_rng(0), 400
    own = Part(500, random, Deadline(None), lambda done: None)
    _, states = play_and_sample(game, count, own)
    goals = np.array([[100, 0], [0, 100]])[random.integers(2, size=count)]
    sample = MatchSample("random", goals, np.ones(count, bool), states[:, -1:].repeat(10, axis=1))
    scoring = Scoring(list(game.roles), True, USUAL, 100)
    prediction = predict(game, sample, scoring, own)
    assert prediction.training_sizes[-1] + prediction.test_matches == count
    for name in CLASSIFIERS:
        accuracy = prediction.predictors[name].accuracy
        assert accuracy.value < 0.63
        assert accuracy.high - accuracy.low > 0.15  # as for 100 matches, not for 1,000 positions
    to_move = np.array([len(game.legal_moves(each, "red")) > 1 for each in game.packed.unpack(states[:, -1])])
    sample.goals[:] = np.where(to_move[:, np.newaxis], [100, 0], [0, 100])
    assert predict(game, sample, scoring, own).predictors["LDA"].accuracy.value > 0.95


def test_the_point_from_which_a_prediction_stays_put():
    from host.study.prediction import judge

    found = judge(np.array([[1, 2, 1, 1], [2, 2, 2, 2]]), np.array([1, 1]))
    assert (found.stays_put_from.value, found.stays_right_from.value) == (0.25, 0.75)
    assert [each.value for each in found.by_progress] == [0.5, 0, 0.5, 0.5]


def test_a_seed_fixes_the_json(cli, sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, again, other = (
        cli("study", sheet(DILEMMA), *QUICK, "--json", "--seed", seed) for seed in (1, 1, 2)
    )
    assert first == again
    report = json.loads(first.out)
    assert (report["format"], report["version"]) == ("propnet-study", 1)
    assert report["studies"] != json.loads(other.out)["studies"]
    assert not list(tmp_path.glob("*.html"))


def test_symbols_stay_text_in_the_page_and_its_plots(cli, sheet, tmp_path):
    a, b = "<script>x</script>", r"$\frac$&amp"
    path = sheet(contest(a, b, more=f"(input {a} <img/src=x>)"), "<b>{{7*7}}[red].kif")
    outcome = cli("study", path, *QUICK, "-o", tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert all(each in page.text for each in (a, b, "<img/src=x>", "<b>{{7*7}}[red]"))
    assert {f"{a} wins", f"{b} wins"} <= set(page.pictures[0].itertext())
    assert "<b>{{7*7}}[red]" in outcome.out


def test_two_sheets_are_compared_seat_by_seat(cli, sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORCE_COLOR", "1")
    outcome = cli("study", sheet(contest(), "old.kif"), sheet(contest("c", "d", "?any"), "new.kif"), *QUICK)
    text = Page((tmp_path / "old-new-study.html").read_text(encoding="utf-8")).text
    assert re.search(r"In random play, “a wins” goes from (49|50|51)% to 100\.0%", text)
    assert "In skilled play, “a wins” goes" not in text
    assert "100%" in outcome.err  # the progress bar


def test_an_outcome_that_only_one_game_has_is_a_difference(studied):
    from host.study.report.findings import differences

    (endless, _), (team, _) = studied(ENDLESS, depth_limit=3), studied(TEAM)
    ending, _ = studied(contest())
    assert "In random play, “unfinished” goes from 0.0% to 100.0%." in differences(ending, endless)
    assert differences(ending, ending) == []
    assert "whether these compete" in differences(ending, team)[0]


def test_mistakes_are_refused_clearly(cli, sheet, tmp_path, monkeypatch):
    path = sheet(one_round("ab", "(goal a 0)"))
    for words, status, message in [
        (["--json"], 1, "b has no goal"),
        (["-o", path], 1, "which is an input"),
        (["-o", tmp_path / "none" / "report.html"], 1, "No such file or directory"),
        (["--effort", "nan"], 2, "expected a number from"),
    ]:
        outcome = cli("study", path, *words)
        assert (outcome.status, message in outcome.err) == (status, True), outcome.err
    assert "raise --seconds" in cli("study", sheet(TEAM, "team.kif"), "--json", "--seconds", 1e-9).err
    monkeypatch.delitem(sys.modules, "host.study.report.page")
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert "'.[study]'" in cli("study", path).err


def lock(goals):
    """`a` must press eight right keys of ten in a row. Weak players never do."""
    keys = " ".join(f"(key {n}) (then {n} {n + 1})" for n in range(10))
    return f"""(role a) (role b) {keys} (init (at 0)) (legal b noop) (<= (legal a (press ?k)) (key ?k))
        (<= (next (at ?m)) (true (at ?n)) (then ?n ?m) (does a (press ?n)))
        (<= (next jammed) (true (at ?n)) (not (does a (press ?n))))
        (<= terminal (or (true jammed) (true (at 8)))) {goals}"""


def test_a_team_is_known_by_the_endings_that_the_solver_finds(studied):
    goals = """(<= (goal ?r 0) (role ?r) (true jammed))
        (<= (goal a 100) (true (at 8))) (<= (goal b 100) (not (true jammed)))"""
    study, text = studied(lock(goals))
    assert (study.competitive, study.levels["random"].mean_goals["a"].value) == (False, 0)
    assert "and 100 in best play" in text
    assert "drawn" not in text


def test_a_team_that_cannot_be_solved_is_known_by_its_rules(studied):
    goals = "(<= (goal ?r 0) (role ?r) (true jammed)) (<= (goal ?r 100) (role ?r) (true (at 8))) (sees a it)"
    study, _ = studied(lock(goals))
    assert (study.competitive, study.best_play) == (False, None)


def test_a_won_game_is_not_called_even_for_want_of_skill(studied):
    goals = """(<= (goal ?r 50) (role ?r) (true jammed))
        (<= (goal a 100) (true (at 8))) (<= (goal b 0) (true (at 8)))"""
    _, text = studied(lock(goals), effort=0.03)
    assert "best play gives a 100 and b 0, so a wins" in text
    assert "no seat is clearly ahead" not in text


def test_goals_below_zero_are_studied_on_their_own_scale(studied):
    study, text = studied(trap(-1, 0, 1), draw=True, playouts=2048)
    assert (study.goal_range, study.best_play.goals) == ((-1, 1), {"ann": 1, "bob": -1})
    assert study.levels["skilled"].mean_goals["ann"].value == 1
    assert "In skilled play (2,048 playouts a move), ann has the advantage" in text


def test_wins_of_different_sizes_are_weighed(studied):
    goals = """(<= same (true (did a ?m)) (true (did b ?m))) (<= (goal a 60) same) (<= (goal b 40) same)
        (<= (goal a 0) (not same)) (<= (goal b 100) (not same))"""
    assert "In random play, b has the advantage: a averages" in studied(one_round("ab", goals))[1]

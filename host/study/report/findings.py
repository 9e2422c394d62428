"""A study in a few sentences. Each claims only what the intervals support."""

from host.study.outcomes import estimate
from host.study.report.words import (
    budget,
    outcome_name,
    percent,
    percent_range,
    points,
    points_range,
    strength,
)
from host.study.results import Estimate, Level, Study
from propnet.support.faults import counted


def findings(study: Study) -> dict[str, str]:
    """By topic. Best play speaks for the game if it is known, and else the most skilled that was measured."""
    name, level = list(study.levels.items())[-1]
    balance = (_balance(study, each, study.levels[each]) for each in dict.fromkeys((name, "random")))
    found = {
        "Best play": _best_play(study),
        "Balance": " ".join(balance) if study.competitive else "",
        "Difficulty": "" if study.competitive else _difficulty(study, name, level),
        "Draws": _draws(study),
        "Length": _length(name, level),
        "Skill": _skill(study),
        "Suspense": _suspense(study),
        "Unused moves": _unused(study),
    }
    return {topic: sentence for topic, sentence in found.items() if sentence}


def differences(one: Study, other: Study) -> list[str]:
    """The odds whose intervals do not overlap. Players are paired by seat."""
    if (len(one.players), one.competitive) != (len(other.players), other.competitive):
        return ["The games differ in their number of players, or in whether these compete."]
    # Where scores add up to a constant, they say little that the wins do not.
    with_goals = not (one.competitive and one.constant_sum and other.constant_sum)
    found = []
    for name in (name for name in one.levels if name in other.levels):
        levels = one.levels[name], other.levels[name]
        shares = [
            {(each.kind, *map(study.players.index, each.winners)): each for each in level.outcomes}
            for study, level in zip((one, other), levels, strict=True)
        ]
        changes = []
        for key, outcome in (shares[0] | shares[1] | shares[0]).items():
            before, after = (
                own[key].share if key in own else estimate([0] * level.matches)
                for own, level in zip(shares, levels, strict=True)
            )
            changes.append((f"“{outcome_name(outcome)}”", before, after, percent))
        goals = zip(levels[0].mean_goals.items(), levels[1].mean_goals.values(), strict=False)
        for (role, before), after in goals if with_goals else ():
            changes.append((f"the mean score of {role}", before, after, points))
        found += [
            f"In {name} play, {label} goes from {spell(before)} to {spell(after)}."
            for label, before, after, spell in changes
            if not _overlap(before, after)
        ]
    return found


def _overlap(one: Estimate, other: Estimate) -> bool:
    return one.low <= other.high and other.low <= one.high


def _share(share: Estimate) -> str:
    return f"{percent(share)} ({percent_range(share)})"


def _balance(study: Study, name: str, level: Level) -> str:
    if not level.mean_goals:
        return f"None of {counted(level.matches, f'{name} match', f'{name} matches')} came to an end."
    wins = {each.winners[0]: each.share for each in level.outcomes if len(each.winners) == 1}
    if not any(each.winners and each.matches for each in level.outcomes):
        played = counted(level.matches, f"{name} match", f"{name} matches")
        return f"Nobody won any of {played}{strength(name, level.playouts)}."
    by_wins = study.constant_sum and all(len(each.winners) < 2 for each in level.outcomes)
    # Wins of different sizes can favour a seat that wins no more often.
    by_wins = by_wins and _edge(level.mean_goals) in (None, _edge(wins))
    figures, verdict = wins if by_wins else level.mean_goals, "no seat is clearly ahead"
    if leaders := _leaders(study):
        verdict = f"the edge that best play gives {_listed(leaders)} does not show"
    verdict = _edge(figures) or verdict
    listed = (
        f"{role} wins {_share(each)}" if by_wins else f"{role} averages {points(each)} ({points_range(each)})"
        for role, each in figures.items()
    )
    return f"In {name} play{strength(name, level.playouts)}, {verdict}: {', '.join(listed)}."


def _edge(figures: dict[str, Estimate]) -> str | None:
    ranked = sorted(figures, key=lambda role: -figures[role].value)
    if not _overlap(figures[ranked[0]], figures[ranked[1]]):
        return f"{ranked[0]} has the advantage"
    return None if _overlap(figures[ranked[0]], figures[ranked[-1]]) else f"{ranked[-1]} is at a disadvantage"


def _difficulty(study: Study, name: str, level: Level) -> str:
    scores = [
        f"{points(goal)} in {name} play{strength(name, level.playouts)}"
        for name, level in study.levels.items()
        if (goal := level.mean_goals.get(study.players[0]))
    ]
    if not scores:
        return _balance(study, name, level)
    full = _share(level.outcomes[0].share)
    if study.best_play:
        scores.append(f"{study.best_play.goals[study.players[0]]:.4g} in best play")
    return f"The mean score is {_listed(scores)}. {full} of {name} matches score {study.goal_range[1]}."


def _draws(study: Study) -> str:
    shares = [
        f"{percent(outcome.share)} of {name}"
        for name, level in study.levels.items()
        for outcome in level.outcomes
        if outcome.kind == "draw" and level.mean_goals
    ]
    if not any(
        each.matches for level in study.levels.values() for each in level.outcomes if each.kind == "draw"
    ):
        return "No match was drawn." if shares else ""
    name, level = list(study.levels.items())[-1]
    return f"{_listed(shares)} matches{strength(name, level.playouts)} are drawn."


def _best_play(study: Study) -> str:
    if not (solved := study.best_play):
        return ""
    goals = _listed([f"{role} {solved.goals[role]:.4g}" for role in study.players])
    verdict = ", so the seats are level" if study.competitive else ""
    if leaders := _leaders(study):
        is_certain = len(leaders) == 1 and solved.goals[leaders[0]] == study.goal_range[1]
        verdict = (
            f", so {leaders[0]} wins" if is_certain else f", so the advantage is with {_listed(leaders)}"
        )
    return f"Solved over {counted(solved.states, 'position')}: best play gives {goals}{verdict}."


def _leaders(study: Study) -> list[str]:
    """Those whom best play puts ahead of some other player."""
    goals = {role: study.best_play.goals[role] for role in study.players} if study.best_play else {}
    return [role for role, goal in goals.items() if max(goals.values()) == goal > min(goals.values())]


def _length(name: str, level: Level) -> str:
    length, cut = level.length, [each for each in level.outcomes if each.kind == "unfinished"]
    spread = f"{length.mean:.1f} steps on average ({length.shortest} to {length.longest})"
    lasting = counted(length.longest, "step") if length.shortest == length.longest else spread
    stopped = "".join(f" {percent(each.share)} were stopped at the depth limit." for each in cut)
    return f"A {name} match lasts {lasting}, with {level.branching.mean:,.1f} ways to move at each.{stopped}"


def _skill(study: Study) -> str:
    if not study.thinking:
        return ""
    first, top = study.thinking[0], study.thinking[-1]
    if top.win_share is None:
        if not (first.mean_goal and top.mean_goal):
            return ""
        return (
            f"The mean score is {points(first.mean_goal)} with {first.playouts:,} playouts a move, "
            f"and {points(top.mean_goal)} with {top.playouts:,}."
        )
    fair = 1 / len(study.players)
    paying = [
        (rung, rung.win_share) for rung in study.thinking if rung.win_share and rung.win_share.low > fair
    ]
    if not paying:
        return (
            f"Thinking longer gave no clear edge at any budget tried, up to {top.playouts:,} playouts a move."
        )
    rung, share = paying[-1]
    against = budget(rung.against) if rung.against else "random play"
    result = f"{rung.playouts:,} playouts a move against {against} take {_share(share)} of the wins"
    if rung is top:
        return f"Thinking longer still pays at the largest budget tried: {result}, where {fair:.0%} is par."
    return f"{result}, where {fair:.0%} is par. Beyond that, these matches show no clear gain."


def _suspense(study: Study) -> str:
    if not (prediction := study.prediction):
        return ""
    name, best = max(prediction.predictors.items(), key=lambda item: item[1].accuracy.value)
    if max(best.accuracy.low, best.by_progress[-1].low) <= prediction.baseline.high:
        return (
            f"In {prediction.level} matches, the best predictor does not clearly beat always naming "
            f"the commonest outcome, which is right {percent(prediction.baseline)} of the time."
        )
    opening, ending = best.by_progress[0], best.by_progress[-1]
    return (
        f"The best predictor ({name}) calls {percent(opening)} of {prediction.level} matches "
        f"in their first tenth, and {percent(ending)} in their last. On average it settles "
        f"{percent(best.stays_put_from)} of the way through."
    )


def _unused(study: Study) -> str:
    if not (moves := study.never_legal):
        return ""
    impossible, unseen = (sum(map(len, each.values())) for each in (moves.impossible, moves.unseen))
    if not impossible + unseen:
        return f"Each of the {counted(moves.candidates, 'move')} is legal somewhere."
    parts = [f"{impossible:,} can never be legal"] * bool(impossible)
    parts += [f"{unseen:,} did not come up in any position met"] * bool(unseen)
    return f"Of {counted(moves.candidates, 'move')}, {_listed(parts)}."


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))

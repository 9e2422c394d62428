"""What can be said for certain: the moves that are never legal, and a small game's value."""

from collections.abc import Iterable

from host.search.exact.solver import Solution, TooLargeError, solve
from host.study.matches import Part
from host.study.results import NeverLegal
from propnet import Game, LimitError, RuleError
from propnet.build.child import BuildBudget, Child
from propnet.gdl.dependencies import INPUT
from propnet.gdl.reading import sheet_of
from propnet.lint.grounded import ask_grounder
from propnet.lint.survey import Inspector, Survey
from propnet.support.deadline import OutOfTimeError

_MOST_SOLVED_STATES = 250_000


class Reach:
    """It visits the states nearest the start, which in a small game are all."""

    def __init__(self, game: Game, part: Part) -> None:
        self._game, self._inspector = game, Inspector(game.packed)
        self._survey = Survey(self._inspector, part.depth_limit)
        self._declared = _declared(game, part)

    def never_legal(self, offered: Iterable[tuple[str, str]]) -> NeverLegal:
        """`offered` are the roles and moves that matches have shown to be legal."""
        roles, packed = self._game.roles, self._game.packed
        grounded = [
            (role, packed.moves[move])
            for seat, role in enumerate(roles)
            for move in packed.rules.vocabulary.moves_of(seat)
        ]
        seen = self._inspector.moves_seen().union(offered)
        unseen = [each for each in grounded if each not in seen]
        impossible = sorted(self._declared.difference(grounded))
        candidates = len(grounded) + len(impossible)
        if self._survey.exhaustive:
            impossible, unseen = impossible + unseen, []
        return NeverLegal(candidates, _by_role(roles, impossible), _by_role(roles, unseen))


def best_play(game: Game, part: Part) -> Solution | str:
    """Or the reason why it is not known."""
    try:
        return solve(game, most_states=_MOST_SOLVED_STATES, most_seconds=part.deadline.left, plan=False)
    except TooLargeError:
        part.deadline.check()
        return "The game has too many positions to solve in passing."
    except (LimitError, RuleError) as error:
        return f"{error}."


def _declared(game: Game, part: Part) -> set[tuple[str, str]]:
    """Grounding drops a move that no rule can make legal, so `input` is asked."""
    sheet = sheet_of(game.name, game.text)
    if all(rule.head.relation != INPUT for rule in sheet.rules):
        return set()
    try:
        budget = BuildBudget(max(part.deadline.left, 1))
        (answers,) = Child(budget, "grounding", ask_grounder, sheet, [])
    except LimitError:
        raise OutOfTimeError from None
    return {
        (role, sentence.removeprefix(opening)[:-1])
        for role in game.roles
        for sentence in answers.declared
        if sentence.startswith(opening := f"(input {role} ")
    }


def _by_role(roles: Iterable[str], moves: list[tuple[str, str]]) -> dict[str, list[str]]:
    listed = {role: [move for own, move in moves if own == role] for role in roles}
    return {role: own for role, own in listed.items() if own}

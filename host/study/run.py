"""A study of one game, or of several to compare."""

from collections.abc import Sequence

from host.study.inquiry import Inquiry, Progress
from host.study.results import Report
from host.study.settings import Settings
from propnet import Game


def study(games: Sequence[Game], settings: Settings, progress: Progress = lambda doing, done: None) -> Report:
    """Skilled players get the same budget in all of the games, so that these can be compared."""

    def progress_of(number: int) -> Progress:
        return lambda doing, done: progress(f"{games[number].name}: {doing}", (number + done) / len(games))

    inquiries = [Inquiry(game, settings, progress_of(number)) for number, game in enumerate(games)]
    playouts = settings.playouts or min(each.plan.skill for each in inquiries)
    return Report(
        seed=settings.seed,
        effort=settings.effort,
        depth_limit=max(each.depth_limit for each in inquiries),
        studies=[each.run(playouts) for each in inquiries],
    )

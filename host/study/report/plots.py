"""The report's pictures. Each function draws on the axes that it is given."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from host.study.report.words import budget, outcome_name
from host.study.results import Estimate, Prediction, Study

# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_INK, _GREY = "#22272e", "#8c959f"
_LEVELS = {"random": _GREY, "casual": "#e69f00", "skilled": "#0072b2"}
_MOST_OUTCOMES, _LONGEST_LABEL, _MOST_BARS = 8, 26, 60
_STYLE = {
    "text.parse_math": False,  # a symbol may have `$` in it
    "svg.fonttype": "none",
    "svg.hashsalt": "study",  # or the same plot gets new identifiers each time
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.0,
    "legend.fontsize": 9,
}


def picture(draw: Callable[..., None], *arguments: Any) -> str:
    """A data URL. As an image, nothing in the SVG can run."""
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # The reader's browser sets the text, in whatever font has its letters.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, svg = Figure(figsize=(5.6, 3.3), layout="constrained"), io.BytesIO()
        draw(axes := figure.add_subplot(), *arguments)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper center", ncols=6)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def odds(axes: Axes, study: Study) -> None:
    shares = {
        name: {outcome_name(each): each.share for each in level.outcomes}
        for name, level in study.levels.items()
    }
    _bars(axes, shares)
    axes.set(xlim=(0, 1), xlabel="share of matches")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def lengths(axes: Axes, study: Study, longest: int) -> None:
    width = longest // _MOST_BARS + 1
    edges = np.arange(0, longest + width + 1, width) - 0.5
    for name, level in study.levels.items():
        counts = np.array(level.length.matches)
        shares, _ = np.histogram(np.arange(len(counts)), edges, weights=counts / level.matches)
        axes.stairs(shares, edges, color=_LEVELS[name], fill=True, alpha=0.18)
        axes.stairs(shares, edges, color=_LEVELS[name], linewidth=1.5, label=name)
    axes.set(xlabel="length in steps", ylabel="share of matches")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def branching(axes: Axes, study: Study, longest: int, widest: float) -> None:
    for name, level in study.levels.items():
        ways = level.branching.by_step
        axes.plot(range(1, len(ways) + 1), ways, ".-", markersize=4, color=_LEVELS[name], label=name)
    axes.set(
        xlabel="step", ylabel="ways to move, on average", xlim=(0.5, longest + 1), ylim=(0, 1.05 * widest)
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def thinking(axes: Axes, study: Study) -> None:
    figures = [
        (
            f"{budget(rung.playouts)}\nv {budget(rung.against)}"
            if study.competitive
            else budget(rung.playouts),
            each,
        )
        for rung in study.thinking or ()
        if (each := rung.win_share or rung.mean_goal)
    ]
    estimates = [each for _, each in figures]
    axes.errorbar(
        [label for label, _ in figures],
        [each.value for each in estimates],
        _errors(estimates),
        fmt="o-",
        color=_LEVELS["skilled"],
        capsize=4,
        clip_on=False,
    )
    axes.set(xlabel="playouts a move", xmargin=0.12)
    if study.competitive:
        axes.axhline(1 / len(study.players), color=_GREY, linestyle="--", label="par")
        axes.set(ylim=(0, 1), ylabel="longer thinker's share of the wins")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.update_datalim([(0, goal) for goal in study.goal_range])
        axes.set(ylabel="mean score")


def accuracy_by_progress(axes: Axes, prediction: Prediction) -> None:
    for number, (name, predictor) in enumerate(prediction.predictors.items()):
        _curve(axes, prediction.progress, predictor.by_progress, name, number)
    _accuracy_axis(axes, prediction)
    axes.set(xlim=(0, 1), ylim=(min(axes.get_ylim()[0], 0.4), 1.02), xlabel="progress through the match")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def accuracy_by_training(axes: Axes, prediction: Prediction) -> None:
    sizes = prediction.training_sizes
    for number, (name, predictor) in enumerate(prediction.predictors.items()):
        _curve(axes, sizes, predictor.by_training_size or [predictor.accuracy] * len(sizes), name, number)
    _accuracy_axis(axes, prediction)
    axes.set(xscale="log", xlabel="matches learnt from")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()


def _bars(axes: Axes, shares: dict[str, dict[str, Estimate]]) -> None:
    labels = list(dict.fromkeys(label for own in shares.values() for label in own))[:_MOST_OUTCOMES]
    height = 0.8 / len(shares)
    for number, (name, own) in enumerate(shares.items()):
        shown = {place: own[label] for place, label in enumerate(labels) if label in own}
        axes.barh(
            [place - 0.4 + (number + 0.5) * height for place in shown],
            [each.value for each in shown.values()],
            0.9 * height,
            xerr=_errors(list(shown.values())),
            error_kw={"ecolor": _INK, "elinewidth": 1, "capsize": 2},
            color=_LEVELS[name],
            label=name,
        )
    axes.set_yticks(range(len(labels)), list(map(_label, labels)))
    axes.grid(axis="y", visible=False)
    axes.invert_yaxis()


def _label(text: str) -> str:
    """SVG is XML, which has no place for a control character."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


def _errors(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [[each.value - each.low for each in estimates], [each.high - each.value for each in estimates]]


def _curve(
    axes: Axes, places: Sequence[float], estimates: Sequence[Estimate], name: str, number: int
) -> None:
    colour = _INK if name == "playouts" else _COLOURS[number]
    axes.plot(
        places, [each.value for each in estimates], marker="os^Dv"[number], ms=4, color=colour, label=name
    )
    lows, highs = [each.low for each in estimates], [each.high for each in estimates]
    axes.fill_between(places, lows, highs, color=colour, alpha=0.08, linewidth=0)


def _accuracy_axis(axes: Axes, prediction: Prediction) -> None:
    axes.axhline(prediction.baseline.value, color=_GREY, linestyle="--", label="baseline")
    axes.set(ylabel="outcomes named correctly")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))

"""The report as one HTML page that needs nothing else."""

import jinja2

from host.study.report import findings, plots, words
from host.study.results import Outcome, Report, Study
from propnet.support.faults import counted


def page(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("host.study", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    levels = [level for study in report.studies for level in study.levels.values()]
    return environment.get_template("page.html").render(
        report=report,
        studies=report.studies,
        findings=findings,
        plots=plots,
        words=words,
        counted=counted,
        outcome_rows=_outcome_rows,
        missing_levels=_missing_levels,
        # Games that are compared share their scales.
        longest=max(level.length.longest for level in levels),
        widest=max(max(level.branching.by_step, default=1) for level in levels),
    )


def _outcome_rows(study: Study) -> dict[str, dict[str, Outcome]]:
    """Each outcome that any level lists, by level."""
    rows: dict[str, dict[str, Outcome]] = {}
    for name, level in study.levels.items():
        for outcome in level.outcomes:
            rows.setdefault(words.outcome_name(outcome), {})[name] = outcome
    return rows


def _missing_levels(study: Study) -> dict[str, list[str]]:
    """By the reason."""
    missing: dict[str, list[str]] = {}
    for name in ("casual", "skilled"):
        if name in study.left_out:
            missing.setdefault(study.left_out[name], []).append(name)
    return missing

"""A run in words: its settings, and those entries of its summary that a person would look for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from compute.analyses.results import Result
from webapp.runs.catalogue import analysis_named
from webapp.runs.forms import settings_in_words
from webapp.runs.models import Run
from webapp.wording import seconds_in_words, value_in_words


def _distances(distances: dict[str, list[float]]) -> str:
    after, before = (value_in_words(fmean(distances[when])) for when in ("after", "before"))
    return f"{after}, from {before} before fitting (data units)"


FACTS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "subjects": ("Subjects", value_in_words),
    "distances": ("Mean distance to them", _distances),
    "objective": ("Objective", value_in_words),
    "iterations": ("Iterations", value_in_words),
    "stop_message": ("Outcome", str),
    "log10_bayes_factor": ("log₁₀ Bayes factor", value_in_words),
    "effective_samples": ("Effective samples", value_in_words),
    "active_control_points": ("Control points", value_in_words),
    "device": ("Device", str),
}


@dataclass(frozen=True)
class Described:
    facts: dict[str, str]
    settings: dict[str, str]


def describe(run: Run) -> Described:
    summary = Result(run.folder).summary if run.done else {}
    facts = {
        title: words(summary[key])
        for key, (title, words) in FACTS.items()
        if summary.get(key) is not None
    }
    if run.done and run.started and run.finished:
        facts["Time"] = seconds_in_words((run.finished - run.started).total_seconds())
    if run.done and run.attempt > 1:
        facts["Time"] += ", since it was last resumed"
    resolved = {
        key: value for key, value in summary.get("settings", {}).items() if value is not None
    }
    model = analysis_named(run.analysis).settings
    return Described(facts, settings_in_words(model, run.settings | resolved))


def side_by_side(
    runs: Sequence[Run], each: Sequence[dict[str, str]]
) -> list[tuple[str, list[str], bool]]:
    """Each title with its value in every run, and whether those differ.

    An unfinished run's blank is no difference, since it may yet be filled in from the data.
    """

    def differ(values: list[str]) -> bool:
        return len({each for run, each in zip(runs, values, strict=True) if each or run.done}) > 1

    titles = dict.fromkeys(title for entries in each for title in entries)
    rows = [(title, [entries.get(title, "") for entries in each]) for title in titles]
    return [(title, values, differ(values)) for title, values in rows]

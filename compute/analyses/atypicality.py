"""How unusual each subject's shape is, for the cohort or for its own group."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from compute.analyses.child import ChildResult, Sheet, Stored
from compute.analyses.inquiry import Atlas, Inquiry, inquiry
from compute.analyses.questions import RelatedSettings
from compute.analyses.results import Analysis
from compute.analyses.selection import Selection
from compute.preparation.layout import counted
from compute.preparation.settings import setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Table
from compute.statistics.space import Indices
from compute.statistics.typicality import FALSE_ALARMS, Typicality

SCORED = (
    "Atypicality was the log of a shrunk Mahalanobis distance between initial momenta, in robust "
    "standard deviations of the values that the atlas's subjects had when each was left out. With "
    "groups, the distance along the directions that separate them was scored too, by its power of "
    "2/3, and the higher score counted"
)


class AtypicalitySettings(RelatedSettings):
    by: str | None = setting(
        None,
        "Groups",
        "Judge shapes by the groups in this column, not the whole cohort.",
        picks="column",
    )


class AtypicalityResult(ChildResult):
    distances = Stored()  # (subject,)
    scores = Stored()  # (subject,)

    @property
    def flagged(self) -> np.ndarray:
        return self.scores > self.summary["threshold"]

    @property
    def conclusion(self) -> str:
        among = f"their group of '{self.settings['by']}'" if self.groups else "the cohort"
        return (
            f"Atypical of {among}: {self.flagged.sum()} of {len(self.scores)} subjects. About "
            f"{FALSE_ALARMS:.0%} of typical ones pass the threshold of "
            f"{self.summary['threshold']:.2f}; the highest score is {self.scores.max():.2f}."
        )

    def details(self, names: Sequence[str]) -> list[str]:
        worst_first = np.argsort(-self.scores)[: self.flagged.sum()]
        return [f"  {names[subject]}: {self.scores[subject]:.1f}" for subject in worst_first]

    @property
    def method(self) -> str:
        mean = f"its group of '{self.settings['by']}'" if self.groups else "the cohort"
        return (
            f"{SCORED}. Each of {counted(len(self.scores), 'subject')} was measured from the mean "
            f"of {mean}, and flagged above {self.summary['threshold']:.2f}."
        )

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        columns = {"distance": self.distances, "atypicality": self.scores, "flagged": self.flagged}
        return {"atypicality": self._by_subject(names, columns)}


def grouped(asked: Inquiry, settings: AtypicalitySettings) -> tuple[Selection, list[str], Indices]:
    """The subjects, their groups' names and their labels. With no column, all share one."""
    chosen = asked.everyone(settings.related)
    if not settings.by:
        return chosen, [], np.zeros(len(chosen), np.intp)
    chosen = chosen.in_groups(settings.by)
    return chosen, *chosen.groups(settings.by)


def atypicality(
    atlas: Atlas,
    out: Path | str,
    settings: AtypicalitySettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> AtypicalityResult:
    settings = settings or AtypicalitySettings()
    with inquiry("atypicality", atlas, out, settings, table) as asked:
        observe(Progress("Scoring the subjects"))
        chosen, groups, labels = grouped(asked, settings)
        usual = Typicality(asked.embed(asked.momenta(chosen)), labels, chosen.blocks)
        arrays = {"distances": usual.held_out, "scores": usual.member_scores}
        summary = {"groups": groups, "threshold": usual.threshold}
        return asked.answer(AtypicalityResult, chosen, arrays, summary)


ANALYSIS = Analysis(
    "atypicality", "Atypicality", AtypicalitySettings, AtypicalityResult, atypicality, "atlas"
)

"""Clusters of subjects with like shapes, found without any label."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from compute.analyses import columns
from compute.analyses.child import ChildResult, Drawn, Sheet, Stored, p_text
from compute.analyses.inquiry import Atlas, inquiry
from compute.analyses.questions import RelatedSettings
from compute.analyses.results import Analysis
from compute.analyses.selection import Selection
from compute.errors import InputError
from compute.preparation.settings import setting
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Table
from compute.statistics.permutations import LEVEL, means_by
from compute.statistics.rates import adjusted_rand
from compute.statistics.space import Basis

_SHOWN_MODES = 3


class ClusterSettings(RelatedSettings):
    clusters: int | None = setting(
        None,
        "Clusters",
        "By default the number, up to 10, that separates them best.",
        ge=2,
        le=columns.MOST_GROUPS,
    )
    by: str | None = setting(
        None,
        "Groups",
        "A column to set the clusters against. It does not affect them.",
        picks="column",
    )


class ClusterResult(ChildResult):
    labels = Stored()  # (subject,): from 0, the largest cluster first
    linkage = Stored()  # as SciPy draws it
    means = Stored()  # (cluster, point, axis)
    scores = Stored()  # (subject, mode): the first few modes

    @property
    def conclusion(self) -> str:
        summary, p = self.summary, self.summary["p_value"]
        verdict = (
            "The cohort is more clustered than one Gaussian cloud of shapes would be"
            if p <= LEVEL
            else "One cloud of shapes would cut as well, so this is no evidence of subtypes"
        )
        *others, last = map(str, summary["sizes"])
        sizes = f"{', '.join(others)} and {last}"
        return f"The {summary['clusters']} clusters hold {sizes} subjects. {verdict} ({p_text(p)})."

    @property
    def method(self) -> str:
        settings = self.settings
        count = "as set beforehand" if settings["clusters"] else "which had the best silhouette"
        units = f"the mean of each '{self.related}'" if self.related else "subjects"
        return (
            "Subjects were clustered by their initial momenta, in the metric of the deformation "
            f"kernel, by Ward's method (Ward, 1963) into {self.summary['clusters']} clusters, "
            f"{count}. The clustering of {units} was tested against {self.summary['simulations']} "
            f"simulated Gaussian cohorts of the same covariance (seed {settings['seed']}; after "
            "Liu et al., 2008)."
        )

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        return {"clusters": self._by_subject(names, {"cluster": self.labels + 1})}

    def shapes(self) -> dict[str, Drawn]:
        return {f"cluster_{c}": Drawn(self.shape(mean)) for c, mean in enumerate(self.means, 1)}


def cluster(
    atlas: Atlas,
    out: Path | str,
    settings: ClusterSettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> ClusterResult:
    from compute.statistics.clusters import (
        MOST_TESTED,
        SIMULATIONS,
        clustering_p_value,
        ward_clusters,
    )

    settings = settings or ClusterSettings()
    with inquiry("cluster", atlas, out, settings, table) as asked:
        chosen = asked.everyone(settings.related)
        chosen = chosen.reading(settings.by) if settings.by else chosen
        if (settings.clusters or 2) >= len(chosen):
            raise InputError(f"There are only {len(chosen)} subjects. Ask for fewer clusters.")
        scores = asked.embed(momenta := asked.momenta(chosen))
        labels, linkage, silhouettes = ward_clusters(scores, settings.clusters)
        unrelated = means_by(scores, chosen.blocks)
        if len(unrelated) > MOST_TESTED:
            unrelated = asked.rng.choice(unrelated, MOST_TESTED, replace=False)
            chosen = chosen.noting(f"The test used a random sample of {MOST_TESTED:,}.")
        p = clustering_p_value(Basis.of(unrelated).project(unrelated)[0], asked.rng, observe)
        arrays = {
            "labels": labels,
            "linkage": linkage,
            "means": means_by(momenta, labels),
            "scores": scores[:, :_SHOWN_MODES],
        }
        summary = {
            "clusters": int(labels.max()) + 1,
            "sizes": np.bincount(labels).tolist(),
            "silhouettes": silhouettes,
            "p_value": p,
            "simulations": SIMULATIONS,
        }
        summary |= _agreement(chosen, settings.by, labels) if settings.by else {}
        return asked.answer(ClusterResult, chosen, arrays, summary)


def _agreement(chosen: Selection, by: str, labels: np.ndarray) -> dict[str, Any]:
    """Among the subjects that have a group. The contingency table is (group, cluster)."""
    cells = np.array(chosen.cells(by))
    groups, known = columns.coded(cells[cells != ""].tolist())
    if len(groups) > min(columns.MOST_GROUPS, len(known) - 1):
        raise InputError(f"Column '{by}' has too many different values to be groups.")
    counts = np.zeros((len(groups), labels.max() + 1), int)
    np.add.at(counts, (known, labels[cells != ""]), 1)
    return {
        "groups": groups,
        "contingency": counts.tolist(),
        "adjusted_rand": adjusted_rand(counts),
    }


ANALYSIS = Analysis("cluster", "Clusters", ClusterSettings, ClusterResult, cluster, "atlas")

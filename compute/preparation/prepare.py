"""From a cohort as it was read to one that can be fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from compute.errors import InputError
from compute.preparation.layout import CURE, geometry_errors, layout_errors, usual_layout
from compute.preparation.settings import PreparationSettings
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding
from compute.shapes.mesh import Specimen

REFERENCE = "Template"


@dataclass(frozen=True, eq=False)
class Prepared:
    cohort: Cohort
    transforms: NDArray[np.float64]
    """(subject, d + 1, d + 1), from each file's frame to the common one."""
    reference: Specimen | None = None

    def require_usable(self) -> None:
        if errors := [each for each in self.cohort.findings if each.severity == "error"]:
            raise InputError("\n".join(map(str, errors)))


def prepare(
    cohort: Cohort,
    settings: PreparationSettings,
    observe: Observer = unobserved,
    *,
    reference: Specimen | None = None,
) -> Prepared:
    observe(Progress("Checking"))
    if not len(cohort):
        empty = Finding("error", "no-subjects", "", "There is no subject to fit.", "Add one.")
        return Prepared(cohort.with_findings([empty]), np.empty((0, 4, 4)), reference)
    layout, findings = usual_layout(cohort.specimens), []
    named = list(zip(cohort.names, cohort.specimens, strict=True))
    for name, specimen in named + ([(REFERENCE, reference)] if reference else []):
        findings += layout_errors(name, specimen, layout) + geometry_errors(name, specimen)
        if any(m.kind == "landmarks" and np.isnan(m.points).any() for m in specimen.values()):
            findings.append(Finding("error", "missing-landmarks", name, "Lacks landmarks.", CURE))
    identity = np.eye(next(iter(layout.values())).dimension + 1)
    return Prepared(
        cohort.with_findings(findings), np.tile(identity, (len(cohort), 1, 1)), reference
    )

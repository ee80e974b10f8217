"""The result folder of an atlas or a registration. Everything in it is in the data's units."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from compute.analyses.results import Result
from compute.deformation.model import Deformation
from compute.preparation.settings import FitSettings
from compute.shapes.cohort import Cohort, StoredSpecimens
from compute.shapes.mesh import Points, Specimen

WEIGHTS = "streamline_weights.npz"


class FitResult(Result):
    @cached_property
    def template(self) -> Specimen:
        return StoredSpecimens(self.folder / "template.npz")[0]

    @cached_property
    def control_points(self) -> Points:
        return np.load(self.folder / "control_points.npy")

    @cached_property
    def momenta(self) -> NDArray[np.float64]:
        """(subject, point, axis)"""
        return np.load(self.folder / "momenta.npy")

    @cached_property
    def weights(self) -> dict[str, NDArray[np.float64]]:
        """Of the cells of the template's bundles, as the fit weighed them."""
        if not (self.folder / WEIGHTS).exists():
            return {}
        with np.load(self.folder / WEIGHTS) as arrays:
            named = zip(self.template, arrays.values(), strict=True)
            return {name: each for name, each in named if len(each)}

    @cached_property
    def targets(self) -> Sequence[Specimen]:
        """The subjects as they were fitted: repaired, aligned and decimated."""
        return StoredSpecimens(self.folder / "subjects.npz")

    @cached_property
    def cohort(self) -> Cohort:
        """The targets with their names, table and findings, which no other part holds."""
        return Cohort.load(self.folder / "subjects.npz", self.folder / "subjects.json")

    @cached_property
    def deformation(self) -> Deformation:
        settings = self.summary["settings"]
        width, steps = settings["deformation_width"], settings["steps"]
        return Deformation(self.control_points, width, settings["integrator"], steps)

    def frozen_settings(self, **changes: object) -> FitSettings:
        """Its own, for more fits at its control points, which any sparsity has already chosen."""
        own = self.summary["settings"]
        known = {name: own[name] for name in FitSettings.model_fields if name in own}
        if not known["max_iterations"]:  # An imported atlas was fitted elsewhere.
            del known["max_iterations"]
        return FitSettings.parse(known | {"freeze_control_points": True, "sparsity": 0} | changes)

    def labels_for(self, given: bool | None) -> bool | None:
        """How to read new specimens' volumes: as images, if all of the subjects' were."""
        segmented = any((f.code, f.severity) == ("labels", "note") for f in self.cohort.findings)
        return False if any(m.image for m in self.template.values()) and not segmented else given

    def fit(self, subject: int) -> Specimen:
        """The template deformed onto one subject."""
        return self.deformation.apply(self.momenta[subject], self.template)

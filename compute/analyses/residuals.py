"""What an atlas's deformations leave of one object, as currents that can be averaged and drawn."""

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compute.analyses.fit_result import FitResult
from compute.attachment.diracs import tensors_of
from compute.attachment.streamlines import count_streamlines
from compute.deformation.frame import Frame
from compute.errors import InputError
from compute.kernels.arrays import Array, Namespace, to_host
from compute.preparation.budget import is_bundle
from compute.preparation.bundles import against_the_grain
from compute.preparation.member import mapped
from compute.preparation.topology import pieces_of
from compute.preparation.winding import agreeing, turned, wind
from compute.progress import Observer
from compute.shapes.mesh import Mesh
from compute.statistics import texture

MOST_NUMBERS = 1e9
"""In the residuals of all subjects, at four bytes each."""
_SUBJECTS_AT_ONCE = 32
_STROKE_ERROR, _MOST_STROKES = 0.25, 300


def usual_metric(template: Mesh) -> str:
    """Currents, but for a bundle that fans out too widely for its streamlines to be combed."""
    unruly = is_bundle(template) and against_the_grain(template, pieces_of(template)) is None
    return "varifold" if unruly else "current"


def suitable_width(name: str, width: float, limits: NDArray[np.float64]) -> float:
    low, high = limits
    if not low <= width <= high:
        raise InputError(
            f"A width of {width:g} does not suit '{name}'. Widths are in the data's units: "
            f"choose one from {low:.3g} to {high:.3g}, or leave it out."
        )
    return width


class Residuals:
    """`values` are (subject, channel, node), as shares of the norm of the cohort's mean."""

    def __init__(
        self,
        atlas: FitResult,
        name: str,
        comparison: Mapping[str, Any],
        xp: Namespace,
        observe: Observer,
    ) -> None:
        self._atlas, self._name, settings = atlas, name, atlas.summary["settings"]
        varifold, self.template = comparison["metric"] == "varifold", atlas.template[name]
        targets = [each[name] for each in atlas.targets]
        as_read = settings["full_resolution"] or settings["objects"][name]["metric"] == "landmark"
        if as_read and not varifold:
            self.template, targets = _directed_alike(self.template, targets)
        fits = list(self._fits())
        frame = Frame(self.template.points.mean(axis=0), comparison["width"], np.float32, xp)
        meshes = [self.template, *targets, *fits]
        self.space = space = texture.CurrentSpace(frame, (m.points for m in meshes), varifold)
        count = 1.0
        if is_bundle(self.template):
            count = fmean(map(count_streamlines, targets)) / count_streamlines(self.template)
        self._whole = count * space.coordinates(self.template)
        self._norm = float((self._whole * self._whole).sum()) ** 0.5
        self._require_room(len(targets))
        self.values = xp.empty((len(targets), *self._whole.shape), np.float32)

        def fill(subject: int) -> None:
            found = space.coordinates(targets[subject]) - count * space.coordinates(fits[subject])
            self.values[subject] = found / self._norm

        mapped(fill, range(len(targets)), "Measuring the residuals", observe)

    @property
    def is_sheet(self) -> bool:
        """A surface or a flat curve, whose residual is an offset. Other curves have a density."""
        mesh = self.template
        return mesh.cells.shape[1] == mesh.dimension and not is_bundle(mesh)

    def at_points(self, change: Array) -> NDArray[np.float64]:
        """At the template's points: an offset along the normal, or the change of density in %."""
        change, points = self._norm * change, self._atlas.template[self._name].points
        if self.is_sheet:
            return texture.offsets(self.space, change, self.template)
        return 100 * texture.density_change(self.space, change, self._whole, points)

    def strokes(self, change: Array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The ends (Dirac, 2, axis) of its main Diracs, and 1 or -1 as each adds or takes away.

        Unlike `at_points`, these also show fibres where the template has none.
        """
        frame = self.space.frame
        centres, charges, _ = self.space.compressed(change, _STROKE_ERROR, _MOST_STROKES)
        points, charges = to_host(centres).T * frame.width + frame.centre, to_host(charges)
        if not len(points):
            return np.empty((0, 2, len(frame.centre))), np.empty(0)
        if self.space.varifold:
            sizes, axes = np.linalg.eigh(tensors_of(charges, len(frame.centre)).T)
            rows, main = np.arange(len(points)), abs(sizes).argmax(axis=1)
            signs, vectors = sizes[rows, main], axes[rows, :, main] * sizes[rows, main, None]
        else:
            mean = self._whole / self._norm + self.values.mean(axis=0)
            signs, vectors = (charges * self.space.field(mean, points)).sum(axis=0), charges.T
        halves = vectors * frame.width / np.linalg.norm(vectors, axis=1).max()
        return np.stack([points - halves, points + halves], axis=1), np.where(signs < 0, -1.0, 1.0)

    def _fits(self) -> Iterator[Mesh]:
        momenta, template = self._atlas.momenta, self.template
        for first in range(0, len(momenta), _SUBJECTS_AT_ONCE):
            some = momenta[first : first + _SUBJECTS_AT_ONCE]
            yield from map(template.moved_to, self._atlas.deformation.carry(some, template.points))

    def _require_room(self, subjects: int) -> None:
        if (numbers := subjects * self._whole.size) > MOST_NUMBERS:
            raise InputError(
                f"At a width of {self.space.frame.width:g}, the residuals of '{self._name}' need "
                f"{4 * numbers / 1e9:.0f} GB. Choose a larger width."
            )


def _directed_alike(template: Mesh, targets: list[Mesh]) -> tuple[Mesh, list[Mesh]]:
    """For meshes that preparation left as they were read."""
    template, targets = wind(template).mesh, [wind(each).mesh for each in targets]
    return template, list(map(turned, targets, agreeing(targets, template, by_majority=False)))

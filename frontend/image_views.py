"""What is shown of one image of a fit: its template, one subject, or one mode."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from compute.analyses.fit_result import FitResult
from compute.deformation.images import Warp
from compute.deformation.lattice import counts_at
from compute.deformation.model import Momenta
from compute.deformation.sampling import Reading
from compute.preparation.images import MOST_VOXELS
from compute.shapes.image import Image, threshold_of
from compute.shapes.mesh import Specimen, images_of
from frontend.slices import Field, Panel, Shading, Slices, field, slices, upright
from frontend.theme import SIGNED_COLOURS, figures

Images = dict[str, Image]
"""By the stem of each one's file."""

FRAMES = {2: 6, 3: 4}
"""By dimension, the intervals of a mode that are sent. The browser joins them by a polynomial."""
NODES_PER_WIDTH = {2: 12, 3: 4}
"""By dimension. The browser interpolates a deformation linearly between these nodes."""
FACTORS = (1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10)
"""Where the colours of a Jacobian may end."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """One image of a fit, on the grid that it was fitted on or on the one that is shown."""

    result: FitResult
    name: str
    regrid: Callable[[Image], Image] = lambda image: image

    @cached_property
    def template(self) -> Image:
        return self.regrid(_image(self.result.template, self.name))

    @cached_property
    def warp(self) -> Warp:
        return Warp(self.result.deformation, self.template)

    def shot(self, momenta: Momenta) -> Images:
        return {"image": self.warp.image(momenta), "jacobian": self.warp.jacobian(momenta)}

    def of_subject(self, subject: int) -> Images:
        target = self.regrid(_image(self.result.targets[subject], self.name))
        fit, jacobian = self.shot(self.result.momenta[subject]).values()
        difference = fit.with_values(fit.values - target.values)
        return {"subject": target, "fit": fit, "difference": difference, "jacobian": jacobian}


class Viewer(Fitted):
    @property
    def reduced(self) -> bool:
        return self.template.values.size < _image(self.result.template, self.name).values.size

    def template_slices(self) -> Slices:
        return slices(self.template, [self._template_panel()], {})

    def subject_slices(self, subject: int) -> Slices:
        images, greys = self.of_subject(subject), self._greys
        fields = {
            name: field([image.values], "u2" if name == "jacobian" else "u1")
            for name, image in images.items()
        }
        reach = (greys.high - greys.low) / 2
        ticks = [f"−{figures(reach, 2)}", "0", f"+{figures(reach, 2)}"]
        panels = [
            Panel("Subject", "As it was fitted: aligned and resampled.", "subject", greys),
            Panel("Fit", "The template, deformed onto the subject.", "fit", greys),
            Panel(
                "Difference",
                "Red where the fit is brighter than the subject, blue where it is darker.",
                "difference",
                Shading(-reach, reach, SIGNED_COLOURS, ticks),
            ),
            self._template_panel(),
            Panel("Warped grid", self._grid_caption, "fit", greys, grid=True),
            self._jacobian_panel(self._subjects_factor),
        ]
        return slices(self.template, panels, fields, self._moves([self.result.momenta[subject]]))

    def mode_slices(self, along: Callable[[float], Momenta], sigmas: float) -> Slices:
        stops = np.linspace(-sigmas, sigmas, FRAMES[self.template.dimension] + 1)
        momenta = [along(each) for each in stops]
        jacobians = [self.warp.jacobian(each).values for each in momenta]
        caption = "The template, shot along the mode."
        panels = [
            Panel("Image", caption, "template", self._greys, warped=True),
            Panel("Warped grid", self._grid_caption, "template", self._greys, True, grid=True),
            self._jacobian_panel(self._factor([jacobians[0], jacobians[-1]])),
        ]
        fields = {"jacobian": field([*map(self._at_nodes, jacobians)], "u2")}
        return slices(self.template, panels, fields, self._moves(momenta), sigmas)

    @cached_property
    def _greys(self) -> Shading:
        low, high = grey_range(self.template, self.result.summary["settings"])
        ticks = [figures(each) for each in (low, (low + high) / 2, high)]
        return Shading(low, high, ("#000000", "#ffffff"), ticks)

    @property
    def _grid_caption(self) -> str:
        if self.template.dimension == 2:
            return "Square cells on the template, after the deformation."
        return "Cubic cells on the template, as this slice cuts them after the deformation."

    def _template_panel(self) -> Panel:
        return Panel("Template", "Before any deformation.", "template", self._greys)

    def _jacobian_panel(self, factor: float) -> Panel:
        measure = "area" if self.template.dimension == 2 else "volume"
        caption = (
            f"Red parts of the template gain {measure} and blue parts lose it; grey is no change. "
            f"Full red is at least {factor:g} times the {measure}, and full blue at most "
            f"{figures(1 / factor, 2)} times. The line is the template's edge."
        )
        ticks = [f"×{figures(1 / factor, 2)}", "×1", f"×{factor:g}"]
        shading = Shading(1 / factor, factor, SIGNED_COLOURS, ticks, logarithmic=True)
        return Panel("Jacobian", caption, "jacobian", shading, outlined=True)

    @cached_property
    def _subjects_factor(self) -> float:
        """From a strongly deformed subject, so that all can share one scale."""
        momenta = self.result.momenta
        strong = np.argsort(np.linalg.norm(momenta, axis=(1, 2)))[int(0.9 * len(momenta))]
        return self._factor([self.warp.jacobian(momenta[strong]).values])

    def _factor(self, jacobians: Sequence[np.ndarray]) -> float:
        """The smallest that covers nearly all of the object."""
        values = self.template.values
        edge = threshold_of(values)
        inside = np.array(jacobians)[:, (values > edge) != (self.template.background > edge)]
        needed = np.exp(np.quantile(abs(np.log(inside.clip(1e-6))), 0.98))
        return next((factor for factor in FACTORS if factor >= needed), FACTORS[-1])

    def _moves(self, momenta: Sequence[Momenta]) -> list[Field]:
        frames = [[*map(self._at_nodes, self.warp.moves(each, inverse=True))] for each in momenta]
        return [field(along_axis, "u2") for along_axis in zip(*frames, strict=True)]

    def _at_nodes(self, values: np.ndarray) -> np.ndarray:
        spacing = self.result.deformation.width / NODES_PER_WIDTH[values.ndim]
        sides = zip(values.shape, counts_at(self.template, spacing), strict=True)
        places = np.meshgrid(*(np.linspace(0, n - 1, nodes) for n, nodes in sides), indexing="ij")
        return Reading(values, np.array(places)).values


@lru_cache(maxsize=8)
def viewer(result: FitResult, name: str) -> Viewer:
    return Viewer(result, name, for_screen)


def for_screen(image: Image) -> Image:
    """Upright, and with no more voxels than a fit has unless it is told to keep them all."""
    shown, spacing = image, float(image.spacing.min())
    while shown.values.size > 1.5 * MOST_VOXELS:
        spacing *= 1.25
        shown = image.shrunk(spacing)
    return upright(shown)


def grey_range(template: Image, settings: Mapping[str, Any]) -> tuple[float, float]:
    """A fitted template overshoots at its edges, which must not grey the rest."""
    if settings.get("intensities") == "normalise":
        return 0.0, 1.0
    values = template.values
    bright = values > threshold_of(values)
    return float(np.quantile(values[~bright], 0.1)), float(np.quantile(values[bright], 0.9))


def _image(specimen: Specimen, name: str) -> Image:
    return images_of([specimen], name)[0]

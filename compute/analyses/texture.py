"""Texture modes: how subjects differ in what no deformation explains, such as fibre density."""

from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from compute.analyses.child import Drawn, ScoredResult, Stored
from compute.analyses.columns import UNRELATED
from compute.analyses.inquiry import Atlas, inquiry
from compute.analyses.questions import StatisticsSettings
from compute.analyses.results import Analysis
from compute.errors import InputError
from compute.preparation.settings import MachineSettings, setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Table
from compute.shapes.mesh import Specimen, all_points, with_points
from compute.statistics.space import principal_scores

if TYPE_CHECKING:
    from compute.analyses.fit_result import FitResult
    from compute.analyses.residuals import Residuals

DRAWN_MODES, _SAVED_MODES = 5, 3
_NEGLIGIBLE = 1e-6
"""In float32, a mode with less than this share of the first one's variance is rounding."""
_STILL = 1e-4
"""Residuals that differ by less than this share of the shapes' norm are the same."""
_WIDTHS = (0.2, 20)
"""The narrowest and the widest, as multiples of the object's usual one."""


class TextureSettings(StatisticsSettings):
    width: float | None = setting(
        None,
        "Width",
        "Detail finer than this is ignored; by default each object's attachment width.",
        "data units",
        gt=0,
    )
    metric: Literal["current", "varifold"] | None = setting(
        None,
        "Metric",
        "Currents by default, and varifolds for a bundle whose streamlines share no direction.",
        advanced=True,
    )
    device: Literal["auto", "cpu", "gpu"] = copy(MachineSettings.model_fields["device"])  # type: ignore[arg-type]


class TextureResult(ScoredResult):
    """Its scores are shares of the norm of the mean shape."""

    maps = Stored()
    """(drawn mode, point): for one standard deviation, at `all_points(template)`.

    Each object's quantity is in `objects`: a change of density in %, or an offset in data units.
    """
    normals = Stored()
    """(point, axis): the direction of each offset, and zero where there is none."""
    stroke_ends = Stored()  # (Dirac, 2, axis)
    stroke_signs = Stored()  # (Dirac,)
    stroke_owners = Stored()  # (Dirac, 2): the mode, and the object's place in the template

    @property
    def objects(self) -> dict[str, dict[str, Any]]:
        """The metric, width and quantity of each object that has texture."""
        return self.summary["objects"]

    def along(self, mode: int, sigmas: float) -> Specimen:
        """The template, with its surfaces and outlines moved by their offsets."""
        moves = sigmas * self.maps[mode][:, None] * self.normals
        return with_points(self.template, all_points(self.template) + moves)

    def strokes(self, mode: int, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The ends (Dirac, 2, axis) of a mode's main Diracs, and 1 or -1: more fibres or fewer."""
        own = (self.stroke_owners == [mode, list(self.template).index(name)]).all(axis=1)
        return self.stroke_ends[own], self.stroke_signs[own]

    @property
    def conclusion(self) -> str:
        shares = self.summary["first_mode_shares"]
        main = max(shares, key=shares.get)
        where = f", and {shares[main]:.0%} of it lies in '{main}'" if len(shares) > 1 else ""
        return (
            f"The first texture mode explains {self.explained[0]:.0%} of the variance that the "
            f"deformations leave{where}."
        )

    @property
    def method(self) -> str:
        ways = "; ".join(
            f"'{name}' as a {each['metric']} of width {each['width']:.4g}"
            for name, each in self.objects.items()
        )
        return (
            "Texture modes were computed as the principal modes of the residuals, each subject "
            f"minus the template deformed onto it (Durrleman et al., 2011): {ways}. Each object "
            "was scaled by the norm of its template, and any bundle in it was weighed to the "
            "subjects' mean number of streamlines."
        )

    def shapes(self) -> dict[str, Drawn]:
        drawn = {}
        for mode in range(len(self.maps))[:_SAVED_MODES]:
            for side, sigmas in (("minus", -1), ("plus", 1)):
                values = {"texture": sigmas * self.maps[mode]}
                drawn[f"texture_{mode + 1}_{side}_1sd"] = Drawn(self.along(mode, sigmas), values)
        return drawn


def textured_objects(atlas: "FitResult") -> list[str]:
    """Its curves and surfaces, if each subject's momenta carry the template onto that subject."""
    if atlas.analysis not in ("atlas", "preview"):
        return []
    metrics = atlas.summary["settings"]["objects"]
    return [
        name
        for name, mesh in atlas.template.items()
        if mesh.kind != "landmarks" and metrics[name]["metric"] != "image"
    ]


def texture(
    atlas: Atlas,
    out: Path | str,
    settings: TextureSettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> TextureResult:
    from compute.analyses.residuals import Residuals
    from compute.device import choose_device
    from compute.statistics.texture import centred_products

    settings = settings or TextureSettings()
    device = choose_device(settings.device, size=0)  # nothing flows, so auto stays on the CPU
    with inquiry("texture", atlas, out, settings, table) as asked:
        fit, objects = asked.atlas, _comparisons(asked.atlas, settings)
        parts = {name: Residuals(fit, name, objects[name], device.xp, observe) for name in objects}
        grams = {name: centred_products(part.values) for name, part in parts.items()}
        scores = principal_scores(np.sum(list(grams.values()), axis=0), _NEGLIGIBLE)
        if np.abs(scores).max(initial=0) <= _STILL:
            raise InputError("The deformations explain all that differs: there is no texture.")
        first = scores[:, 0] / (scores[:, 0] @ scores[:, 0])
        for name, part in parts.items():
            objects[name]["quantity"] = "offset" if part.is_sheet else "density"
        summary = {
            "device": device.name,
            "modes": scores.shape[1],
            "objects": objects,
            "first_mode_shares": {name: first @ gram @ first for name, gram in grams.items()},
        }
        arrays = {"scores": scores} | _drawn(fit.template, parts, scores[:, :DRAWN_MODES], observe)
        return asked.answer(TextureResult, asked.everyone(UNRELATED), arrays, summary)


def _comparisons(atlas: "FitResult", settings: TextureSettings) -> dict[str, dict[str, Any]]:
    from compute.analyses.residuals import suitable_width, usual_metric

    own, found = atlas.summary["settings"], {}
    for name in textured_objects(atlas):
        usual = own["objects"][name]["attachment_width"] or own["deformation_width"] / 2
        width = suitable_width(name, settings.width or usual, np.multiply(_WIDTHS, usual))
        metric = settings.metric or usual_metric(atlas.template[name])
        found[name] = {"metric": metric, "width": width}
    if not found:
        raise InputError("Texture modes need curves or surfaces, in an atlas from `anatlas atlas`.")
    return found


def _drawn(
    template: Specimen, parts: dict[str, "Residuals"], scores: np.ndarray, observe: Observer
) -> dict[str, np.ndarray]:
    from compute.statistics.texture import normals, one_deviation

    points, first = all_points(template), 0
    maps, directions = np.zeros((scores.shape[1], len(points))), np.zeros_like(points)
    ends, signs, owners = [np.empty((0, 2, points.shape[1]))], [np.empty(0)], list[Any]()
    for number, (name, mesh) in enumerate(template.items()):
        observe(Progress("Drawing the modes", number / len(template)))
        own = slice(first, first := first + len(mesh.points))
        if not (part := parts.get(name)):
            continue
        if part.is_sheet:
            directions[own] = normals(part.template)
        for mode, column in enumerate(scores.T):
            change = one_deviation(part.values, column)
            maps[mode, own] = part.at_points(change)
            if not part.is_sheet:
                some, sides = part.strokes(change)
                ends, signs = [*ends, some], [*signs, sides]
                owners += [(mode, number)] * len(some)
    return {
        "maps": maps,
        "normals": directions,
        "stroke_ends": np.concatenate(ends),
        "stroke_signs": np.concatenate(signs),
        "stroke_owners": np.array(owners, int).reshape(-1, 2),
    }


ANALYSIS = Analysis("texture", "Texture modes", TextureSettings, TextureResult, texture, "atlas")

"""A morph between two shapes, with the map of where they differ."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from dash.development.base_component import Component

from compute.analyses.contrasts import MappedResult, VertexMap
from compute.analyses.fit_result import FitResult
from compute.deformation.model import Momenta
from frontend.access import current_result
from frontend.charts import Chart, permutation_chart
from frontend.morph import Morph, Paint, reach
from frontend.scene import ColourScale, Player
from frontend.theme import ONE_SIDED_SCALE, SIGNED_COLOURS, SIGNED_SCALE, figures
from frontend.view import View
from frontend.widgets import menu, radio, switch

MAPS = {"displacement": "Displacement", "size": "Local size", "none": "Nothing"}
GAINS = {1: "True size", 2: "2×", 5: "5×", 10: "10×"}
CONTROLS = ("map", "map-everywhere", "gain")
BLUE, _, NEUTRAL, _, RED = SIGNED_COLOURS


@dataclass(frozen=True, eq=False)
class Contrast:
    stem: str
    ends: tuple[str, str]
    start: Momenta
    end: Momenta
    maps: Mapping[str, VertexMap]

    def morph(self, view: View) -> Morph:
        gain, shown = view.choice("gain", GAINS), view.choice("map", MAPS)
        beyond = (gain - 1) / 2 * (self.end - self.start)
        everywhere = bool(view.some_of("map-everywhere", ["on"]))
        saved = {name: each.values for name, each in self.maps.items()}
        saved |= {f"{name}_p": each.p_values for name, each in self.maps.items()}
        return Morph(
            current_result(FitResult),
            self.stem,
            self.start - beyond,
            self.end + beyond,
            Player(*self.ends),
            _paint(self.maps[shown], everywhere) if shown in self.maps else None,
            saved,
            [f"The change of shape is exaggerated {gain} times. The colours are not."] * (gain > 1),
        )


def contrast_controls(view: View) -> list[Component]:
    return [
        radio("map", "Colour by", MAPS, view),
        switch("map-everywhere", "Also where not significant", view),
        menu("gain", "Exaggerate the change", GAINS, view),
    ]


def chance_chart(title: str, result: MappedResult) -> Chart:
    measure = "Test statistic (Pillai trace)"
    return permutation_chart(title, result, result.summary["statistic"], measure)


def _paint(shown: VertexMap, everywhere: bool) -> Paint:
    values = np.nan_to_num(shown.values if everywhere else shown.values * shown.significant)
    high = reach(values if values.any() else shown.values)
    key = {RED: f"Redder: a greater {shown.unsigned}"}
    scale = ColourScale(shown.title, 0, high, ONE_SIDED_SCALE)
    if shown.signed.any():
        key = {RED: shown.positive, BLUE: shown.negative}
        ticks = [f"−{figures(high)}", "0", f"+{figures(high)}"]
        scale = ColourScale(shown.title, -high, high, SIGNED_SCALE, ticks)
    notes = [f"{_share(shown)} significant, at a family-wise 5%."]
    if shown.signed.any() and not shown.signed.all():
        notes.append(f"On objects with no inside, red is: {shown.unsigned}.")
    if not everywhere:
        key[NEUTRAL] = "Not significant"
    return Paint(values, scale, key, notes, masked=not everywhere)


def _share(shown: VertexMap) -> str:
    count, total = np.count_nonzero(shown.significant), len(shown.values)
    return (
        f"{count:,} of {total:,} points {'is' if count == 1 else 'are'}" if count else "No point is"
    )

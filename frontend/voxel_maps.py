"""Where a variable changes local size inside an image, slice by slice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import flask
import numpy as np
from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.contrasts import MappedResult
from compute.analyses.fit_result import FitResult
from compute.statistics.permutations import LEVEL
from frontend.access import current_result
from frontend.image_views import viewer
from frontend.morph import reach
from frontend.slices import (
    Panel,
    Shading,
    Slices,
    connect_slices,
    field,
    planes_of,
    slices,
    slices_view,
    upright,
)
from frontend.theme import SIGNED_COLOURS, figures
from frontend.view import View, follow
from frontend.widgets import menu, radio, section, stack


@dataclass(frozen=True)
class Inside:
    """The section of a tab that follows its stage, for an atlas of images."""

    name: str
    followed: Sequence[str]
    chosen: Callable[[View], tuple[MappedResult, int]]
    """The result on screen, and which of its contrasts."""

    @property
    def controls(self) -> list[str]:
        return [f"{self.name}-object", f"{self.name}-plane"]

    def layout(self, result: MappedResult, view: View) -> Component | None:
        if not (names := {name: name for name in result.voxel_maps(0)}):
            return None
        picker, plane = self.controls
        planes = planes_of(viewer(current_result(FitResult), view.choice(picker, names)).template)
        controls = [
            html.Div(menu(picker, "Image", names, view), hidden=len(names) < 2),
            html.Div(radio(plane, "Plane", planes, view, inline=True), hidden=len(planes) < 2),
        ]
        drawn = stack(html.Div(controls, className="slice-controls"), slices_view(self.name))
        return section("Inside the image", "Local size, tested throughout the object.", drawn)

    def connect(self, app: Dash) -> None:
        picker, plane = self.controls
        connect_slices(app, self.name, plane)
        drawn = [f"{self.name}.data"]
        follow(app, [picker, *self.followed], drawn, lambda view: [self._slices(view)])

    def _slices(self, view: View) -> Slices:
        result, contrast = self.chosen(view)
        maps = result.voxel_maps(contrast) or flask.abort(404)
        name, words = view.choice(self.controls[0], maps), result.maps[contrast]["size"]
        percent, p = (upright(each).values.astype(float) for each in maps[name])
        high, count = reach(percent), np.count_nonzero(p <= LEVEL)
        ticks = [f"−{figures(high)}%", "0", f"+{figures(high)}%"]
        shading = Shading(-high, high, SIGNED_COLOURS, ticks)
        captions = {
            "Significant": f"At a family-wise 5%: {count:,} grid points. The rest is grey.",
            "Everywhere": f"Red: {words.positive}. Blue: {words.negative}.",
        }
        panels = [Panel(key, text, key, shading, outlined=True) for key, text in captions.items()]
        shown = {"Significant": percent * (p <= LEVEL), "Everywhere": percent}
        fields = {key: field([values], "u2") for key, values in shown.items()}
        return slices(viewer(current_result(FitResult), name).template, panels, fields)

"""The scene of a fit: its template, alone or deformed onto one subject."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from compute.analyses.fit_result import FitResult
from compute.shapes.distance import distances_to
from compute.shapes.mesh import Mesh, Points, all_points, landmarks
from frontend.scene import ColourScale, Player, Scene, scene
from frontend.sketch import Sketch, sketch_specimen
from frontend.theme import MOMENTA, SUBJECT, Trace, figures, object_colour
from frontend.traces import Style, mesh_trace, segments, stroke_weight

FRAMES = 4
"""Intervals of a deformation that are sent. The browser joins their ends by cubics."""
MOST_CONTROL_POINTS = 3000
SCALE_IN_MEDIANS = 4
"""The colour scale ends at this many times the median subject's mean distance."""
REDUCED = "Drawn with fewer cells than were fitted."


@dataclass(frozen=True)
class View:
    objects: Collection[str]
    subject: int | None = None
    residual: bool = False
    """Colour the fit by its distance to the subject, in place of drawing the subject."""
    momenta: bool = False


@dataclass
class Drawing:
    traces: list[Trace] = field(default_factory=list)
    key: dict[str, str] = field(default_factory=dict)
    """What each colour other than the objects' stands for."""
    notes: list[str] = field(default_factory=list)


def fit_scene(result: FitResult, view: View) -> tuple[Scene, Drawing]:
    template, drawing = _template(result), Drawing()
    shown = {name: each for name, each in template.items() if name in view.objects}
    if view.subject is None:
        drawing.traces += [mesh_trace(shown[name].mesh, _style(result, name)) for name in shown]
    elif shown:
        _draw_fit(drawing, result, shown, view.subject, view.residual)
    if view.momenta:
        _draw_momenta(drawing, result, view.subject)
    if any(each.reduced for each in shown.values()):
        drawing.notes.append(REDUCED)
    framed, layers = all_points(_meshes(template)), {"fit": drawing.traces}
    if view.subject is None:
        return scene(framed, layers, "The template"), drawing
    scale = _residual_scale(result) if view.residual else None
    description, player = "The template deformed onto the subject", Player("Template", "Fit")
    return scene(framed, layers, description, scale=scale, player=player), drawing


@lru_cache(maxsize=8)
def _template(result: FitResult) -> dict[str, Sketch]:
    return sketch_specimen(result.template)


def _meshes(sketches: Mapping[str, Sketch]) -> dict[str, Mesh]:
    return {name: each.mesh for name, each in sketches.items()}


def _style(result: FitResult, name: str) -> Style:
    colour = object_colour(list(result.template).index(name))
    return Style(colour, weight=stroke_weight(result.template[name]))


def _draw_fit(
    drawing: Drawing, result: FitResult, shown: Mapping[str, Sketch], subject: int, residual: bool
) -> None:
    target = result.targets[subject]
    path = result.deformation.path(result.momenta[subject], all_points(_meshes(shown)), FRAMES)
    ends = np.cumsum([len(each.kept) for each in shown.values()])
    for (name, each), part in zip(shown.items(), np.split(path, ends[:-1], axis=1), strict=True):
        values = _residuals(target[name], each, part[-1]) if residual else None
        drawing.traces.append(mesh_trace(each.mesh, _style(result, name), values=values, path=part))
    if residual:
        drawing.notes.append("Purple fits closely and yellow poorly. All subjects share the scale.")
        return
    drawing.key[SUBJECT] = "Subject"
    for name, each in sketch_specimen(target).items():
        if name in shown:
            opacity = 0.45 if each.mesh.kind == "surface" else 0.9
            style = Style(SUBJECT, opacity, stroke_weight(each.mesh), hollow=True)
            drawing.traces.append(mesh_trace(each.mesh, style))


def _residuals(target: Mesh, template: Sketch, fitted: Points) -> NDArray[np.float64]:
    """To the whole target, however little of the template is drawn."""
    if target.kind == "landmarks":
        target = landmarks(target.points[template.kept])
    return distances_to(target, fitted)


def _residual_scale(result: FitResult) -> ColourScale:
    high = SCALE_IN_MEDIANS * float(np.median(result.summary["distances"]["after"]))
    high = high or 1e-6 * result.deformation.width
    return ColourScale("Distance from fit to subject (data units)", 0, float(f"{high:.1g}"))


def _draw_momenta(drawing: Drawing, result: FitResult, subject: int | None) -> None:
    points = result.control_points
    momenta = np.zeros_like(points) if subject is None else result.momenta[subject]
    strength = _strengths(result)
    drawn = np.argsort(-strength)[:MOST_CONTROL_POINTS]
    points, momenta = points[drawn], momenta[drawn]
    drawing.traces.append(mesh_trace(landmarks(points), Style(MOMENTA, weight=0.45)))
    drawing.key[MOMENTA] = "Control points" if subject is None else "Control points and momenta"
    if subject is not None and strength.any():
        strong = np.quantile(strength[strength > 0], 0.95)
        gain = float(f"{0.6 * result.deformation.width / strong:.1g}")
        drawing.traces.append(mesh_trace(segments(points, points + gain * momenta), Style(MOMENTA)))
        drawing.notes.append(
            f"Each line runs from a control point along its initial momentum, at {figures(gain)}× "
            "its length in data units."
        )
    if len(drawn) < len(strength):
        drawing.notes.append(f"The {len(drawn):,} strongest of {len(strength):,} control points.")


@lru_cache(maxsize=8)
def _strengths(result: FitResult) -> NDArray[np.float64]:
    """Each control point's root mean square momentum, so that all subjects are drawn alike."""
    return np.sqrt(np.einsum("spa,spa->p", result.momenta, result.momenta) / len(result.momenta))

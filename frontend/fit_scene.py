"""The scene of a fit: its template, alone or deformed onto one subject."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from dash.development.base_component import Component
from numpy.typing import NDArray

from compute.analyses.fit_result import FitResult
from compute.deformation.shots import Shot
from compute.shapes.distance import distances_to
from compute.shapes.mesh import Mesh, Points, Specimen, all_points, landmarks, with_points
from frontend.saving import Shape
from frontend.scene import ColourScale, Player, Scene, scene
from frontend.sketch import Sketch, by_object, meshes_of, sketch_specimen
from frontend.theme import MOMENTA, SUBJECT, Trace, figures, object_colour, rounded
from frontend.traces import Style, mesh_trace, segments, stroke_weight
from frontend.widgets import hint, swatch

FRAMES = 4
"""Intervals of a deformation that are sent. The browser joins their ends by cubics."""
MOST_CONTROL_POINTS = 3000
SCALE_IN_MEDIANS = 4
"""The colour scale ends at this many times the median subject's mean distance."""
REDUCED = "Drawn with fewer cells than were fitted."


@dataclass(frozen=True)
class FitView:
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

    def legend(self) -> list[Component]:
        return [*(swatch(*each) for each in self.key.items()), *map(hint, self.notes)]


def fit_scene(result: FitResult, view: FitView) -> tuple[Scene, Drawing]:
    template, drawing = template_sketches(result), Drawing()
    shown = {name: each for name, each in template.items() if name in view.objects}
    if view.subject is None:
        drawing.traces += [
            mesh_trace(shown[name].mesh, object_style(result, name)) for name in shown
        ]
    elif shown:
        _draw_fit(drawing, result, shown, view.subject, view.residual)
    if view.momenta:
        _draw_momenta(drawing, result, view.subject)
    if any(each.reduced for each in shown.values()):
        drawing.notes.append(REDUCED)
    framed, layers = all_points(meshes_of(template)), {"fit": drawing.traces}
    if view.subject is None:
        return scene(framed, layers, "The template"), drawing
    scale = _residual_scale(result) if view.residual else None
    description, player = "The template deformed onto the subject", Player("Template", "Fit")
    return scene(framed, layers, description, scale=scale, player=player), drawing


def fit_shape(result: FitResult, view: FitView, time: float) -> Shape:
    """What `fit_scene` shows at this time, with every cell that was fitted."""
    template = {name: mesh for name, mesh in result.template.items() if name in view.objects}
    if view.subject is None or not template:
        return Shape("template", template)
    points = result.deformation.path(result.momenta[view.subject], all_points(template), 100)
    target, fitted = result.targets[view.subject], with_points(template, points[-1])
    maps = {name: {"residual": distances_to(target[name], fitted[name].points)} for name in fitted}
    shown = with_points(template, points[round(100 * time)])
    return Shape(f"fit_{view.subject + 1:04}", shown, maps if view.residual else {})


@lru_cache(maxsize=8)
def template_sketches(result: FitResult | Shot) -> dict[str, Sketch]:
    return sketch_specimen(result.template)


def object_style(result: FitResult | Shot, name: str) -> Style:
    colour = object_colour(list(result.template).index(name))
    return Style(colour, weight=stroke_weight(result.template[name]))


def _draw_fit(
    drawing: Drawing, result: FitResult, shown: Mapping[str, Sketch], subject: int, residual: bool
) -> None:
    target = result.targets[subject]
    path = result.deformation.path(result.momenta[subject], all_points(meshes_of(shown)), FRAMES)
    for name, part in by_object(meshes_of(shown), path, axis=1).items():
        each = shown[name]
        values = _residuals(target[name], each, part[-1]) if residual else None
        drawing.traces.append(
            mesh_trace(each.mesh, object_style(result, name), values=values, path=part)
        )
    if residual:
        drawing.notes.append("Purple fits closely and yellow poorly. All subjects share the scale.")
        return
    drawing.key[SUBJECT] = "Subject"
    drawing.traces += subject_traces(target, shown)


def subject_traces(target: Specimen, objects: Collection[str]) -> list[Trace]:
    """To lay over the shape that was fitted to it."""
    meshes = [each.mesh for name, each in sketch_specimen(target).items() if name in objects]
    return [
        mesh_trace(
            mesh,
            Style(
                SUBJECT, 0.45 if mesh.kind == "surface" else 0.9, stroke_weight(mesh), hollow=True
            ),
        )
        for mesh in meshes
    ]


def _residuals(target: Mesh, template: Sketch, fitted: Points) -> NDArray[np.float64]:
    """To the whole target, however little of the template is drawn."""
    if target.kind == "landmarks":
        target = landmarks(target.points[template.kept])
    return distances_to(target, fitted)


def _residual_scale(result: FitResult) -> ColourScale:
    high = SCALE_IN_MEDIANS * float(np.median(result.summary["distances"]["after"]))
    high = high or 1e-6 * result.deformation.width
    return ColourScale("Distance from fit to subject (data units)", 0, rounded(high, 1))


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
        gain = rounded(0.6 * result.deformation.width / strong, 1)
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

"""An atlas's template, shot along every momentum on a straight line from one to another."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from dash import Dash
from dash.development.base_component import Component
from numpy.typing import NDArray

from compute.analyses.fit_result import FitResult
from compute.analyses.results import Result
from compute.deformation.model import Momenta
from compute.deformation.shots import Shot
from compute.shapes.mesh import Mesh, Points, Specimen, all_points, landmarks
from frontend.access import current_result
from frontend.fit_scene import REDUCED, Drawing, object_style, subject_traces, template_sketches
from frontend.saving import Shape
from frontend.scene import ColourScale, Player, Scene, connect_scene, scene, scene_view
from frontend.sketch import by_object, meshes_of
from frontend.theme import GREY, GRID, SUBJECT, Trace, rounded
from frontend.traces import Style, merged, mesh_trace, polylines
from frontend.view import View, follow
from frontend.widgets import OBJECTS, object_switches, shown_objects, workbench

Values = NDArray[np.float64]
"""One for each of `all_points(template)`."""

FRAMES = 6
"""Intervals that are sent. The browser joins their ends by cubics, and asks for no more."""
GRID_LINES = 14
"""Along the longer side of a flat shape."""
MOST_TRAILS = 500


@dataclass(frozen=True, eq=False)
class Paint:
    values: Values
    scale: ColourScale
    key: Mapping[str, str] = field(default_factory=dict)
    """What its colours mean, in words."""
    notes: Sequence[str] = ()
    masked: bool = False
    """Whether 0 stands for a value that is withheld."""


@dataclass(frozen=True, eq=False)
class Morph:
    atlas: FitResult | Shot
    stem: str
    """Of the name of its saved file."""
    start: Momenta
    end: Momenta
    player: Player
    paint: Paint | None = None
    maps: Mapping[str, Values] = field(default_factory=dict)
    """Saved with the shape."""
    notes: Sequence[str] = ()
    over: Specimen = field(default_factory=dict)
    """A subject to lay over it."""

    def at(self, time: float | NDArray[np.float64]) -> Momenta:
        return self.start + np.multiply.outer(time, self.end - self.start)

    def shape(self, objects: Collection[str], time: float) -> Shape:
        template = self.atlas.template
        moved = self.atlas.deformation.apply(self.at(time), template)
        parts = {title: by_object(template, values) for title, values in self.maps.items()}
        maps = {name: {title: parts[title][name] for title in parts} for name in objects}
        return Shape(self.stem, {name: moved[name] for name in objects}, maps)

    def scene(self, objects: Collection[str]) -> tuple[Scene, Drawing]:
        sketches = template_sketches(self.atlas)
        framed = all_points(meshes_of(sketches))
        shown = {name: each for name, each in sketches.items() if name in objects}
        drawing = Drawing(notes=list(self.notes))
        if self.paint:
            drawing.key |= self.paint.key
            drawing.notes += self.paint.notes
        if framed.shape[1] == 2:
            grid = _grid(framed)
            drawing.traces.append(mesh_trace(grid, Style(GRID, weight=0.5), path=self._path(grid)))
            framed = self._path(landmarks(framed)).reshape(-1, 2)
        for name, each in shown.items():
            drawing.traces += self._object(name, each.mesh, each.kept)
        if self.over:
            drawing.traces += subject_traces(self.over, objects)
            drawing.key[SUBJECT] = "Subject"
        if any(each.reduced for each in shown.values()):
            drawing.notes.append(REDUCED)
        description = f"The shape from {self.player.start} to {self.player.end}"
        scale = self.paint.scale if self.paint else None
        layers = {"morph": drawing.traces}
        return scene(framed, layers, description, scale=scale, player=self.player), drawing

    def _path(self, mesh: Mesh) -> NDArray[np.float64]:
        return self.atlas.deformation.carry(self.at(np.linspace(0, 1, FRAMES + 1)), mesh.points)

    def _object(self, name: str, mesh: Mesh, kept: NDArray[np.intp]) -> list[Trace]:
        path, paint = self._path(mesh), self.paint
        values = by_object(self.atlas.template, paint.values)[name][kept] if paint else None
        trace = mesh_trace(mesh, object_style(self.atlas, name), values=values, path=path)
        if paint and paint.masked:
            trace |= {"hoverinfo": "skip", "hovertemplate": None}
        if mesh.kind != "landmarks" or len(kept) > MOST_TRAILS:
            return [trace]
        return [mesh_trace(polylines(path.swapaxes(0, 1)), Style(GREY, weight=0.8)), trace]


@dataclass(frozen=True)
class Stage:
    """The stage of a tab, which shows the morph that follows from the view."""

    tab: str
    controls: Sequence[str]
    morph: Callable[[View], Morph]

    def layout(self, view: View, *controls: Component | None) -> Component:
        objects = object_switches(current_result(Result).summary["objects"], view)
        return workbench(self.view(), f"{self.tab}-key", *controls, objects)

    def view(self) -> Component:
        return scene_view(f"{self.tab}-scene", saves=self.tab)

    def connect(self, app: Dash) -> None:
        connect_scene(app, f"{self.tab}-scene")
        outputs = [f"{self.tab}-scene.data", f"{self.tab}-key.children"]
        follow(app, [*self.controls, OBJECTS], outputs, self._draw)

    def shape(self, view: View, time: float) -> Shape:
        morph = self.morph(view)
        return morph.shape(shown_objects(morph.atlas.template, view), time)

    def _draw(self, view: View) -> tuple[Scene, list[Component]]:
        morph = self.morph(view)
        drawn, drawing = morph.scene(shown_objects(morph.atlas.template, view))
        return drawn, drawing.legend()


def subject_morph(atlas: FitResult, subject: int) -> Morph:
    return fit_morph(atlas, f"fit_{subject + 1:04}", atlas.momenta[subject], atlas.targets[subject])


def fit_morph(atlas: FitResult, stem: str, momenta: Momenta, target: Specimen) -> Morph:
    return Morph(
        atlas, stem, np.zeros_like(momenta), momenta, Player("Template", "Fit"), over=target
    )


def movement(atlas: FitResult | Shot, start: Momenta, end: Momenta, title: str) -> Paint:
    """How far each point lies from itself between two shapes."""
    ends = atlas.deformation.carry(np.stack([start, end]), all_points(atlas.template))
    lengths = np.linalg.norm(ends[1] - ends[0], axis=1)
    return Paint(lengths, ColourScale(title, 0, reach(lengths)))


def reach(values: Values) -> float:
    """Where a colour scale ends: a few extreme points do not wash out the rest."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return rounded(float(np.quantile(sizes, 0.99)), 2) if len(sizes) else 1.0


def _grid(points: Points) -> Mesh:
    """Square cells that cover the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    spacing = (np.max(high - low) or 1.0) / (GRID_LINES - 2)
    cells = np.ceil((high - low) / spacing).astype(int) + 1
    x, y = (
        middle + spacing * np.linspace(-count / 2, count / 2, 4 * count + 1)
        for middle, count in zip((low + high) / 2, cells, strict=True)
    )
    nodes = np.stack(np.meshgrid(x, y), axis=-1)
    return merged([polylines(nodes[::4]), polylines(nodes[:, ::4].swapaxes(0, 1))])

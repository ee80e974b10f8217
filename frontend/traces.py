"""Landmarks, curves and surfaces as plotly traces, in 2D or 3D, still or moving."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from compute.shapes.mesh import Mesh, Points
from frontend.sketch import stroke_starts
from frontend.theme import MUTED, Trace

LIGHTING = {
    "ambient": 0.45,
    "diffuse": 0.6,
    "specular": 0.12,
    "roughness": 0.6,
    "fresnel": 0.1,
    # plotly drops normals shorter than these, which turns fine meshes black.
    "facenormalsepsilon": 0,
    "vertexnormalsepsilon": 0,
}
RIM = {"color": MUTED, "width": 0.6}
"""Keeps pale markers in sight."""
LAMP = {"x": 0.5, "y": -1.2, "z": 1.0001}
"""In clip coordinates, where a depth just past 1 is far behind the reader: above the left shoulder,
however the scene is turned. A nearer lamp leaves a shape dark if it lies far from the origin.
"""


@dataclass(frozen=True)
class Style:
    colour: str
    opacity: float = 1.0
    weight: float = 1.0
    """Scales lines and markers."""
    hollow: bool = False
    """Landmarks as rings, so that those beneath still show."""
    symbol: str = "circle"


def packed(values: ArrayLike, dtype: str = "f4") -> dict[str, str]:
    """plotly's binary form of an array."""
    data = np.ascontiguousarray(values, f"<{dtype}").tobytes()
    return {"dtype": dtype, "bdata": base64.b64encode(data).decode()}


def table_of(values: NDArray) -> Trace:
    """A packed array of rows."""
    return {**packed(values), "shape": ",".join(map(str, values.shape))}


def mesh_trace(
    mesh: Mesh,
    style: Style,
    *,
    values: NDArray[np.float64] | None = None,
    path: NDArray[np.float64] | None = None,
    subjects: NDArray[np.intp] | None = None,
) -> Trace:
    """One trace for one mesh, with any of these for each of its points:

    - `values`, shown on the scene's colour scale;
    - `path` (frame, point, axis), its positions at even times, for the scene's player;
    - `subjects`, the number of the subject that a click on it picks.
    """
    rows = _rows(mesh)
    positions = np.where(rows[:, None] < 0, np.nan, mesh.points[rows])
    colours = None if values is None else packed(values[rows])
    trace = {axis: packed(column) for axis, column in zip("xyz", positions.T, strict=False)}
    draw = _surface if mesh.kind == "surface" else _scatter
    extras: Trace = {"opacity": style.opacity, "hoverinfo": "skip"}
    if values is not None:
        extras |= {"hoverinfo": "all", "hovertemplate": _value_template(mesh)}
    if subjects is not None:
        extras |= {"hoverinfo": "none", "customdata": packed(subjects[rows], "u4")}
    if path is not None:
        extras["meta"] = _motion((path - mesh.points)[:, rows])
    return trace | extras | draw(mesh, style, colours)


def merged(meshes: Sequence[Mesh]) -> Mesh:
    """Meshes of one kind as one, which draws far faster than many."""
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    cells = [mesh.cells + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([mesh.points for mesh in meshes]), np.concatenate(cells))


def segments(starts: Points, ends: Points) -> Mesh:
    cells = np.arange(2 * len(starts), dtype=np.int32).reshape(2, -1).T
    return Mesh(np.concatenate([starts, ends]), cells)


def polylines(lines: NDArray[np.float64]) -> Mesh:
    """From (line, point, axis)."""
    numbers = np.arange(lines.shape[0] * lines.shape[1]).reshape(lines.shape[:2])
    cells = np.column_stack([numbers[:, :-1].ravel(), numbers[:, 1:].ravel()])
    return Mesh(lines.reshape(-1, lines.shape[2]), cells)


def stroke_weight(mesh: Mesh) -> float:
    """Finer lines and markers where there are many."""
    count = len(stroke_starts(mesh.cells)) if mesh.kind == "curves" else len(mesh.cells)
    return float(np.clip(np.sqrt(60 / max(count, 1)), 0.35, 1))


def _rows(mesh: Mesh) -> NDArray[np.intp]:
    """The points in the order they are drawn, with -1 where the pen lifts."""
    if mesh.kind != "curves":
        return np.arange(len(mesh.points))
    starts = stroke_starts(mesh.cells)
    openings = np.column_stack([np.full(len(starts), -1), mesh.cells[starts, 0]])
    return np.insert(mesh.cells[:, 1], starts.repeat(2), openings.ravel())[1:].astype(np.intp)


def _surface(mesh: Mesh, style: Style, colours: Trace | None) -> Trace:
    dtype = "u2" if len(mesh.points) <= 2**16 else "u4"
    corners = {name: packed(each, dtype) for name, each in zip("ijk", mesh.cells.T, strict=True)}
    paint = {"intensity": colours, "coloraxis": "coloraxis"} if colours else {"color": style.colour}
    return {"type": "mesh3d", "lighting": LIGHTING, "lightposition": LAMP, **corners, **paint}


def _scatter(mesh: Mesh, style: Style, colours: Trace | None) -> Trace:
    # Flat shapes are SVG: plotly's 2D WebGL needs eval, which the pages' policy forbids.
    flat = mesh.dimension == 2
    paint = {"color": colours, "coloraxis": "coloraxis"} if colours else {"color": style.colour}
    trace: Trace = {"type": "scatter" if flat else "scatter3d"}
    if mesh.kind == "landmarks":
        size = style.weight * (10 if flat else 5.5) * (1.5 if style.hollow else 1)
        marker = {"size": size, "symbol": style.symbol + "-open" * style.hollow}
        outline = {"line": RIM if colours else {"width": 2 * style.hollow, "color": style.colour}}
        return trace | {"mode": "markers", "marker": marker | outline | paint}
    if flat and colours:  # An SVG line has one colour, so beads on it carry the values.
        line = {"color": MUTED, "width": 1.5}
        return trace | {
            "mode": "lines+markers",
            "line": line,
            "marker": {"size": 6, "line": RIM} | paint,
        }
    return trace | {"mode": "lines", "line": {"width": style.weight * (2 if flat else 3)} | paint}


def _value_template(mesh: Mesh) -> str:
    lines = mesh.kind == "curves" and mesh.dimension == 3
    source = "intensity" if mesh.kind == "surface" else "line.color" if lines else "marker.color"
    return f"%{{{source}:.3~g}}<extra></extra>"


def _motion(moves: NDArray[np.float64]) -> Trace:
    """In whole steps of 1/32767 of the longest move, which halves the bytes."""
    step = float(np.abs(moves).max(initial=0)) / 32767 or 1.0
    frames = [[packed(axis, "i2") for axis in frame.T] for frame in np.rint(moves / step)]
    return {"step": step, "frames": frames}

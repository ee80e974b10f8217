"""The scenes of selective metamorphosis: where ν is large, and the geodesic under it."""

import numpy as np

from compute.analyses.growth_result import Field, MatchingResult
from compute.files.text import is_number
from compute.shapes.mesh import Points, landmarks
from frontend.fit_scene import Drawing
from frontend.scene import ColourScale, Player, Scene, scene
from frontend.theme import (
    ACCENT,
    FAINT_SCALE,
    GLOW_SCALE,
    GREY,
    GRID,
    INK,
    MOMENTA,
    MUTED,
    Trace,
    figures,
)
from frontend.traces import Style, mesh_trace, packed, polylines, segments, stroke_weight, table_of

MOST_NUMBERED = 60
SHELLS = (0.3, 0.7)
"""In 3D, surfaces are drawn where the field has risen by these shares of its range."""


def field_scene(result: MatchingResult, title: str, trusted: bool = True) -> tuple[Scene, Drawing]:
    """The field over the specimen. One that is not trusted is faint, and no site is marked."""
    drawing = pair_drawing(result)
    drawing.traces.insert(0, _field(result.nu, trusted))
    if trusted:
        mark_sites(drawing, result.sites, "Most probable site")
    return scene(
        framed(result), {"growth": drawing.traces}, title, scale=_scale(result.nu, title, trusted)
    ), drawing


def geodesic_scene(result: MatchingResult, trusted: bool = True) -> tuple[Scene, Drawing]:
    path, grid = result.trajectories["selective"].positions, result.warped_grid
    source, target = _labels(result)
    weight = stroke_weight(landmarks(result.source))
    drawing = Drawing(key={ACCENT: "Moving landmarks", GREY: f"{target} (rings), and the paths"})
    if trusted and result.source.shape[1] == 2:
        turn = np.linspace(0, 2 * np.pi, 65)
        circle = result.summary["best_metric"]["growth_width"] * np.c_[np.cos(turn), np.sin(turn)]
        drawing.traces.append(mesh_trace(polylines(result.sites[:, None] + circle), Style(MOMENTA)))
    if grid is not None:
        moving = grid.reshape(len(grid), -1, grid.shape[-1])
        drawing.traces.append(mesh_trace(polylines(grid[0]), Style(GRID, weight=0.6), path=moving))
    drawing.traces += [
        mesh_trace(polylines(path.swapaxes(0, 1)), Style(GREY, weight=0.7)),
        mesh_trace(landmarks(result.target), Style(GREY, weight=weight, hollow=True)),
        mesh_trace(landmarks(path[0]), Style(ACCENT, weight=weight), path=path),
    ]
    if trusted:
        mark_sites(
            drawing,
            result.sites,
            "Centre and width of ν" if result.source.shape[1] == 2 else "Centre of ν",
        )
    drawing.notes.append(
        "The grid follows the smooth flow. Where ν is large, landmarks slip through it."
    )
    layers, player = {"geodesic": drawing.traces}, Player(source, target)
    return scene(framed(result), layers, "The geodesic", player=player), drawing


def pair_drawing(result: MatchingResult) -> Drawing:
    source, target = _labels(result)
    weight, numbers = stroke_weight(landmarks(result.source)), [*map(str, result.numbers)]
    named = {
        "text": numbers,
        "hoverinfo": "all",
        "hovertemplate": "Landmark %{text}<extra></extra>",
    }
    starts = mesh_trace(landmarks(result.source), Style(INK, weight=0.8 * weight)) | named
    if len(numbers) <= MOST_NUMBERED:
        starts |= {
            "mode": "markers+text",
            "textposition": "top center",
            "textfont": {"color": MUTED},
        }
    traces = [
        mesh_trace(segments(result.source, result.target), Style(GREY, weight=0.7)),
        mesh_trace(landmarks(result.target), Style(ACCENT, weight=0.8 * weight, hollow=True))
        | named,
        starts,
    ]
    return Drawing(traces, {INK: source, ACCENT: f"{target} (rings)"})


def mark_sites(drawing: Drawing, sites: Points, meaning: str) -> None:
    drawing.traces.append(site_marks(sites))
    drawing.key[MOMENTA] = meaning


def site_marks(sites: Points) -> Trace:
    return mesh_trace(landmarks(sites), Style(MOMENTA, weight=1.3, symbol="diamond"))


def framed(result: MatchingResult) -> Points:
    return np.concatenate([result.source, result.target])


def _labels(result: MatchingResult) -> tuple[str, str]:
    column = result.summary["settings"].get("by") or ""
    source, target = (
        f"{column} {label}".strip() if is_number(label) else label
        for label in (result.summary["source_label"], result.summary["target_label"])
    )
    return source, target


def _scale(field: Field, title: str, trusted: bool) -> ColourScale:
    low, high = float(field.values.min()), float(field.values.max())
    ticks = [figures(value, 2) for value in (low, (low + high) / 2, high)]
    return ColourScale(title, low, high, GLOW_SCALE if trusted else FAINT_SCALE, ticks)


def _field(field: Field, trusted: bool) -> Trace:
    common = {"coloraxis": "coloraxis", "hoverinfo": "skip"}
    if len(field.ticks) == 2:
        x, y = map(packed, field.ticks)
        return common | {
            "type": "heatmap",
            "x": x,
            "y": y,
            "z": table_of(field.values.T),
            "zsmooth": "best",
        }
    grids = np.meshgrid(*field.ticks, indexing="ij")
    low, high = field.values.min() + np.ptp(field.values) * np.array(SHELLS)
    return (
        common
        | {axis: packed(grid.ravel()) for axis, grid in zip("xyz", grids, strict=True)}
        | {
            "type": "isosurface",
            "value": packed(field.values.ravel()),
            "isomin": low,
            "isomax": high,
            "caps": {axis: {"show": False} for axis in "xyz"},
            "opacity": 0.3 if trusted else 0.15,
            "flatshading": False,
        }
    )

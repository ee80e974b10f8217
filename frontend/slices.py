"""Images side by side, cut at one slice. `assets/slices.js` draws them.

The browser gets whole volumes, so that its sliders wait for no server. Each is a `field`: values
on a grid of any size that has the corners of the shown image, at one time or at several even ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from dash import ClientsideFunction, Dash, Input, Output, dcc, html
from numpy.typing import ArrayLike

from compute.shapes.image import Image, threshold_of
from frontend.traces import packed

Field = dict[str, Any]
Slices = dict[str, Any]

PLANES = {2: "x–y", 1: "x–z", 0: "y–z"}
"""By the axis that is cut."""
GRID_CELLS = 16
"""Along the image's longest side."""


@dataclass(frozen=True)
class Shading:
    low: float
    high: float
    colours: Sequence[str]
    ticks: Sequence[str]
    """For its start, middle and end."""
    logarithmic: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    field: str
    shading: Shading
    warped: bool = False
    """Read the field where the inverse map leads."""
    grid: bool = False
    outlined: bool = False
    """By the edge of the field `template`."""


def field(frames: ArrayLike, dtype: str = "u1") -> Field:
    """From (time, i, j) or (time, i, j, k), in as many even steps as the type has."""
    frames = np.asarray(frames, np.float32)
    low = float(frames.min())
    step = (float(frames.max()) - low) / np.iinfo(dtype).max or 1e-6
    levels = [packed(np.rint((frame - low) / step), dtype) for frame in frames]
    return {"shape": np.atleast_3d(frames[0]).shape, "low": low, "step": step, "frames": levels}


def slices(
    template: Image,
    panels: Sequence[Panel],
    fields: Mapping[str, Field],
    moves: Sequence[Field] = (),
    sigmas: float = 0,
) -> Slices:
    """`moves` is the inverse map along each axis, in voxels. Times run from −sigmas to +sigmas."""
    values = np.atleast_3d(template.values)
    extent = template.spacing * template.values.shape
    return {
        "panels": [asdict(panel) for panel in panels],
        "fields": {"template": field([values]), **fields},
        "moves": moves,
        "sigmas": sigmas,
        "spacing": template.spacing.tolist(),
        "place": template.voxel_to_world[:-1].tolist(),
        "fullest": [int(_by_slice(values, axis).var(axis=1).argmax()) for axis in range(3)],
        "edge": threshold_of(values.astype(np.float64)),
        "cell": float(extent.max()) / GRID_CELLS,
    }


def planes_of(image: Image) -> dict[int, str]:
    """The broadest first."""
    if image.dimension == 2:
        return {2: PLANES[2]}
    extent = image.spacing * image.values.shape
    return {axis: PLANES[axis] for axis in sorted(PLANES, key=lambda axis: extent[axis])}


def upright(image: Image) -> Image:
    """The same voxels, stored as nearly along x, y and z as swaps and flips allow."""
    from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

    turn = io_orientation(image.voxel_to_world)
    placed = image.voxel_to_world @ inv_ornt_aff(turn, image.values.shape)
    return Image(apply_orientation(image.values, turn), placed)


def slices_view(name: str) -> html.Div:
    """A callback writes `slices(...)` to its `data`.

    The view gets the sliders' positions as `NAME-slice` and `NAME-sigma`. A click on `NAME-save`
    pauses the player, so that the position is the one on screen.
    """
    return html.Div([dcc.Store(name), html.Div(id=f"{name}-stage", className="stack")])


def connect_slices(app: Dash, name: str, plane: str) -> None:
    """`plane` is the control whose value is the axis to cut."""
    ends = Input(name, "data"), Input(plane, "value"), Input(name, "id")
    unchanged = Output(f"{name}-stage", "className")
    app.clientside_callback(ClientsideFunction("slices", "draw"), unchanged, *ends)


def _by_slice(values: np.ndarray, axis: int) -> np.ndarray:
    return np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)

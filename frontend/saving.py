"""Files for the reader. Each is written to a scratch folder and sent through the page."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import flask
import numpy as np
from dash import dcc
from dash.exceptions import PreventUpdate
from numpy.typing import NDArray
from werkzeug.utils import secure_filename

from compute.shapes.mesh import Specimen
from frontend.access import current_access

Download = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    stem: str
    """Of its file's name."""
    specimen: Specimen
    maps: Mapping[str, Mapping[str, NDArray[np.float64]]] = field(default_factory=dict)
    """By object and then by name, the values at its points."""


def download(stem: str, write: Callable[[Path], object]) -> Download:
    """What `write` puts in a folder: the file itself if there is one, or else a zip."""
    if not current_access().disclosure.downloads:
        flask.abort(403)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "files")
        folder.mkdir()
        write(folder)
        written = list(folder.iterdir())
        path = (
            written[0]
            if len(written) == 1
            else Path(shutil.make_archive(str(folder), "zip", folder))
        )
        return dcc.send_file(path, secure_filename(stem + path.suffix))


def shape_download(shape: Shape) -> Download:
    from compute.files.vtk import write_vtk

    if not shape.specimen:
        raise PreventUpdate

    def write(folder: Path) -> None:
        for number, (name, mesh) in enumerate(shape.specimen.items(), 1):
            path = folder / secure_filename(f"{number}_{name[:80]}.vtk")
            write_vtk(path, mesh, shape.maps.get(name))

    return download(shape.stem, write)

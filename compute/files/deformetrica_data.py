"""Shapes and arrays as Deformetrica reads and writes them.

It keeps coordinates as stored. An image lies at its array indices, a picture's as (row, column),
and 8-bit grey levels are divided by 255.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from compute.files.contents import FileError, Request, naming
from compute.files.formats import FORMATS, read_file, suffix_of
from compute.files.limits import Limits
from compute.files.text import numbers_in, read_rows
from compute.shapes.image import Image, without_gaps
from compute.shapes.mesh import Mesh, Specimen

Array = NDArray[np.float64]

_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]')


class Form(NamedTuple):
    """What an object is written back as."""

    suffix: str = ".vtk"
    eight_bits: bool = False
    affine: Array | None = None


def read_shape(path: Path, limits: Limits) -> tuple[Mesh, Form]:
    with naming(path.name):
        entries = read_file(path, Request(limits, labels=False)).entries
        if len(entries) != 1 or len(entries[0].objects) != 1:
            raise FileError("holds several shapes", "Give each object a file of its own.")
        [mesh] = entries[0].objects.values()
        if not np.isfinite(mesh.points).all():
            raise FileError("has a coordinate that is missing or not finite", "Correct it.")
        return _at_indices(mesh.image, suffix_of(path.name)) if mesh.image else (mesh, Form())


def _at_indices(image: Image, suffix: str) -> tuple[Mesh, Form]:
    from compute.files.contours import outlined

    values, eight_bits = without_gaps(image).values, image.values.dtype == np.uint8
    if FORMATS[suffix].family == "picture" and image.dimension == 2:
        values, suffix = values.T, ".png" if eight_bits else ".nii"
    form = Form(
        suffix if suffix in (".png", ".nii") else ".nii.gz", eight_bits, image.voxel_to_world
    )
    levels = np.ascontiguousarray(values / 255 if eight_bits else values, np.float32)
    return outlined(Image(levels, np.eye(image.dimension + 1))), form


def read_arrays(path: Path, limits: Limits) -> Array:
    """(subject, point, axis), from rows of coordinates, under those three counts or under none."""
    with naming(path.name):
        rows = read_rows(path, limits)
        first = rows[0].cells if rows else []
        counts = [int(cell) for cell in first if cell.isdecimal() and len(cell) < 10]
        headed = len(counts) == len(first) == 3 and counts[2] in (2, 3) and 0 not in counts
        # Three whole numbers may also be a first point; a header has an empty line after it.
        headed &= len(rows) < 2 or rows[1].line > rows[0].line + 1
        rows = rows[headed:]
        if {len(row.cells) for row in rows} not in ({2}, {3}):
            raise FileError("does not have two or three numbers in every row", "Correct it.")
        shape = counts if headed else [1, len(rows), len(rows[0].cells)]
        values = numbers_in(rows)
        if [shape[0] * shape[1], shape[2]] != [len(rows), len(rows[0].cells)]:
            raise FileError(f"has {len(rows):,} rows, which its first line does not count")
        if not np.isfinite(values).all():
            raise FileError("has a value that is missing or not finite", "Correct it.")
        return values.reshape(shape)


def in_file_name(text: str) -> str:
    """An id with the characters that a file's name cannot hold written as %XX."""
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", text)


@dataclass(frozen=True, eq=False)
class Outputs:
    """Writes into a folder, in Deformetrica's layouts."""

    folder: Path
    forms: dict[str, Form]
    _cells: dict[str, str] = field(default_factory=dict)

    def shapes(self, before: str, after: str, specimen: Specimen) -> None:
        """Each object's id goes between `before` and `after`. All specimens share their cells."""
        for name, mesh in specimen.items():
            form = self.forms[name]
            path = self.folder / (in_file_name(before + name + after) + form.suffix)
            if mesh.image:
                _write_image(path, mesh.image, form)
                continue
            if name not in self._cells:
                self._cells[name] = _cells_text(mesh)
            points = _text(np.pad(mesh.points, [(0, 0), (0, 3 - mesh.dimension)]))
            header = "# vtk DataFile Version 3.0\nvtk output\nASCII\nDATASET POLYDATA\nPOINTS"
            path.write_text(f"{header} {len(mesh.points)} float\n{points}{self._cells[name]}")

    def rows(self, name: str, values: Array) -> None:
        (self.folder / f"{name}.txt").write_text(_text(values))

    def momenta(self, name: str, momenta: Array) -> None:
        momenta = momenta.reshape(-1, *momenta.shape[-2:])
        parts = [" ".join(map(str, momenta.shape)) + "\n", *map(_text, momenta)]
        (self.folder / f"{name}.txt").write_text("\n".join(parts))


def _text(rows: np.ndarray, form: str = "%.9g") -> str:
    """One format for all the rows is several times faster than `savetxt`."""
    return (" ".join([form] * rows.shape[1]) + "\n") * len(rows) % tuple(rows.ravel().tolist())


def _cells_text(mesh: Mesh) -> str:
    if mesh.kind == "landmarks":
        return ""
    cells = np.insert(mesh.cells, 0, mesh.cells.shape[1], axis=1)
    section = "LINES" if mesh.kind == "curves" else "POLYGONS"
    return f"{section} {len(cells)} {cells.size}\n{_text(cells, '%d')}"


def _write_image(path: Path, image: Image, form: Form) -> None:
    values = image.values.astype(np.float32)
    levels = (255 * values.clip(0, 1)).round().astype(np.uint8) if form.eight_bits else values
    if form.suffix == ".png":
        from PIL.Image import fromarray

        fromarray(levels).save(path)
    else:
        from nibabel.nifti1 import Nifti1Image

        Nifti1Image(levels, form.affine if image.dimension == 3 else np.eye(4)).to_filename(path)

"""VTK's own formats, and the way from any of VTK's readers to a mesh."""

import mmap
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkPoints, vtkStringOutputWindow
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleFilter
from vtkmodules.vtkIOLegacy import vtkDataSetReader, vtkPolyDataWriter

from compute.files.contents import (
    DAMAGED,
    Contents,
    FileError,
    Frame,
    Request,
    one_mesh,
    require_held,
    require_indices,
    segments,
)
from compute.shapes.mesh import Mesh, Points, landmarks

LEGACY_COUNT = re.compile(
    rb"\n(POINTS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS|CELLS) +(-?\d{1,30}) +(-?\d{1,30})?"
)
XML_COUNT = re.compile(rb'NumberOf(Points|Verts|Lines|Strips|Polys|Cells)="\s*(\d{1,30})')
BEST_COMPRESSION = 10_000


def read_legacy(path: Path, request: Request) -> Contents:
    size = path.stat().st_size
    for section, count, numbers in search(path, LEGACY_COUNT):
        require_held(int(count), section.decode().lower(), 2, size)
        require_held(int(numbers or 0), "indices", 2, size)
        request.limits.require("cells", int(count) - 1)  # Version 5 counts offsets, one more.
    reader = vtkDataSetReader()
    data = _polydata(run_reader(reader, path))
    if not data.GetNumberOfCells() and _ends_among_its_points(path, data.GetNumberOfPoints()):
        raise FileError(DAMAGED)
    return contents_of(data, request, declared_frame(reader.GetHeader() or ""))


def _ends_among_its_points(path: Path, points: int) -> bool:
    """If text stops inside a number, VTK says nothing and leaves the other points unset."""
    header, _, rest = path.read_bytes().upper().partition(b"\nPOINTS")
    return b"\nASCII" in header and len(rest.split()) < 2 + 3 * points


def read_xml(path: Path, request: Request) -> Contents:
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader, vtkXMLUnstructuredGridReader

    for section, count in search(path, XML_COUNT):
        require_held(
            int(count), section.decode().lower(), 1 / BEST_COMPRESSION, path.stat().st_size
        )
        request.limits.require("cells", int(count))
    is_grid = path.suffix.lower() == ".vtu"
    data = run_reader(vtkXMLUnstructuredGridReader() if is_grid else vtkXMLPolyDataReader(), path)
    space = data.GetFieldData().GetAbstractArray("SPACE")
    frame = declared_frame(f"SPACE={space.GetValue(0)}") if space else ""
    return contents_of(_polydata(data), request, frame)


def search(path: Path, pattern: re.Pattern[bytes]) -> list[tuple[bytes, ...]]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return pattern.findall(data)


def declared_frame(header: str) -> Frame:
    """3D Slicer notes the frame in the header of every mesh that it writes."""
    return "LPS" if "SPACE=LPS" in header else "RAS" if "SPACE=RAS" in header else ""


def run_reader(reader: Any, path: Path) -> Any:
    """VTK only logs a truncation and returns what it has, so any complaint counts as failure."""
    complaints = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(complaints)
    reader.SetFileName(str(path))
    reader.Update()
    if complaints.GetOutput() or reader.GetErrorCode() or reader.GetOutput() is None:
        raise FileError(DAMAGED)
    return reader.GetOutput()


def _polydata(data: Any) -> Any:
    if data.IsA("vtkPolyData"):
        return data
    if not data.IsA("vtkUnstructuredGrid"):
        raise FileError("holds a grid, not a mesh", "Save an image as NIfTI, NRRD or MHA.")
    from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

    _cell_arrays(data.GetCells(), data.GetNumberOfPoints())
    return filtered(vtkGeometryFilter(), data)


def filtered(step: Any, data: Any) -> Any:
    step.SetInputData(data)
    step.Update()
    return step.GetOutput()


def _cell_arrays(cells: Any, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the point indices, checked, since VTK's filters check neither."""
    offsets, indices = map(vtk_to_numpy, (cells.GetOffsetsArray(), cells.GetConnectivityArray()))
    if offsets[0] != 0 or offsets[-1] != len(indices) or (np.diff(offsets) < 0).any():
        raise FileError(DAMAGED)
    require_indices(indices, points)
    return offsets, indices


def contents_of(data: Any, request: Request, frame: Frame) -> Contents:
    """The surface in `data`; failing that its curves; failing that its points."""
    if data.GetNumberOfPoints() == 0:
        raise FileError("holds no points")
    points = np.array(vtk_to_numpy(data.GetPoints().GetData()), np.float64)
    cells = data.GetNumberOfCells()
    request.limits.require("cells", max(len(points), cells))
    if data.GetNumberOfPolys() or data.GetNumberOfStrips():
        triangles = _triangles(data, request)
        return one_mesh(Mesh(points, triangles), "surface", cells, frame)
    if data.GetNumberOfLines():
        offsets, indices = _cell_arrays(data.GetLines(), len(points))
        mesh = Mesh(points, indices[segments(offsets)])
        return one_mesh(mesh, "curves", cells, frame)
    return one_mesh(landmarks(points), "points", cells, frame)


def _triangles(data: Any, request: Request) -> np.ndarray:
    offsets, indices = _cell_arrays(data.GetPolys(), data.GetNumberOfPoints())
    _, in_strips = _cell_arrays(data.GetStrips(), data.GetNumberOfPoints())
    if len(in_strips) or (np.diff(offsets) != 3).any():
        faces = data.GetNumberOfPolys() + data.GetNumberOfStrips()
        request.limits.require("cells", len(indices) + len(in_strips) - 2 * faces)
        split = vtkTriangleFilter()
        split.PassVertsOff()
        split.PassLinesOff()
        _, indices = _cell_arrays(filtered(split, data).GetPolys(), data.GetNumberOfPoints())
    return np.array(indices).reshape(-1, 3)


def polydata_of(mesh: Mesh) -> Any:
    """2D data gets z = 0."""
    data, cells = _holding(mesh.points), vtkCellArray()
    cells.SetData(mesh.cells.shape[1], numpy_to_vtk(mesh.cells.ravel(), deep=True))
    setters = {"landmarks": data.SetVerts, "curves": data.SetLines, "surface": data.SetPolys}
    setters[mesh.kind](cells)
    return data


def write_vtk(path: Path, mesh: Mesh, point_data: Mapping[str, ArrayLike] | None = None) -> None:
    """Write legacy VTK 4.2, which ParaView, Slicer and R all open."""
    data = polydata_of(mesh)
    for name, values in (point_data or {}).items():
        array = numpy_to_vtk(_in_3d(np.asarray(values, np.float64)), deep=True)
        array.SetName(name)
        data.GetPointData().AddArray(array)
    writer = vtkPolyDataWriter()
    writer.SetInputData(data)
    writer.SetHeader("Anatlas output. SPACE=RAS")
    writer.SetFileVersion(42)
    writer.SetFileTypeToBinary()
    writer.SetFileName(str(path))
    path.touch()  # Python reports a missing folder as an error, where VTK would print it.
    if not writer.Write() or writer.GetErrorCode():
        raise OSError(f"{path.name} could not be written. The disk may be full.")


def _in_3d(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.pad(values, [(0, 0), (0, 1)]) if values.shape[1:] == (2,) else values


def polygons(points: Points, sizes: NDArray[np.int64], corners: NDArray[np.int64]) -> Any:
    data, cells = _holding(points), vtkCellArray()
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    cells.SetData(numpy_to_vtk(offsets, deep=True), numpy_to_vtk(corners, deep=True))
    data.SetPolys(cells)
    return data


def _holding(positions: Points) -> Any:
    data, points = vtkPolyData(), vtkPoints()
    points.SetData(numpy_to_vtk(_in_3d(positions), deep=True))
    data.SetPoints(points)
    return data

"""Streamlines as curves, in RAS millimetres."""

import json
from dataclasses import replace
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from compute.files.contents import (
    DAMAGED,
    Contents,
    Entry,
    FileError,
    Request,
    one_mesh,
    segments,
)
from compute.files.text import require_count
from compute.shapes.mesh import Mesh, Points

POINT_BYTES = 12


def read_streamlines(path: Path, request: Request) -> Contents:
    """TRK and TCK, through NiBabel."""
    from nibabel.streamlines import TckFile, TrkFile

    is_trk = path.suffix.lower() == ".trk"
    reader = TrkFile if is_trk else TckFile
    header = reader._read_header(str(path))
    point_bytes = POINT_BYTES + 4 * int(header.get("nb_scalars_per_point", 0))
    claimed = int(header["nb_streamlines"] if is_trk else header.get("count", 0))
    between = 4 + 4 * int(header["nb_properties_per_streamline"]) if is_trk else POINT_BYTES
    least = path.stat().st_size - header["_offset_data"] - between * (claimed + 1)
    request.limits.require("cells", least // point_bytes)
    streamlines = reader.load(str(path)).streamlines
    if is_trk and claimed:
        require_count(len(streamlines), claimed, "streamlines")
    return _bundle(streamlines.get_data(), np.cumsum([0, *map(len, streamlines)]))


def _bundle(points: Points, offsets: NDArray[np.integer]) -> Contents:
    if not len(points):
        raise FileError("holds no streamlines")
    return one_mesh(Mesh(points, segments(offsets)), "fibres", len(offsets) - 1, "RAS")


def read_trx(path: Path, request: Request) -> Contents:
    """A zip of raw arrays, each named `name[.width].type`. Groups that part it become objects."""
    with ZipFile(path) as archive:
        members = {PurePosixPath(each.filename): each for each in archive.infolist()}

        def array(name: PurePosixPath, width: int = 1) -> np.ndarray:
            kind = np.dtype(name.suffix[1:]).newbyteorder("<")
            request.limits.require("cells", members[name].file_size // kind.itemsize // width)
            return np.frombuffer(archive.read(members[name]), kind)

        named = {name.name.split(".")[0]: name for name in members if len(name.parts) == 1}
        request.limits.require_text(members[named["header"]].file_size)
        header = json.loads(archive.read(members[named["header"]]))
        points = array(named["positions"], 3).reshape(-1, 3).astype(np.float64)
        starts = array(named["offsets"]).astype(np.int64)[: header["NB_STREAMLINES"]]
        listed = [name for name in members if str(name.parent) == "groups"]
        request.limits.require("cells", sum(members[name].file_size for name in listed) // 8)
        groups = {name.name.split(".")[0]: array(name) for name in listed}
    require_count(len(points), header["NB_VERTICES"], "points")
    require_count(len(starts), header["NB_STREAMLINES"], "streamlines")
    offsets = np.append(starts, len(points))  # An older layout lacks this closing entry.
    if offsets[0] != 0 or (np.diff(offsets) < 0).any():
        raise FileError(DAMAGED)
    whole = _bundle(points, offsets)
    grouped = np.sort(np.concatenate([np.empty(0, int), *groups.values()]))
    if len(groups) < 2 or not np.array_equal(grouped, np.arange(len(starts))):
        return whole
    objects = {name: _chosen(points, offsets, groups[name]) for name in sorted(groups)}
    return replace(whole, entries=[Entry(objects)])


def _chosen(points: Points, offsets: NDArray[np.int64], streamlines: np.ndarray) -> Mesh:
    lengths = np.diff(offsets)
    wanted = np.isin(np.arange(len(lengths)), streamlines)
    return Mesh(points[np.repeat(wanted, lengths)], segments(np.cumsum([0, *lengths[wanted]])))

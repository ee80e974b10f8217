"""STL and OBJ, through VTK. Its readers accept a file cut short, so the counts are checked."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from compute.files.contents import DAMAGED, Contents, FileError, Request, require_held
from compute.files.text import read_text
from compute.files.vtk import contents_of, declared_frame, run_reader, search

STL_HEADER, STL_FACET = 84, 50
STL_KEYWORD = re.compile(rb"end(?:(facet)|(solid))", re.IGNORECASE)
OBJ_GEOMETRY = re.compile(r"^[ \t]*([vfl][ \t][^#\n]*)", re.MULTILINE)
OBJ_ATTRIBUTES = re.compile(r"/\S*")


def _start_of(path: Path, size: int) -> str:
    with path.open("rb") as file:
        return file.read(size).decode("latin-1")


def read_stl(path: Path, request: Request) -> Contents:
    """Corners at the same position become one point."""
    from vtkmodules.vtkIOGeometry import vtkSTLReader

    start, size = _start_of(path, 256), path.stat().st_size
    if "\0" in start or not start.lstrip().lower().startswith("solid"):
        facets = int.from_bytes(start[80:STL_HEADER].encode("latin-1"), "little")
        require_held(facets, "triangles", STL_FACET, size - STL_HEADER)
        request.limits.require("cells", (size - STL_HEADER) // STL_FACET)
    else:
        ends = search(path, STL_KEYWORD)
        if not ends or not ends[-1][1]:
            raise FileError(DAMAGED)
        facets = sum(bool(facet) for facet, _ in ends)
        request.limits.require("cells", facets)
    contents = contents_of(run_reader(vtkSTLReader(), path), request, declared_frame(start))
    return replace(contents, stored=replace(contents.stored, cells=facets))


def read_obj(path: Path, request: Request) -> Contents:
    """VTK sees only the geometry, since textures and normals would make it tear the mesh apart."""
    from vtkmodules.vtkIOGeometry import vtkOBJReader

    text = re.sub(r"\r\n?", "\n", read_text(path, request.limits)).replace("\\\n", " ")
    lines = OBJ_GEOMETRY.findall(text)
    faces = sum(line[0] != "v" for line in lines)
    request.limits.require("cells", max(faces, len(lines) - faces))
    geometry = OBJ_ATTRIBUTES.sub("", "\n".join(lines)).replace(",", ".")
    with TemporaryDirectory(prefix="anatlas-") as scratch:
        (plain := Path(scratch, "plain.obj")).write_text(geometry + "\n", "utf-8")
        data = run_reader(vtkOBJReader(), plain)
    return contents_of(data, request, declared_frame(text[:1000]))

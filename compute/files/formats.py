"""Which reader a file gets, and the checks that hold for every format."""

from pathlib import Path
from typing import Literal, NamedTuple

from compute.files.contents import Contents, FileError, Request
from compute.files.isolation import load, read_apart

Family = Literal["mesh", "fibres", "landmarks", "table", "volume", "picture"]
FREESURFER_MAGIC = b"\xff\xff\xfe"


class Format(NamedTuple):
    reader: str
    family: Family

    @property
    def is_image(self) -> bool:
        return self.family in ("volume", "picture")


FREESURFER = Format("neuro.read_freesurfer", "mesh")
FORMATS = {
    suffix: Format(reader, family)  # type: ignore[arg-type]
    for suffixes, reader, family in [
        (".vtk", "vtk.read_legacy", "mesh"),
        (".vtp .vtu", "vtk.read_xml", "mesh"),
        (".ply", "ply.read_ply", "mesh"),
        (".stl", "surfaces.read_stl", "mesh"),
        (".obj", "surfaces.read_obj", "mesh"),
        (".off", "off.read_off", "mesh"),
        (".gii .gii.gz", "neuro.read_gifti", "mesh"),
        (".surf", FREESURFER.reader, "mesh"),
        (".trk .tck", "fibres.read_streamlines", "fibres"),
        (".trx", "fibres.read_trx", "fibres"),
        (".tps", "tps.read_tps", "landmarks"),
        (".nts .dta", "nts.read_nts", "landmarks"),
        (".fcsv", "slicer.read_fcsv", "landmarks"),
        (".mrk.json .json", "slicer.read_markups", "landmarks"),
        (".pp", "picked.read_meshlab", "landmarks"),
        (".mps", "picked.read_mitk", "landmarks"),
        (".landmarkascii .am", "amira.read_amira", "landmarks"),
        (".csv .tsv .txt .dat .xy .xyz .xlsx", "coordinates.read_coordinates", "table"),
        (".nii .nii.gz", "images.read_nifti", "volume"),
        (".nrrd .seg.nrrd .nhdr .mha .mhd", "images.read_itk", "volume"),
        (".png .tif .tiff", "pictures.read_picture", "picture"),
    ]
    for suffix in suffixes.split()
}


def suffix_of(name: str) -> str:
    """The longest ending that names a format, in lower case; empty if there is none."""
    parts = name.lower().split(".")
    endings = ("." + ".".join(parts[-count:]) for count in (2, 1) if len(parts) > count)
    return next((ending for ending in endings if ending in FORMATS), "")


def stem_of(name: str) -> str:
    """A file's name without its folders and its format's ending."""
    name = name.rpartition("/")[2]
    return name[: len(name) - len(suffix_of(name))] or name


def format_of(path: Path) -> Format | None:
    if suffix := suffix_of(path.name):
        return FORMATS[suffix]
    try:
        with path.open("rb") as file:
            return FREESURFER if file.read(3) == FREESURFER_MAGIC else None
    except OSError:
        return None


def require_file(path: Path, request: Request) -> None:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise FileError("is not a file", "Give the path of one file.")
        path.open("rb").close()
    except OSError as error:
        raise FileError(f"cannot be opened: {error.strerror}", "Check its path.") from None
    request.limits.require("upload_bytes", size)
    if not size:
        raise FileError("is empty")


def read_file(path: Path, request: Request) -> Contents:
    """Our own parsers run here; those built on a library run in a second process."""
    require_file(path, request)
    if (chosen := format_of(path)) is None:
        raise FileError("is in no format that Anatlas reads", f"Use one of {' '.join(FORMATS)}.")
    if chosen.family in ("landmarks", "table"):
        contents: Contents = load(chosen.reader)(path, request)
    else:
        contents = read_apart(chosen.reader, path, request)
    request.limits.require("subjects", len(contents.entries))
    for entry in contents.entries:
        for mesh in entry.objects.values():
            request.limits.require("cells", max(len(mesh.cells), len(mesh.points)))
    return contents

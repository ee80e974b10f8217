"""Volumes: NIfTI through NiBabel, NRRD and MetaImage through SimpleITK."""

import gzip
import math
import mmap
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from compute.files.contents import (
    LPS_TO_RAS,
    SINGLE_OBJECT,
    Contents,
    Entry,
    FileError,
    Frame,
    Request,
    Stored,
    require_held,
)
from compute.files.levels import without_padding
from compute.shapes.image import Image

BEST_DEFLATE = 1032
NIFTI_2 = b"n+2"
DATA_FILE = re.compile(rb"(?:ElementDataFile|data ?file)([^\n]{0,300})", re.IGNORECASE)
SIBLING = re.compile(r"[ \t]*[=:][ \t]*(?!LIST)(\w[\w .+()-]*?)[ \t\r]*")
ONE_VALUE = "Give an image with one value in each voxel."


def image_contents(
    image: Image,
    request: Request,
    frame: Frame,
    first_point: Sequence[float] | None = None,
    label_names: Mapping[int, str] | None = None,
) -> Contents:
    from compute.files.contours import outlined
    from compute.files.labels import LABELLED, boundaries, has_several_labels

    placed = image.voxel_to_world
    if not np.isfinite(placed).all() or not np.linalg.det(placed):
        raise FileError("has a spacing or orientation that gives its voxels no size")
    origin = None if first_point is None else list(first_point)
    stored = Stored("image", image.dimension, list(image.values.shape), None, origin)
    image = _without_thin_axis(image)
    if request.labels:
        return Contents([Entry(boundaries(image, label_names or {}))], stored, frame)
    if request.labels is None and has_several_labels(image):
        return Contents([Entry(boundaries(image, label_names or {}))], stored, frame, [LABELLED])
    image, findings = without_padding(image)
    return Contents([Entry({SINGLE_OBJECT: outlined(image)})], stored, frame, findings)


def _without_thin_axis(image: Image) -> Image:
    """One slice stored as a volume is a picture."""
    if image.values.shape[2:] != (1,):
        return image
    return Image(image.values[..., 0], np.diag([*image.spacing[:2], 1]))


def require_grid(shape: Sequence[int], request: Request) -> None:
    if len(shape) > 3 and math.prod(shape[3:]) > 1:
        is_field = len(shape) > 4 and shape[3] == 1
        what = "a vector field" if is_field else f"a 4D series of {math.prod(shape[3:])} volumes"
        raise FileError(f"is {what}, not one shape", ONE_VALUE if is_field else "Extract one.")
    if len(shape) < 2 or min(shape) < 1:
        raise FileError("has fewer than two axes")
    request.limits.require("voxels", math.prod(shape))


def read_nifti(path: Path, request: Request) -> Contents:
    from nibabel.nifti1 import Nifti1Image
    from nibabel.nifti2 import Nifti2Image

    packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if packed else path.open("rb") as file:
        version = Nifti2Image if file.read(8)[4:7] == NIFTI_2 else Nifti1Image
        file.seek(0)
        nifti = version.from_stream(file)
        require_grid(nifti.shape, request)
        if (kind := nifti.get_data_dtype()).kind not in "iuf":
            raise FileError("holds colours or complex numbers, not one shape", ONE_VALUE)
        least = kind.itemsize / (BEST_DEFLATE if packed else 1)
        require_held(math.prod(nifti.shape), "voxels", least, path.stat().st_size)
        values = np.asarray(nifti.dataobj).reshape(nifti.shape[:3])
        file.read(1)  # At its end, gzip compares the checksum.
    affine = np.array(nifti.affine)
    if not nifti.header["sform_code"] and not nifti.header["qform_code"]:
        # The standard's own fallback; NiBabel's would mirror the volume.
        affine = np.diag([*nifti.header["pixdim"][1:4], 1.0])
    axes = [*range(values.ndim), 3]
    native = np.array(values, values.dtype.newbyteorder("="))
    image = Image(native, affine[np.ix_(axes, axes)])
    return image_contents(image, request, "RAS", affine[:3, 3].tolist())


def read_itk(path: Path, request: Request) -> Contents:
    data = _data_files(path)
    size = sum(each.stat().st_size for each in [path, *data])
    if path.suffix.lower() != ".nhdr" or not data:
        return _read_itk(path, size, request)
    # Such headers are edited by hand, and the library allows them no stray space or line end.
    lines = filter(None, map(bytes.strip, path.read_bytes().splitlines()))
    header = DATA_FILE.sub(lambda _: b"data file: " + bytes(data[0]), b"\n".join(lines))
    with TemporaryDirectory(prefix="anatlas-") as scratch:
        (plain := Path(scratch, "plain.nhdr")).write_bytes(header + b"\n")
        return _read_itk(plain, size, request)


def _read_itk(path: Path, size: int, request: Request) -> Contents:
    import SimpleITK as itk  # noqa: N813

    reader = itk.ImageFileReader()
    reader.SetImageIO("MetaImageIO" if path.suffix.lower() in (".mha", ".mhd") else "NrrdImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    if (count := reader.GetNumberOfComponents()) > 1:
        fault = f"is a vector field or layered image with {count} values a voxel, not one shape"
        raise FileError(fault, ONE_VALUE)
    require_grid(reader.GetSize(), request)
    require_held(math.prod(reader.GetSize()), "voxels", 1 / BEST_DEFLATE, size)
    stored = reader.Execute()
    values = itk.GetArrayFromImage(stored).T.reshape(stored.GetSize()[:3])
    axes, held = values.ndim, stored.GetDimension()
    affine = np.eye(axes + 1)
    directions = np.reshape(stored.GetDirection(), (held, held)) * stored.GetSpacing()
    affine[:-1, :-1], affine[:-1, -1] = directions[:axes, :axes], stored.GetOrigin()[:axes]
    affine[:-1] *= LPS_TO_RAS[:axes, None]
    keys = {key: stored.GetMetaData(key) for key in stored.GetMetaDataKeys()}
    names = {
        int(value): keys.get(key.removesuffix("LabelValue") + "Name", "")
        for key, value in keys.items()
        if re.fullmatch(r"Segment\d+_LabelValue", key)
    }
    return image_contents(Image(values, affine), request, "RAS", stored.GetOrigin(), names)


def write_nifti(path: Path, image: Image) -> None:
    from nibabel.nifti1 import Nifti1Image

    affine, axes = np.eye(4), [*range(image.dimension), 3]
    affine[np.ix_(axes, axes)] = image.voxel_to_world
    Nifti1Image(image.values.astype(np.float32), affine).to_filename(path)


def _data_files(path: Path) -> list[Path]:
    """A header may keep its voxels in one file right beside it, and nowhere else."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        mentions = DATA_FILE.findall(data)
    files = []
    for rest in mentions:
        sibling = SIBLING.fullmatch(rest.decode("utf-8", "replace"))
        if not sibling or len(rest) >= 300:
            fault = "takes its voxels from somewhere other than one file beside it"
            raise FileError(fault, "Save it as a single .nrrd or .mha file.")
        if sibling[1].upper() != "LOCAL":
            files.append(path.with_name(sibling[1]))
            if not files[-1].is_file():
                raise FileError(f"needs {sibling[1]} beside it", "Add that file.")
    return files

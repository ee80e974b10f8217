"""PNG and TIFF, through Pillow. A picture stands upright, and the pages of a TIFF are a volume."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, ImageSequence

from compute.files.contents import LPS_TO_RAS, Contents, FileError, Request, require_held
from compute.files.images import BEST_DEFLATE, image_contents, require_grid
from compute.shapes.image import Image

DESCRIPTION, RESOLUTIONS = 270, (282, 283)
SCREEN_DPI = (0, 1, 72, 96)
Pillow.MAX_IMAGE_PIXELS = None  # The limit on voxels takes its place.


def read_picture(path: Path, request: Request) -> Contents:
    with Pillow.open(path, formats=["PNG", "TIFF"]) as picture:
        if picture.format == "PNG":
            pixels = picture.width * picture.height
            require_held(pixels, "pixels", 1 / 8 / BEST_DEFLATE, path.stat().st_size)
        pages = getattr(picture, "n_frames", 1)
        require_grid([*picture.size, pages], request)
        spacing = _spacing(picture)
        values = np.stack([_grey(page, request) for page in ImageSequence.Iterator(picture)]).T
    if pages > 1:  # Columns, rows and pages run left, back and up, as 3D Slicer takes a stack.
        image = Image(values, np.diag([*(spacing * LPS_TO_RAS), 1]))
        return image_contents(image, request, "RAS")
    affine = np.diag([spacing[0], -spacing[1], 1])
    affine[1, 2] = spacing[1] * (values.shape[1] - 1)
    return image_contents(Image(values[..., 0], affine), request, "")


def _grey(page: Pillow.Image, request: Request) -> np.ndarray:
    request.limits.require("voxels", page.width * page.height)
    page = ImageOps.exif_transpose(page)
    if not (page.mode.startswith(("I", "F")) or (request.labels and page.mode == "P")):
        page = _opaque(page) if page.has_transparency_data else page.convert("L")
    values = np.asarray(page)
    return values.astype(values.dtype.newbyteorder("="))


def _opaque(page: Pillow.Image) -> Pillow.Image:
    """Transparent pixels hide any colour, so they get the one that is least like the rest."""
    grey, alpha = page.convert("RGBA").convert("LA").split()
    is_dark = np.average(np.asarray(grey), weights=np.asarray(alpha) + 1e-9) < 64
    return Pillow.composite(grey, Pillow.new("L", page.size, 255 * int(is_dark)), alpha)


def _spacing(picture: Any) -> np.ndarray:
    """In ImageJ's unit where it gives one, else in mm, or in pixels at a screen's resolution."""
    tags = getattr(picture, "tag_v2", {})
    imagej = dict(re.findall(r"^(\w+)=(.*)$", str(tags.get(DESCRIPTION, "")), re.MULTILINE))
    if int(imagej.get("frames", 1)) > 1 or int(imagej.get("channels", 1)) > 1:
        raise FileError("is a series of frames or channels, not one shape", "Extract one.")
    dpi = [float(each) for each in picture.info.get("dpi", (0, 0))]
    if "unit" in imagej:
        across = [1 / float(tags.get(tag, 1)) for tag in RESOLUTIONS]
        return np.array([*across, abs(float(imagej.get("spacing", 1)))])
    if min(dpi) > 0 and round(dpi[0]) not in SCREEN_DPI:
        return 25.4 / np.array([*dpi, dpi[0]])
    return np.ones(3)

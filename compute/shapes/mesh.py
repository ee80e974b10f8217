"""Landmarks, curves and surfaces: points joined by cells of one, two or three corners."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from compute.shapes.image import Image

Kind = Literal["landmarks", "curves", "surface"]
KINDS: tuple[Kind, ...] = ("landmarks", "curves", "surface")
Points = NDArray[np.float64]
"""(point, axis), in the data's units, with two or three axes."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """One object of one subject. Until it is prepared, a missing landmark is a row of NaN."""

    points: Points
    cells: NDArray[np.int32]  # (cell, corner)
    image: Image | None = None
    """The image that this curve or surface outlines. A moved copy leaves it behind."""
    names: tuple[str, ...] = ()
    """Of its landmarks, where they say which corresponds to which."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", np.ascontiguousarray(self.points, np.float64))
        object.__setattr__(self, "cells", np.ascontiguousarray(self.cells, np.int32))

    @property
    def kind(self) -> Kind:
        return KINDS[self.cells.shape[1] - 1]

    @property
    def dimension(self) -> int:
        return self.points.shape[1]

    def moved_to(self, points: Points) -> "Mesh":
        return Mesh(points, self.cells, names=self.names)

    def centres(self) -> Points:
        return self.points[self.cells].mean(axis=1)

    def vectors(self) -> Points:
        """Each segment's tangent or each triangle's normal, as long as the cell is large."""
        edges = self.points[self.cells[:, 1:]] - self.points[self.cells[:, :1]]
        return edges[:, 0] if self.kind == "curves" else np.cross(edges[:, 0], edges[:, 1]) / 2

    def measures(self) -> NDArray[np.float64]:
        """Each cell's area or length, and 1 for a landmark."""
        if self.kind == "landmarks":
            return np.ones(len(self.cells))
        return np.linalg.norm(self.vectors(), axis=1)


Specimen = Mapping[str, Mesh]
"""All the objects of one subject, by name."""


def landmarks(points: ArrayLike, names: Iterable[str] = ()) -> Mesh:
    points = np.asarray(points, np.float64)
    return Mesh(points, np.arange(len(points), dtype=np.int32)[:, None], names=tuple(names))


def all_points(specimen: Specimen) -> Points:
    return np.concatenate([mesh.points for mesh in specimen.values()])


def with_points(specimen: Specimen, points: Points) -> Specimen:
    """The inverse of `all_points`: the same objects at new positions."""
    ends = np.cumsum([len(mesh.points) for mesh in specimen.values()])
    parts = zip(specimen.items(), np.split(points, ends[:-1]), strict=True)
    return {name: mesh.moved_to(part) for (name, mesh), part in parts}


def images_of(specimens: Iterable[Specimen], name: str) -> list[Image]:
    return [image for each in specimens if (image := each[name].image)]

"""What a cohort was aligned onto. An atlas keeps it, so that new specimens get the same poses.

The fitted template would not do: it is another shape, so the best pose on it is another pose.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from compute.preparation.extent import Array, Extent

if TYPE_CHECKING:
    from compute.preparation.patches import Sketch

GUIDE_FILE = "alignment.npz"


@dataclass(frozen=True, eq=False)
class Guide:
    origin: Array
    """Where a subject's centre goes."""
    size: float
    """The radius that similarity alignment gives."""
    shape: "Array | Sketch"
    """Landmarks, or a sketch of the curves and surfaces. Its own centre and size do not count."""

    def turned(self, rotation: Array) -> "Guide":
        if isinstance(self.shape, np.ndarray):
            return replace(self, shape=self.shape @ rotation.T)
        turn = np.eye(4)
        turn[: len(rotation), : len(rotation)] = rotation
        levels = [
            each._replace(places=each.places @ turn.T, directions=each.directions @ turn[:3, :3].T)
            for each in self.shape.levels
        ]
        axes = turn[:3, :3] @ self.shape.axes
        return replace(self, shape=self.shape._replace(levels=levels, axes=axes))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"origin": self.origin, "size": self.size}
        if isinstance(self.shape, np.ndarray):
            arrays["landmarks"] = self.shape
        else:
            _, levels, arrays["axes"], arrays["signature"] = self.shape
            arrays["levels"] = len(levels)
            for number, level in enumerate(levels):
                arrays |= {f"{part}_{number}": each for part, each in level._asdict().items()}
        np.savez(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Guide":
        with np.load(path) as arrays:
            extent = Extent(arrays["origin"], float(arrays["size"]))
            if "landmarks" in arrays:
                return cls(*extent, arrays["landmarks"])
            from compute.preparation.patches import Patches, Sketch

            levels = [
                Patches(*(arrays[f"{part}_{number}"] for part in Patches._fields))
                for number in range(arrays["levels"])
            ]
            return cls(*extent, Sketch(extent, levels, arrays["axes"], arrays["signature"]))

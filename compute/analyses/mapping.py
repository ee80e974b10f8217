"""Making the maps of a comparison or a regression, as `MappedResult` stores them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from compute.analyses.inquiry import Inquiry
from compute.analyses.selection import Selection
from compute.errors import InputError
from compute.statistics.fields import fields_of
from compute.statistics.linear import LinearTest
from compute.statistics.space import Array, Indices

if TYPE_CHECKING:
    from compute.statistics.voxels import Interior


def require_estimable(test: LinearTest, variable: str, adjust: Sequence[str]) -> None:
    if not test.estimable:
        raise InputError(
            f"The effect of '{variable}' cannot be told from that of {', '.join(adjust)}: they "
            "predict it exactly, or there are too few subjects for them all. Adjust for less."
            if adjust
            else f"Every subject has the same '{variable}'. Choose a column that varies."
        )


class Mapper:
    """Measures the subjects' deformations once, for any number of contrasts."""

    def __init__(self, asked: Inquiry, chosen: Selection) -> None:
        atlas, momenta = asked.atlas, asked.momenta(chosen)
        self._fields = fields_of(atlas.template, atlas.deformation, momenta, asked.align)
        self._interiors: dict[int, Interior] = {}
        self._maps = list[dict[str, Array]]()
        for number, mesh in enumerate(atlas.template.values()):
            if mesh.image:
                from compute.statistics.voxels import interior_of

                self._interiors[number] = interior_of(mesh.image, atlas.deformation, momenta)

    def add(self, rows: Indices, test: LinearTest, families: int = 1) -> None:
        """Per unit of the test's variable, from these subjects. `families` counts the contrasts."""
        moves = [each.displacement[rows] for each in self._fields]
        slopes = [test.slopes(each)[0] for each in moves]
        lengths = [s[:, 0] if s.shape[1] == 1 else np.linalg.norm(s, axis=1) for s in slopes]
        percent, p = _resizing([each.log_size[rows] for each in self._fields], test, families)
        found = {
            "displacement": np.concatenate(lengths),
            "displacement_p": np.minimum(families * test.vertex_p_values(moves), 1),
            "size_percent": percent,
            "size_p": p,
        }
        self._maps.append(found | (self._inside(rows, test, families) if self._interiors else {}))

    def arrays(self) -> dict[str, Array]:
        shapes = [each.displacement.shape for each in self._fields]
        signed = np.concatenate([np.full(count, channels == 1) for _, count, channels in shapes])
        stacked = {name: np.stack([each[name] for each in self._maps]) for name in self._maps[0]}
        return {"signed": signed} | stacked

    def _inside(self, rows: Indices, test: LinearTest, families: int) -> dict[str, Array]:
        sizes = [each.log_size[rows] for each in self._interiors.values()]
        ends = np.cumsum([each.shape[1] for each in sizes])[:-1]
        parts = np.split(np.array(_resizing(sizes, test, families)), ends, axis=1)
        return {
            f"voxels_{number}": np.stack([interior.spread(percent, 0), interior.spread(p, 1)])
            for (number, interior), (percent, p) in zip(self._interiors.items(), parts, strict=True)
        }


def _resizing(log_sizes: list[Array], test: LinearTest, families: int) -> tuple[Array, Array]:
    percent = 100 * np.expm1(test.slopes(np.concatenate(log_sizes, axis=1))[0, :, 0])
    return percent, np.minimum(families * test.vertex_p_values(log_sizes), 1)

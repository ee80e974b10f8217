"""Maps over the template of where one variable changes shape, for comparisons and regressions."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from compute.analyses.child import ChildResult, Column, Drawn, Sheet, Stored
from compute.analyses.exports import by_axis
from compute.analyses.inquiry import Inquiry
from compute.analyses.methods import permuted
from compute.analyses.selection import Selection
from compute.errors import InputError
from compute.shapes.mesh import all_points
from compute.statistics.linear import LinearTest
from compute.statistics.permutations import LEVEL
from compute.statistics.space import Array, Indices

if TYPE_CHECKING:
    from compute.statistics.fields import Fields

_SIZES = {"surface": "surface area", "curves": "curve length"}


class VertexMap(NamedTuple):
    """Arrays are over `all_points(template)`. The words hold users' text."""

    values: Array
    p_values: Array  # corrected for the family
    signed: np.ndarray
    """False where a value is the length of a vector, as at a landmark."""
    title: str
    positive: str
    negative: str
    unsigned: str = ""

    @property
    def significant(self) -> np.ndarray:
        return self.p_values <= LEVEL


class Sides(NamedTuple):
    """What a map's values are differences between, in words: `higher` less `lower`."""

    lower: str
    higher: str


class MappedResult(ChildResult):
    null = Stored()  # (permutation,): to set against summary["statistic"]

    @property
    def sides(self) -> list[Sides]:
        """One for each contrast."""
        raise NotImplementedError

    @cached_property
    def maps(self) -> list[dict[str, VertexMap]]:
        """For each contrast, the `displacement` and the `size`."""
        return [self._maps(contrast, *sides) for contrast, sides in enumerate(self.sides)]

    def _maps(self, contrast: int, lower: str, higher: str) -> dict[str, VertexMap]:
        arrays, signed = self.arrays, self.arrays["signed"]
        space = "surrounding " + ("area" if arrays["control_points"].shape[1] == 2 else "volume")
        sizes = dict.fromkeys(_SIZES.get(mesh.kind, space) for mesh in self.template.values())
        moves = VertexMap(
            arrays["displacement"][contrast],
            arrays["displacement_p"][contrast],
            signed,
            f"{'Outward displacement' if signed.all() else 'Displacement'} (data units)",
            f"{higher} lies further out than {lower}",
            f"{higher} lies further in than {lower}",
            f"distance between {lower} and {higher}",
        )
        return {
            "displacement": moves,
            "size": VertexMap(
                arrays["size_percent"][contrast],
                arrays["size_p"][contrast],
                np.ones_like(signed),
                f"Difference in local {' or '.join(sizes)} (%)",
                f"{higher} is larger than {lower}",
                f"{higher} is smaller than {lower}",
            ),
        }

    def _extent(self, contrast: int) -> str:
        moves, sizes = (each.significant for each in self.maps[contrast].values())
        return f"of {len(moves):,} vertices, {moves.sum():,} move and {sizes.sum():,} resize"

    def _tested(self) -> str:
        aligned = self.summary["atlas"]["settings"]["align"] != "none"
        resistant = ", after a superposition weighted toward the vertices that vary least" * aligned
        return (
            "Pillai's trace, with the mean eigenvalue of the total scatter as a ridge, was tested "
            f"by {permuted(self)}. At each vertex of the template{resistant}, the displacement "
            "(along the normal where there is one) and the log of the local change in size were "
            "tested by the same model. The family-wise error of each map was controlled by the "
            "permutation distribution of its most extreme statistic (Nichols and Holmes, 2002)."
        )

    def _adjusted_for(self) -> str:
        names = ", ".join(f"'{name}'" for name in self.settings["adjust"])
        return f", adjusted for {names} (Smith's procedure; Winkler et al., 2014)" if names else ""

    def _map_sheet(self) -> Sheet:
        sheets = []
        objects = [name for name, mesh in self.template.items() for _ in mesh.points]
        vertices = [v + 1 for mesh in self.template.values() for v in range(len(mesh.points))]
        for contrast, sides in enumerate(self.sides):
            keys: dict[str, Column] = {
                "from": [sides.lower] * len(objects),
                "to": [sides.higher] * len(objects),
                "object": objects,
                "vertex": vertices,
            }
            values = by_axis(all_points(self.template)) | self._map_values(contrast)
            sheets.append(Sheet.of(keys, {name: _rounded(each) for name, each in values.items()}))
        return Sheet(sheets[0].header, [row for sheet in sheets for row in sheet.rows])

    def _map_shapes(self) -> dict[str, Drawn]:
        contrasts = range(len(self.sides))
        return {f"map_{c + 1}": Drawn(self.template, self._map_values(c)) for c in contrasts}

    def _map_values(self, contrast: int) -> dict[str, Array]:
        names = ("displacement", "displacement_p", "size_percent", "size_p")
        return {name: self.arrays[name][contrast] for name in names}


def _rounded(values: Array) -> list[str]:
    return [f"{value:.7g}" for value in values.tolist()]


def require_estimable(test: LinearTest, variable: str, adjust: Sequence[str]) -> None:
    if not test.estimable:
        raise InputError(
            f"The effect of '{variable}' cannot be told from that of {', '.join(adjust)}: they "
            "predict it exactly, or there are too few subjects for them all. Adjust for less."
            if adjust
            else f"Every subject has the same '{variable}'. Choose a column that varies."
        )


def subject_fields(asked: Inquiry, chosen: Selection) -> list["Fields"]:
    from compute.statistics.fields import fields_of

    atlas, align = asked.atlas, asked.atlas.summary["settings"]["align"]
    return fields_of(atlas.template, atlas.deformation, asked.momenta(chosen), align)


def contrast_maps(
    fields: Sequence["Fields"], rows: Indices, test: LinearTest, families: int = 1
) -> dict[str, Array]:
    """Per unit of the test's variable, from these subjects. `families` is how many are mapped."""
    moves, sizes = ([each[rows] for each in part] for part in zip(*fields, strict=True))
    slopes = [test.slopes(each)[0] for each in moves]
    return {
        "displacement": np.concatenate(
            [each[:, 0] if each.shape[1] == 1 else np.linalg.norm(each, axis=1) for each in slopes]
        ),
        "displacement_p": np.minimum(families * test.vertex_p_values(moves), 1),
        "size_percent": 100 * np.expm1(test.slopes(np.concatenate(sizes, axis=1))[0, :, 0]),
        "size_p": np.minimum(families * test.vertex_p_values(sizes), 1),
    }


def map_arrays(fields: Sequence["Fields"], maps: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """As `MappedResult` stores them."""
    shapes = [each.displacement.shape for each in fields]
    signed = np.concatenate([np.full(vertices, channels == 1) for _, vertices, channels in shapes])
    return {"signed": signed} | {name: np.stack([each[name] for each in maps]) for name in maps[0]}

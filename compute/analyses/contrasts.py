"""The results of comparisons and regressions, with their maps of where shape changes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from compute.analyses.child import ChildResult, Column, Drawn, Sheet, Stored
from compute.analyses.exports import by_axis, object_suffix
from compute.analyses.methods import permuted
from compute.shapes.image import Image
from compute.shapes.mesh import all_points
from compute.statistics.permutations import LEVEL
from compute.statistics.space import Array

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


class VoxelMap(NamedTuple):
    """Through the inside of a template image, on a coarser grid with the same corners."""

    size_percent: Image
    size_p: Image  # corrected for the family, and 1 where nothing was tested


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

    def voxel_maps(self, contrast: int) -> dict[str, VoxelMap]:
        """By the name of each image."""
        return {
            name: VoxelMap(*map(mesh.image.regridded, self.arrays[f"voxels_{number}"][contrast]))
            for number, (name, mesh) in enumerate(self.template.items())
            if mesh.image and f"voxels_{number}" in self.arrays
        }

    def images(self) -> dict[str, Image]:
        names, saved = list(self.template), dict[str, Image]()
        for contrast in range(len(self.sides)):
            for name, found in self.voxel_maps(contrast).items():
                stem = f"map_{contrast + 1}{object_suffix(names.index(name), len(names))}"
                saved |= {f"{stem}_{part}": image for part, image in found._asdict().items()}
        return saved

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
        extent = f"of {len(moves):,} vertices, {moves.sum():,} move and {sizes.sum():,} resize"
        if inner := [each.size_p.values for each in self.voxel_maps(contrast).values()]:
            count = sum(np.count_nonzero(p <= LEVEL) for p in inner)
            extent += f"; {count:,} grid points inside the image resize"
        return extent

    def _tested(self) -> str:
        aligned = self.summary["atlas"]["settings"]["align"] != "none"
        resistant = ", after a superposition weighted toward the vertices that vary least" * aligned
        inner = " So was the log of the Jacobian determinant, on a grid inside the template image."
        return (
            "Pillai's trace, with the mean eigenvalue of the total scatter as a ridge, was "
            "weighted and studentised for the subjects' unequal variances, and tested "
            f"by {permuted(self)}. At each vertex of the template{resistant}, the displacement "
            "(along the normal where there is one) and the log of the local change in size were "
            "tested by the same model, each subject divided by its own spread over the map."
            f"{inner * bool(self.voxel_maps(0))} The family-wise error of "
            "each map was controlled by the permutation distribution of its most extreme statistic "
            "(Nichols and Holmes, 2002)."
        )

    def _adjusted_for(self) -> str:
        adjust = self.settings["adjust"]
        scales = self.summary.get("scales", adjust)
        names = ", ".join(f"'{name}'{' by category' * (name not in scales)}" for name in adjust)
        return f", adjusted for {names} (Smith's procedure; Winkler et al., 2014)" if names else ""

    def _map_sheet(self) -> Sheet:
        sheets = []
        objects = [name for name, mesh in self.template.items() for _ in mesh.points]
        meshes = self.template.values()
        vertices = [v for mesh in meshes for v in mesh.names or range(1, len(mesh.points) + 1)]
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


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.7g}") for value in values.tolist()]

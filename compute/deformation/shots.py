"""A shape with the geodesic that it is shot along, and several of them in a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from compute.deformation.images import Warp
from compute.deformation.model import Deformation, Momenta
from compute.deformation.shooting import shoot
from compute.shapes.cohort import StoredSpecimens, save_specimens
from compute.shapes.mesh import Points, Specimen, all_points, with_points


@dataclass(frozen=True, eq=False)
class Shot:
    """At time t the shape is the template, deformed by t times the momenta."""

    template: Specimen
    deformation: Deformation
    momenta: Momenta
    span: tuple[float, float] = (0.0, 1.0)
    """The times that are of interest."""

    def at(self, time: float) -> Specimen:
        return [*self.flow(time, 1)][-1]

    def flow(self, until: float, frames: int) -> Iterator[Specimen]:
        """The shapes at `frames + 1` even times from 0, with their images."""
        template, momenta = self.template, until * self.momenta
        warps = {name: Warp(self.deformation, m.image) for name, m in template.items() if m.image}
        yield template
        path = self.deformation.path(momenta, all_points(template), frames)
        for frame, points in enumerate(path[1:], 1):
            shape = dict(with_points(template, points))
            for name, warp in warps.items():
                shape[name] = replace(shape[name], image=warp.image(momenta * frame / frames))
            yield shape

    def phases(self, until: float = 1.0) -> Iterator[tuple[Points, Momenta]]:
        """The control points and their momenta, at 0 and after each step to a time that is not."""
        deformation, control = self.deformation, self.deformation.control
        yield deformation.control_points, self.momenta
        for step in shoot(deformation.start(until * self.momenta), deformation.scheme):
            points, momenta = step.end.phase[0]
            yield control.points_out(points), control.vectors_out(momenta) / until


def save_shots(folder: Path, shots: Sequence[Shot]) -> None:
    """They share their width and their number of control points."""
    save_specimens(folder / "shot_shapes.npz", [shot.template for shot in shots])
    np.savez(
        folder / "shots.npz",
        control_points=[shot.deformation.control_points for shot in shots],
        momenta=[shot.momenta for shot in shots],
        spans=[shot.span for shot in shots],
        integrators=[shot.deformation.integrator for shot in shots],
        steps=[shot.deformation.steps for shot in shots],
        width=shots[0].deformation.width,
    )


class StoredShots(Sequence[Shot]):
    def __init__(self, folder: Path) -> None:
        self._templates = StoredSpecimens(folder / "shot_shapes.npz")
        with np.load(folder / "shots.npz") as arrays:
            self._arrays = dict(arrays)

    def __len__(self) -> int:
        return len(self._templates)

    def __getitem__(self, index: Any) -> Any:
        arrays, template = self._arrays, self._templates[index]
        scheme = arrays["integrators"][index].item(), int(arrays["steps"][index])
        deformation = Deformation(arrays["control_points"][index], float(arrays["width"]), *scheme)
        low, high = arrays["spans"][index].tolist()
        return Shot(template, deformation, arrays["momenta"][index], (low, high))

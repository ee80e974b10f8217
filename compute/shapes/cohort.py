"""A cohort: named subjects with the same objects, and the table that describes them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from compute.shapes.findings import Finding
from compute.shapes.image import Image
from compute.shapes.mesh import Mesh, Specimen

Table = Mapping[str, Sequence[str]]
"""Each column holds one text per subject, empty where the value is missing."""


@dataclass(frozen=True, eq=False)
class Cohort:
    names: Sequence[str]
    specimens: Sequence[Specimen]
    table: Table = field(default_factory=dict)
    findings: Sequence[Finding] = ()

    def __len__(self) -> int:
        return len(self.names)

    def select(self, subjects: Sequence[int]) -> "Cohort":
        """These subjects in this order, without the findings on those left out."""
        names = [self.names[s] for s in subjects]
        left_out = set(self.names) - set(names)
        return Cohort(
            names,
            [self.specimens[s] for s in subjects],
            {column: [values[s] for s in subjects] for column, values in self.table.items()},
            [finding for finding in self.findings if finding.subject not in left_out],
        )

    def without(self, names: Collection[str]) -> "Cohort":
        """Exclude subjects and their findings, even those whose files could not be read."""
        kept = self.select([s for s, name in enumerate(self.names) if name not in names])
        return replace(kept, findings=[each for each in kept.findings if each.subject not in names])

    def with_findings(self, findings: Sequence[Finding]) -> "Cohort":
        return replace(self, findings=[*self.findings, *findings])

    def save(self, shapes: Path, subjects: Path) -> None:
        """Write the geometry (.npz) apart from all that identifies a subject (.json)."""
        save_specimens(shapes, self.specimens)
        record = {
            "names": list(self.names),
            "table": {column: list(values) for column, values in self.table.items()},
            "findings": [asdict(finding) for finding in self.findings],
        }
        subjects.write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, shapes: Path, subjects: Path) -> "Cohort":
        record = json.loads(subjects.read_bytes())
        findings = [Finding(**finding) for finding in record["findings"]]
        return cls(record["names"], StoredSpecimens(shapes), record["table"], findings)


def save_specimens(path: Path, specimens: Sequence[Specimen]) -> None:
    arrays: dict[str, Any] = {"objects": json.dumps([list(each) for each in specimens]).encode()}
    for subject, specimen in enumerate(specimens):
        for number, mesh in enumerate(specimen.values()):
            arrays[f"points_{subject}_{number}"] = mesh.points
            arrays[f"cells_{subject}_{number}"] = mesh.cells
            if mesh.names:
                arrays[f"names_{subject}_{number}"] = json.dumps(mesh.names).encode()
            if mesh.image:
                arrays[f"image_{subject}_{number}"] = mesh.image.values
                arrays[f"grid_{subject}_{number}"] = mesh.image.voxel_to_world
    np.savez(path, **arrays)


class StoredSpecimens(Sequence[Specimen]):
    """The specimens of an .npz file, each read when it is asked for."""

    def __init__(self, path: Path) -> None:
        self._arrays = np.load(path)
        self._names = set(self._arrays.files)
        self._objects: list[list[str]] = json.loads(self._arrays["objects"].item())

    def __len__(self) -> int:
        return len(self._objects)

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[subject] for subject in chosen]
        return {name: self._mesh(f"{chosen}_{n}") for n, name in enumerate(self._objects[chosen])}

    def _mesh(self, key: str) -> Mesh:
        arrays, image = self._arrays, None
        if f"image_{key}" in self._names:
            image = Image(arrays[f"image_{key}"], arrays[f"grid_{key}"])
        names = json.loads(arrays[f"names_{key}"].item()) if f"names_{key}" in self._names else ()
        return Mesh(arrays[f"points_{key}"], arrays[f"cells_{key}"], image, tuple(names))

"""From a folder to a cohort."""

import csv
from pathlib import Path

import numpy as np

from compute.files.contents import FileError, Request, naming
from compute.files.isolation import read_apart
from compute.files.limits import Limits
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding
from compute.shapes.mesh import Specimen, all_points


def _read(path: Path) -> Specimen:
    return read_apart("vtk.read_legacy", path, Request()).entries[0].objects


def _flat(specimens: list[Specimen]) -> list[Specimen]:
    if specimens and np.ptp(np.concatenate([all_points(s)[:, 2] for s in specimens])) == 0:
        return [{k: m.moved_to(m.points[:, :2]) for k, m in s.items()} for s in specimens]
    return specimens


def read_specimen(path: Path) -> Specimen:
    with naming(path.name):
        return _flat([_read(path)])[0]


def read_cohort(
    path: Path,
    table: Path | None = None,
    *,
    labels: bool = False,
    limits: Limits | None = None,
    observe: Observer = unobserved,
) -> Cohort:
    rows = list(csv.DictReader((table or path / "subjects.csv").read_text().splitlines()))
    specimens: dict[str, dict] = {}
    findings = []
    for row in rows:
        try:
            mesh = _read(path / row["file"])["shape"]
            specimens.setdefault(row["subject"], {})[row.get("object", "shape")] = mesh
        except FileError as error:
            fault = f"{row['file']} {error.fault}."
            findings.append(Finding("error", "unreadable", row["subject"], fault, error.cure))
    names = [name for name in specimens if name not in {each.subject for each in findings}]
    first = {row["subject"]: row for row in rows}
    columns = [column for column in rows[0] if column not in ("subject", "file", "object")]
    values = {column: [first[name][column] for name in names] for column in columns}
    return Cohort(names, _flat([specimens[name] for name in names]), values, findings)

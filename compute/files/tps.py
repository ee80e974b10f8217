"""TPS, as tpsDig writes it: each specimen is `LM=`, its points, and lines of `KEY=value`."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from compute.files.contents import (
    SINGLE_OBJECT,
    Contents,
    Entry,
    FileError,
    Request,
    Stored,
    polylines,
)
from compute.files.text import Row, count_in, not_expected, numbers_in, points_in, read_rows
from compute.shapes.mesh import Points, landmarks

KEYED = re.compile(r"([A-Za-z]+3?) ?= ?(.*)")
UNPLACED, SMALL_GRID = -1, 20


@dataclass
class _Run:
    """A count and the points under it."""

    heading: Row
    count: int
    closed: bool = False
    rows: list[Row] = field(default_factory=list)


@dataclass
class _Record:
    runs: list[_Run]
    """The landmarks, then each curve."""
    keys: dict[str, Row] = field(default_factory=dict)

    def text(self, key: str) -> str:
        return self.keys[key].cells[0] if key in self.keys else ""

    def in_outlines(self) -> bool:
        """Outlines are closed and curves are open. The later of the two keys holds."""
        return [key for key in self.keys if key in ("CURVES", "OUTLINES")][-1:] == ["OUTLINES"]


def read_tps(path: Path, request: Request) -> Contents:
    records = _records(read_rows(path, request.limits))
    request.limits.require("subjects", len(records))
    runs = [run for record in records for run in record.runs]
    rows = [row for run in runs for row in _whole(run)]
    if not rows:
        raise FileError("holds no points", "Each specimen starts with LM= and its count.")
    stored = points_in(rows, len(rows[0].cells))
    points = _without_unplaced(stored)
    parts = iter(np.split(points, np.cumsum([run.count for run in runs])))
    entries = [_entry(record, [next(parts) for _ in record.runs]) for record in records]
    first = Stored("landmarks", points.shape[1], runs[0].count, 0, stored[0].tolist())
    return Contents(entries, first)


def _records(rows: list[Row]) -> list[_Record]:
    records: list[_Record] = []
    for row in rows:
        keyed = KEYED.fullmatch(" ".join(row.cells))
        key, value = (keyed[1].upper(), keyed[2]) if keyed else ("", "")
        count, _, name = value.partition(" ")
        if key in ("LM", "LM3"):
            records.append(
                _Record([_Run(row, count_in(row, count))], {"ID": Row(row.line, [name])})
            )
        elif not records:
            continue
        elif key == "POINTS":
            records[-1].runs.append(_Run(row, count_in(row, count), records[-1].in_outlines()))
        elif key:
            records[-1].keys[key] = Row(row.line, [value])
        elif not row.cells[0].startswith(("#", "'", '"')):
            records[-1].runs[-1].rows.append(row)
    return records


def _whole(run: _Run) -> list[Row]:
    if len(run.rows) != run.count:
        heading = f"{' '.join(run.heading.cells)[:40]} on line {run.heading.line}"
        cure = "Correct the count, or use a whole copy if the file was cut short."
        raise FileError(f"has {len(run.rows):,} points under {heading}", cure)
    return run.rows


def _without_unplaced(points: Points) -> Points:
    """tpsDig writes -1 on every axis for a skipped landmark. On a small grid, -1 is a place."""
    unplaced = (points == UNPLACED).all(axis=1)
    placed = points[~unplaced]
    is_grid = (placed == UNPLACED).any() and not (np.abs(placed) > SMALL_GRID).any()
    return points if is_grid else np.where(unplaced[:, None], np.nan, points)


def _entry(record: _Record, parts: list[Points]) -> Entry:
    scale = _scale(record)
    marks, *chains = (part * (scale or 1) for part in parts)
    objects = {"landmarks": landmarks(marks)} if len(marks) else {}
    if any(map(len, chains)):
        objects["curves"] = polylines(chains, [run.closed for run in record.runs[1:]])
    if len(objects) < 2:
        objects = {SINGLE_OBJECT: next(iter(objects.values()), landmarks(marks))}
    image = record.text("IMAGE").replace("\\", "/").rpartition("/")[2]
    name = record.text("ID") or image.rpartition(".")[0] or image
    return Entry(objects, name, {"image": image} if image else {}, scaled=scale is not None)


def _scale(record: _Record) -> float | None:
    if "SCALE" not in record.keys:
        return None
    scale = float(numbers_in([record.keys["SCALE"]])[0])
    if scale <= 0:
        raise not_expected(record.keys["SCALE"], "a SCALE above zero")
    return None if np.isnan(scale) else scale

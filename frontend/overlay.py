"""A whole cohort in one scene. However large it is, the scene stays within a fixed budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from compute.shapes.cohort import Cohort
from compute.shapes.mesh import Kind, Mesh, Points, Specimen
from frontend.sketch import cell_counts, sketch_specimen
from frontend.theme import SUBJECT, Trace, object_colour
from frontend.traces import Style, merged, mesh_trace, stroke_weight

BUDGETS: Mapping[Kind, int] = {"surface": 60_000, "curves": 40_000, "landmarks": 10_000}
"""Cells of each kind, over all subjects."""
MOST_REDUCTION = 8
"""Rather than thin every subject by more than this, leave some out."""
ENOUGH_CELLS: Mapping[Kind, int] = {"surface": 3000, "curves": 4000, "landmarks": 1000}
"""Any subject can be recognised from this many."""
MOST_SUBJECTS = 1000
MOST_CELLS_READ = 10_000_000


@dataclass(frozen=True, eq=False)
class Overlay:
    traces: list[Trace]
    points: Points


def subjects_drawn(cohort: Cohort) -> list[str]:
    """Those without an error or, of too many, those with a warning and an even sample of the rest.

    When every subject has an error, they are all that there is to look at.
    """
    faulty, doubtful = (
        {finding.subject for finding in cohort.findings if finding.severity == severity}
        for severity in ("error", "warning")
    )
    names = [name for name in cohort.names if name not in faulty] or list(cohort.names)
    if not names:
        return []
    room = _room([cohort.specimens[cohort.names.index(name)] for name in _spread(names, 5)])
    first = _spread([name for name in names if name in doubtful], max(room // 2, 1))
    return first + _spread([name for name in names if name not in first], room - len(first))


def overlay(
    specimens: Sequence[Specimen],
    drawn: Mapping[int, int],
    objects: Sequence[str],
    dimension: int,
) -> Overlay:
    """One trace for each object. `drawn` maps places in `specimens` to the numbers clicks pick."""
    budgets = {kind: max(budget // max(len(drawn), 1), 1) for kind, budget in BUDGETS.items()}
    groups: dict[tuple[str, Kind], dict[int, Mesh]] = {}
    for place, number in drawn.items():
        for name, mesh in _drawable(specimens[place], dimension, budgets).items():
            groups.setdefault((name, mesh.kind), {})[number] = mesh
    traces, points = [], [np.empty((0, dimension))]
    for (name, kind), meshes in groups.items():
        whole = merged(list(meshes.values()))
        colour = object_colour(objects.index(name) if name in objects else len(objects))
        opacity = 0.2 if kind == "surface" else 0.9 if len(drawn) < 300 else 0.5
        subjects = np.repeat(list(meshes), [len(mesh.points) for mesh in meshes.values()])
        style = Style(colour, opacity, 0.8 * stroke_weight(whole))
        traces.append(mesh_trace(whole, style, subjects=subjects))
        points.append(whole.points)
    return Overlay(traces, np.concatenate(points))


def highlight(specimen: Specimen, dimension: int) -> list[Trace]:
    meshes = _drawable(specimen, dimension, BUDGETS).values()
    return [mesh_trace(mesh, Style(SUBJECT, weight=1.3 * stroke_weight(mesh))) for mesh in meshes]


def _drawable(specimen: Specimen, dimension: int, budgets: Mapping[Kind, int]) -> dict[str, Mesh]:
    """Before it is checked, a subject may have other axes than the rest, or no sound cell."""
    alike = {name: mesh for name, mesh in specimen.items() if mesh.dimension == dimension}
    sketches = sketch_specimen(alike, budgets)
    return {name: each.mesh for name, each in sketches.items() if len(each.kept)}


def _room(samples: Sequence[Specimen]) -> int:
    """How many subjects like these fit in the budgets."""
    limits = [MOST_SUBJECTS]
    for kind, cells in (item for each in samples for item in cell_counts(each).items() if item[1]):
        fewest = cells if kind == "landmarks" else max(cells // MOST_REDUCTION, min(cells, 40))
        limits += [BUDGETS[kind] // min(fewest, ENOUGH_CELLS[kind]), MOST_CELLS_READ // cells]
    return max(min(limits), 2)


def _spread(names: Sequence[str], count: int) -> list[str]:
    places = np.linspace(0, len(names) - 1, min(count, len(names))).round()
    return [names[int(place)] for place in places]

"""Which landmark of one subject is which of another, where their files name them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from compute.files.names import folded, listed
from compute.shapes.findings import Finding
from compute.shapes.mesh import Mesh, landmarks

CODE = "landmark-order"
Names = tuple[str, ...]


def usual_names(meshes: Sequence[Mesh]) -> Names:
    """The fullest list, and any other name that most subjects have.

    Empty unless subjects share names: labels such as `ape7_nasion` would identify one of them.
    """
    votes = Counter(mesh.names for mesh in meshes if mesh.names)
    holders = Counter(_key(name) for mesh in meshes for name in mesh.names)
    shared = {key for key, count in holders.items() if count >= min(2, len(meshes))}

    def rank(names: Names) -> tuple[int, int, Names]:
        return len(shared & set(map(_key, names))), votes[names], names

    fullest = max(votes, key=rank) if shared else ()
    spellings = {_key(name): name for names in sorted(votes) for name in names}
    common = {key for key in shared if 2 * holders[key] > votes.total()}
    return (*fullest, *(spellings[key] for key in sorted(common - set(map(_key, fullest)))))


def in_order_of(usual: Names, mesh: Mesh, subject: str) -> tuple[Mesh, list[Finding]]:
    """With a row for each usual name. Landmarks that have none of them correspond by number."""
    if mesh.kind != "landmarks":
        return mesh, []
    wanted, own = list(map(_key, usual)), list(map(_key, mesh.names))
    rows = {key: row for row, key in enumerate(own)}
    found = [rows[key] for key in wanted if key in rows]
    unknown = [mesh.names[row] for row in sorted(set(range(len(own))) - set(found))]
    in_place = all(rows.get(key, place) == place for place, key in enumerate(wanted))
    if not found or (in_place and len(own) == len(wanted)):
        return landmarks(mesh.points, usual if len(usual) == len(mesh.points) else ()), []
    if unknown and (lacking := [name for name in usual if _key(name) not in rows]):
        fault = f"Has the landmarks {listed(unknown)}, where the others have {listed(lacking)}."
        cure = "Name them as the others do, or exclude it."
        return landmarks(mesh.points), [Finding("error", CODE, subject, fault, cure)]
    points = np.full((len(usual), mesh.dimension), np.nan)
    points[[key in rows for key in wanted]] = mesh.points[found]
    repairs = {}
    if found != sorted(found):
        repairs["Lists its landmarks in another order."] = "They are matched by name."
    if unknown:
        repairs[f"Has {listed(unknown)}, which the others lack."] = "Left out."
    findings = [Finding("repaired", CODE, subject, *each) for each in repairs.items()]
    return landmarks(points, usual), findings


def _key(name: str) -> str:
    return " ".join(folded(name).replace("_", " ").split())

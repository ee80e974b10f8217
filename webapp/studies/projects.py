"""Deformetrica's files among a study's: what can be run on them, and whose shapes they hold."""

import re
from pathlib import Path

from compute.files.formats import stem_of, suffix_of
from compute.shapes.findings import Finding

SIGNS = {"project": r".*(model|data_set).*\.xml", "output": r".*Atlas__EstimatedParameters__.*"}
OUTPUT = re.compile(r"\w+?__(EstimatedParameters|Reconstruction|flow|GeodesicFlow)__.+")
RECONSTRUCTION = re.compile(r"\w+Atlas__Reconstruction__(?P<object>.+)__subject_(?P<subject>\w.*)")
NO_SHAPES = {"", ".csv", ".tsv", ".txt", ".xlsx"}
"""Beside outputs these are tables, as Deformetrica reads shapes from none of them."""
STAND_INS = Finding(
    "note",
    "reconstructions",
    "",
    "These shapes are Deformetrica's reconstructions, and not the subjects' own.",
    "Import the output to study its atlas. To build another, add the subjects' files.",
)


def signs_in(source: Path | None) -> dict[str, bool]:
    names = [path.name for path in source.rglob("*")] if source else []
    return {
        key: any(re.fullmatch(sign, name, re.IGNORECASE) for name in names)
        for key, sign in SIGNS.items()
    }


def clear_outputs(folder: Path) -> list[Finding]:
    """Outputs are no subjects. If there is nothing else, the reconstructions stand in for those.

    They give the table its rows, so that an imported atlas can be given groups.
    """
    files = [path for path in folder.rglob("*") if path.is_file()]
    outputs = {
        path: RECONSTRUCTION.fullmatch(stem_of(path.name))
        for path in files
        if OUTPUT.fullmatch(path.name)
    }
    alone = {suffix_of(path.name) for path in files if path not in outputs} <= NO_SHAPES
    kept = {path: named for path, named in outputs.items() if named and alone}
    several = len({named["object"] for named in kept.values()}) > 1
    for path, named in kept.items():
        stem = f"{named['subject']}/{named['object']}" if several else named["subject"]
        place = folder / f"{stem}{suffix_of(path.name)}"
        place.parent.mkdir(exist_ok=True)
        path.replace(place)
    for path in outputs.keys() - kept.keys():
        path.unlink()
    return [STAND_INS] if kept else []

"""The tables and the methods of a result, cut down to what this reader may have."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from compute.analyses.child import ChildResult, Sheet
from compute.analyses.exports import sheets
from compute.analyses.fit_result import FitResult
from compute.analyses.methods import methods_text
from compute.analyses.results import Result
from compute.files.tables import write_csv
from frontend.access import current_access
from frontend.subjects import covariates

Writer = Callable[[Path], object]

OF_SINGLE_SHAPES = {"momenta"}


def tables_of(result: Result) -> dict[str, Writer]:
    """By the stem of the file's name. Rows are made when the file is written, if they can be."""
    if isinstance(result, FitResult):
        names = ["momenta", "control_points"]
    elif isinstance(result, ChildResult):
        names = [path.stem for path in sorted(result.folder.glob("tables/*.csv"))]
    else:
        files = sorted(result.folder.glob("*.csv"))
        return {f"{result.analysis}_{path.stem}": partial(shutil.copy, path) for path in files}
    withheld = () if current_access().disclosure.shapes else OF_SINGLE_SHAPES
    return {
        name if name == result.analysis else f"{result.analysis}_{name}": partial(
            _write, result, name
        )
        for name in names
        if name not in withheld
    }


def methods_of(results: Sequence[Result]) -> str:
    if isinstance(results[0], FitResult):
        return methods_text(*results)
    path = results[0].folder / "methods.txt"
    return path.read_text("utf-8") if path.exists() else ""


def _write(result: Result, name: str, path: Path) -> None:
    sheet = sheets(result, current_access().disclosure.names)[name]
    write_csv(path, *(_disclosed(sheet, result) if isinstance(result, ChildResult) else sheet))


def _disclosed(sheet: Sheet, result: ChildResult) -> Sheet:
    """A table of subjects repeats the columns that the result used."""
    withheld = set(result.table) - set(covariates())
    kept = [place for place, title in enumerate(sheet.header) if not place or title not in withheld]
    return Sheet([sheet.header[k] for k in kept], [[row[k] for k in kept] for row in sheet.rows])

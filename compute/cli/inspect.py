"""`anatlas inspect`."""

import json
import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from compute.cli.options import Labels, Table
from compute.cli.progress import progress_bar
from compute.errors import InputError
from compute.files.cohorts import cohort_of, gather
from compute.files.contents import Request
from compute.files.limits import Limits
from compute.files.names import listed
from compute.progress import Observer, unobserved
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding

Report = dict[str, Any]
SEVERITIES = ("error", "warning", "repaired", "note")


def command(
    path: Annotated[Path, typer.Argument(help="A file, a folder or a zip.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    table: Table = None,
    labels: Labels = None,
    check: Annotated[
        bool, typer.Option(help="Also make the checks that precede an atlas. No file is changed.")
    ] = True,
) -> None:
    """Say what a file or a cohort holds, and what is wrong with it."""
    with progress_bar() if sys.stderr.isatty() else nullcontext(unobserved) as observe:
        report = describe(path, table, labels=labels, check=check, observe=observe)
    typer.echo(json.dumps(report, indent=2) if as_json else "\n".join(_lines(report)))
    if unread := [each["subject"] for each in report["findings"] if each["code"] == "unreadable"]:
        raise InputError(f"{listed(unread)} could not be read. The findings say why.")


def describe(
    path: Path,
    table: Path | None = None,
    *,
    labels: bool | None = None,
    check: bool = True,
    observe: Observer = unobserved,
) -> Report:
    """The first specimen as its file stores it, then the cohort as Anatlas takes it."""
    is_project = path.name.lower() == "model.xml" and path.is_file()
    request = Request(Limits.from_environment(), labels)
    gathered = gather(path.parent if is_project else path, table, request, observe)
    cohort = cohort_of(gathered)
    if not len(cohort):
        raise InputError("\n".join(f"{each.fault} {each.repair}" for each in cohort.findings))
    first = next(each for each in gathered.subjects if not each.errors).parts[0].contents
    findings = _checked(cohort, observe) if check else cohort.findings
    stored = asdict(first.stored)
    if not all(map(math.isfinite, stored["first_point"] or ())):
        stored["first_point"] = None
    if is_project:  # Deformetrica's: the data set beside the model names the subjects.
        axes = (mesh.dimension for mesh in cohort.specimens[0].values())
        stored |= {"kind": "project", "dimension": next(axes, first.stored.dimension)}
    return {
        **stored,
        "frame": first.frame or None,
        "specimens": len(cohort),
        "objects": {
            name: {
                "kind": "image" if mesh.image else mesh.kind,
                "dimension": mesh.dimension,
                "points": len(mesh.points),
                "cells": len(mesh.cells),
            }
            for name, mesh in cohort.specimens[0].items()
        },
        "subjects": list(cohort.names),
        "table": {column: list(values) for column, values in cohort.table.items()},
        "findings": [
            asdict(each) for each in sorted(findings, key=lambda f: SEVERITIES.index(f.severity))
        ],
    }


def _checked(cohort: Cohort, observe: Observer) -> list[Finding]:
    from compute.kernels.threads import using_threads
    from compute.preparation.prepare import prepare
    from compute.preparation.settings import PreparationSettings

    with using_threads():
        return list(prepare(cohort, PreparationSettings(), observe).cohort.findings)


def _lines(report: Report) -> Iterator[str]:
    yield f"{'Kind':<11}{report['kind']}" + (f" ({report['frame']})" if report["frame"] else "")
    yield f"{'Specimens':<11}{report['specimens']:,}: {listed(report['subjects'], 3)}"
    if report["kind"] == "image":
        yield f"{'Size':<11}{' x '.join(map(str, report['points']))}"
    for name, each in report["objects"].items():
        if each["kind"] == "image":
            yield f"{'Object':<11}{name}: image in {each['dimension']}D"
            continue
        cells = {"curves": "segments", "surface": "triangles"}.get(each["kind"])
        counts = f"{each['points']:,} points" + (f", {each['cells']:,} {cells}" if cells else "")
        yield f"{'Object':<11}{name}: {each['kind']} in {each['dimension']}D, {counts}"
    if groups := Counter(filter(None, report["table"].get("group", ()))):
        yield f"{'Groups':<11}{listed([f'{name} ({count})' for name, count in groups.items()])}"
    if report["table"]:
        yield f"{'Columns':<11}{listed(list(report['table']))}"
    yield f"{'Findings':<11}{len(report['findings']) or 'none'}"
    for each in report["findings"]:
        yield f"  {each['severity']:<9}{Finding(**each)}"

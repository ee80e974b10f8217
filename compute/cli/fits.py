"""What the commands that fit have in common: two options, and the report at the end."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from compute.analyses.fit_result import FitResult

ControlPoints = Annotated[
    Path | None, typer.Option(help="A text file of first control points, one to a row.")
]
_FINDINGS_SHOWN = 20


def report(result: "FitResult") -> None:
    findings = sorted(result.cohort.findings, key=lambda finding: finding.severity != "warning")
    shown = max(_FINDINGS_SHOWN, sum(finding.severity == "warning" for finding in findings))
    for finding in findings[:shown]:
        typer.echo(f"[{finding.severity}] {finding}")
    if len(findings) > shown:
        typer.echo(f"{len(findings) - shown} more findings are in subjects.json.")
    summary = result.summary
    before, after = (sum(each) / len(each) for each in summary["distances"].values())
    typer.echo(
        f"{summary['stop_message']}\n"
        f"Objective {summary['objective']:.6g} after {summary['iterations']} iterations, "
        f"in {summary['fit_seconds']:.1f} s on the {summary['device']}.\n"
        f"Mean distance to the subjects: {before:.3g} undeformed, {after:.3g} fitted.\n"
        f"The result is in {result.folder}"
    )

"""What the commands that fit have in common: their inputs, and the report at the end."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from compute.analyses.fit_result import FitResult
from compute.analyses.results import claim_folder
from compute.cli.progress import progress_bar, show_findings
from compute.files import cohorts
from compute.preparation.settings import FitSettings

Answer = TypeVar("Answer")
CohortPath = Annotated[Path, typer.Argument(help="A folder, a zip or a file of many specimens.")]
Template = Annotated[
    Path | None, typer.Option(help="The first template; by default a central subject.")
]
ControlPoints = Annotated[
    Path | None, typer.Option(help="A text file of first control points, one to a row.")
]


def fit_cohort(
    analysis: Callable[..., Answer],
    cohort: Path,
    out: Path,
    settings: FitSettings,
    table: Path | None,
    labels: bool | None,
    template: Path | None,
    control_points: Path | None,
) -> Answer:
    claim_folder(out)
    with progress_bar() as observe:
        return analysis(
            cohorts.read_cohort(cohort, table, labels=labels, observe=observe),
            out,
            settings,
            observe,
            template=cohorts.read_specimen(template, labels=labels) if template else None,
            control_points=cohorts.read_points(control_points) if control_points else None,
        )


def report(result: FitResult) -> None:
    show_findings(result.cohort.findings)
    summary = result.summary
    before, after = (sum(each) / len(each) for each in summary["distances"].values())
    typer.echo(
        f"{summary['stop_message']}\n"
        f"Objective {summary['objective']:.6g} after {summary['iterations']} iterations, "
        f"in {summary['fit_seconds']:.1f} s on the {summary['device']}.\n"
        f"Mean distance to the subjects: {before:.3g} undeformed, {after:.3g} fitted.\n"
        f"The result is in {result.folder}"
    )

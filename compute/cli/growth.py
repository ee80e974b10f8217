"""`anatlas growth`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.growth_result import MatchingResult
from compute.analyses.growth_settings import GrowthSettings, InferenceSettings
from compute.cli.options import Out, Table, with_settings
from compute.cli.progress import progress_bar, show_findings
from compute.errors import InputError
from compute.shapes.findings import Finding


def report_findings(result: MatchingResult) -> None:
    findings = [Finding(**each) for each in result.subjects["findings"]]
    show_findings(each for each in findings if each.severity != "note")


@with_settings(InferenceSettings)
def command(
    source: Annotated[
        str, typer.Argument(help="A landmark file; with --cohort, a subject or a value of --by.")
    ],
    target: Annotated[str, typer.Argument(help="The same for the shape that it grew into.")],
    out: Out,
    settings: InferenceSettings,
    cohort: Annotated[
        Path | None, typer.Option(help="A folder, a zip or a file of many specimens.")
    ] = None,
    table: Table = None,
) -> None:
    """Find where growth happened between two sets of landmarks, two stages or two groups."""
    from compute.analyses.growth import find_growth
    from compute.analyses.results import claim_folder
    from compute.files.cohorts import read_cohort, read_files

    if not cohort and (settings.by or settings.paired_by or settings.mirror or table):
        raise InputError("Columns and tables belong to a cohort. Name it with --cohort.")
    claim_folder(out)
    ends = {"source": source, "target": target} if cohort else {}
    with progress_bar() as observe:
        paths = [Path(source), Path(target)]
        subjects = read_cohort(cohort, table, observe=observe) if cohort else read_files(paths)
        result = find_growth(subjects, out, GrowthSettings.parse(dict(settings) | ends), observe)
    report_findings(result)
    sentences = [result.summary[key] for key in ("evidence", "stability", "mixing")]
    typer.echo("\n".join([*result.summary["notes"], *filter(None, sentences)]))
    typer.echo(f"The result is in {result.folder}")

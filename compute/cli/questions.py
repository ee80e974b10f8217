"""What the commands that ask something of an atlas have in common."""

from pathlib import Path
from typing import Annotated, Any

import typer

from compute.analyses.child import ChildResult
from compute.analyses.fit_result import FitResult
from compute.analyses.inquiry import open_atlas
from compute.analyses.results import Analysis
from compute.cli.options import Command, Out, with_settings
from compute.cli.progress import progress_bar, show_findings
from compute.preparation.settings import Settings

AtlasFolder = Annotated[Path, typer.Argument(help="The folder that `anatlas atlas` wrote.")]
NewTable = Annotated[
    Path | None, typer.Option(help="A table of the atlas's subjects, to use in place of its own.")
]


def command_for(analysis: Analysis) -> Command:
    @with_settings(analysis.settings)
    def command(atlas: AtlasFolder, out: Out, settings: Settings, table: NewTable = None) -> None:
        report(ask(analysis, open_atlas(atlas), out, settings, table))

    return command


def ask(
    analysis: Analysis,
    fit: FitResult,
    out: Path,
    settings: Settings,
    table: Path | None,
    **more: Any,
) -> Any:
    if table:
        from compute.files.subject_table import join_table

        more["table"], findings = join_table(table, fit.cohort.names)
        show_findings(findings)
    with progress_bar() as observe:
        return analysis.run(fit, out, settings, observe, **more)


def report(result: ChildResult) -> None:
    closing = f"The result is in {result.folder}; `anatlas export` writes its tables with names."
    typer.echo(
        "\n".join([*result.notes, result.conclusion, *result.details(result.names), closing])
    )

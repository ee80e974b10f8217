"""Commands that run one analysis on a cohort, and the report on a result of any kind."""

from collections.abc import Iterable
from typing import Any

import typer

from compute.analyses.results import Analysis, claim_folder
from compute.cli import fits
from compute.cli.options import Command, Labels, Out, Table, with_settings
from compute.cli.progress import progress_bar, show_findings
from compute.files.cohorts import read_cohort
from compute.preparation.settings import Settings


def command_for(analysis: Analysis) -> Command:
    @with_settings(analysis.settings)
    def command(
        cohort: fits.CohortPath,
        out: Out,
        settings: Settings,
        table: Table = None,
        labels: Labels = None,
    ) -> None:
        claim_folder(out)
        with progress_bar() as observe:
            read = read_cohort(cohort, table, labels=labels, observe=observe)
            result = analysis.run(read, out, settings, observe)
        report(result)

    return command


def report(result: Any) -> None:
    summary = result.summary
    if result.analysis in ("transport", "longitudinal"):
        show_findings(result.cohort.findings)
        conclusion = summary.get("conclusion") or result.conclusion
        _say([summary.get("stop_message"), conclusion, f"The result is in {result.folder}"])
        return
    if "noise" in summary:
        from compute.analyses.noise import noise_in_words

        _say(noise_in_words(summary))
    _say([getattr(result, "conclusion", None)])
    fits.report(result)


def _say(lines: Iterable[str | None]) -> None:
    for line in filter(None, lines):
        typer.echo(line)

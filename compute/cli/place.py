"""`anatlas place`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.inquiry import open_atlas
from compute.analyses.place import ANALYSIS, PlaceSettings
from compute.cli.options import Labels, Out, with_settings
from compute.cli.progress import show_findings
from compute.cli.questions import AtlasFolder, NewTable, ask, report


@with_settings(PlaceSettings)
def command(
    atlas: AtlasFolder,
    specimens: Annotated[Path, typer.Argument(help="A file, a folder or a zip of new specimens.")],
    out: Out,
    settings: PlaceSettings,
    table: NewTable = None,
    labels: Labels = None,
) -> None:
    """Align new specimens onto a frozen atlas, then register, score and classify them."""
    from compute.files.cohorts import read_cohort

    fit = open_atlas(atlas)
    new = read_cohort(specimens, labels=fit.labels_for(labels))
    result = ask(ANALYSIS, fit, out, settings, table, specimens=new)
    show_findings(result.findings)
    report(result)

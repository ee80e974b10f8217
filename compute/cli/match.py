"""`anatlas match`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.growth_settings import MatchingSettings, PairMatchingSettings
from compute.cli.growth import report_findings
from compute.cli.options import Out, with_settings
from compute.cli.progress import progress_bar
from compute.errors import InputError


def _for_a_result(source: Path, settings: PairMatchingSettings) -> MatchingSettings:
    if source.is_file():
        raise InputError(f"{source} is one shape. Give the file of the shape to reach as well.")
    own = set(MatchingSettings.model_fields)
    if settled := sorted(settings.model_fields_set - own):
        raise InputError(
            f"--{settled[0].replace('_', '-')} was settled when {source} was made. Leave it out, "
            "or give two landmark files."
        )
    return MatchingSettings.parse(settings.model_dump(include=own))


@with_settings(PairMatchingSettings)
def command(
    source: Annotated[Path, typer.Argument(help="A landmark file, or the result of growth.")],
    out: Out,
    settings: PairMatchingSettings,
    target: Annotated[Path | None, typer.Argument(help="The landmarks to reach.")] = None,
) -> None:
    """Match landmarks by LDDMM, by metamorphosis, and with growth at the sites you give."""
    from compute.analyses.growth_scene import GEODESICS
    from compute.analyses.matching import match_again, match_pair
    from compute.files.cohorts import read_files

    with progress_bar() as observe:
        if target:
            result = match_pair(read_files([source, target]), out, settings, observe)
        else:
            result = match_again(source, out, _for_a_result(source, settings), observe)
    report_findings(result)
    for name, each in result.trajectories.items():
        miss = "" if each.exact else f", ending {each.miss:.3g} from the target (RMS)"
        typer.echo(f"Action by {GEODESICS[name]}: {each.action:.6g}{miss}.")
    typer.echo("\n".join([*result.summary["notes"], f"The result is in {result.folder}"]))

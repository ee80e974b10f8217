"""`anatlas compress`."""

from pathlib import Path
from typing import Annotated

import typer

from compute.analyses.compression import CompressionSettings, compress_specimen
from compute.cli.options import Out, with_settings


@with_settings(CompressionSettings)
def command(
    shape: Annotated[Path, typer.Argument(help="A bundle, curves or a surface.")],
    out: Out,
    settings: CompressionSettings,
) -> None:
    """Compress a shape to a few Diracs by matching pursuit."""
    from compute.files.cohorts import read_specimen

    for name, each in compress_specimen(read_specimen(shape), out, settings).items():
        typer.echo(
            f"{name}: {each['cells']:,} cells became {each['diracs']:,} Diracs, "
            f"{each['compression']:.1%} fewer. As a {each['metric']} of width {each['width']:.3g}, "
            f"the error is {each['error']:.1%} of the norm."
        )
    typer.echo(f"The result is in {out}")

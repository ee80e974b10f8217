"""The `anatlas` command. A subcommand's module is imported only when it is the one called."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from compute import __version__
from compute.errors import AnatlasError

COMMANDS = {
    "inspect": "Say what a file or a cohort holds.",
    "atlas": "Prepare a cohort and build its atlas.",
    "register": "Match one shape to another.",
    "sparsity": "List how the fit worsens as control points are removed.",
    "modes": "Find an atlas's principal modes.",
    "texture": "Find the modes of what an atlas leaves unexplained, such as fibre density.",
    "compress": "Compress a bundle or a surface by matching pursuit.",
    "classify": "Classify an atlas's subjects, with cross-validation.",
    "compare": "Test whether groups differ in shape, and map where.",
    "regress": "Test whether shape changes with a number, and map where.",
    "cluster": "Cluster an atlas's subjects.",
    "atypicality": "Score how unusual each subject is.",
    "place": "Place new specimens in a frozen atlas.",
    "growth": "Find where growth happened, from landmarks.",
    "match": "Match landmarks, with growth at the sites you give.",
    "trajectory": "Fit one geodesic to shapes against their age.",
    "longitudinal": "Find each individual's rate of change, for the statistics.",
    "transport": "Carry one change of shape onto another subject or the template.",
    "shoot": "Shoot a result's template along momenta.",
    "noise": "Build an atlas whose noise is estimated from the data.",
    "deformetrica": "Run a Deformetrica project's XML files.",
    "adopt": "Import a Deformetrica output folder as an atlas.",
    "export": "Write a result's tables and its methods paragraph.",
}
"""Each is the `command` of this package's module of that name, or derived from its analysis."""
PLUGINS = {
    "serve": "Start the web app with its workers.",
    "worker": "Start one worker for a server elsewhere.",
    "manage": "Administer a server: backup, restore and Django's own commands.",
}
"""Commands that other packages supply, through the `anatlas.commands` entry points."""


def main(arguments: Sequence[str] | None = None) -> None:
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("--help", "-h", "--version"):
        print(__version__ if name == "--version" else _usage())
    elif name not in COMMANDS | PLUGINS:
        print(f"There is no command '{name}'.\n\n{_usage()}", file=sys.stderr)
        sys.exit(2)
    else:
        # Idle BLAS threads spin, and take cores from ours.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        _require_cache()
        _run(name, rest)


def _require_cache() -> None:
    """Numba keeps its kernels beside the code or in the user's cache, and fails with neither."""
    if "NUMBA_CACHE_DIR" in os.environ or os.access(Path(__file__).parent, os.W_OK):
        return
    from platformdirs import user_cache_path

    cache = user_cache_path("numba")
    nearest = next(each for each in (cache, *cache.parents) if os.access(each, os.F_OK))
    if not os.access(nearest, os.W_OK):
        sys.exit(
            f"Error: compiled kernels cannot be kept in {cache}. "
            "Set NUMBA_CACHE_DIR to a folder that only you can write to."
        )


def _usage() -> str:
    lines = [f"  {name:<14}{sentence}" for name, sentence in (PLUGINS | COMMANDS).items()]
    closing = "`anatlas COMMAND --help` lists a command's options."
    return "\n".join(["Usage: anatlas COMMAND [OPTIONS]", "", *lines, "", closing])


def _load(name: str) -> Callable[..., None]:
    if name in PLUGINS:
        from importlib.metadata import entry_points

        return entry_points(group="anatlas.commands")[name].load()
    if find_spec(f"compute.cli.{name}"):
        return import_module(f"compute.cli.{name}").command
    analysis = import_module(f"compute.analyses.{name}").ANALYSIS
    kind = "questions" if analysis.source == "atlas" else "cohorts"
    command = import_module(f"compute.cli.{kind}").command_for(analysis)
    command.__doc__ = COMMANDS[name]
    return command


def _run(name: str, arguments: list[str]) -> None:
    import typer

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    command = _load(name)
    context = {"help_option_names": ["--help", "-h"], **getattr(command, "context_settings", {})}
    app.command(name, context_settings=context)(command)
    try:
        app(arguments, prog_name=f"anatlas {name}")
    except (AnatlasError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: this machine ran out of memory. Use fewer subjects or wider kernels.")


if __name__ == "__main__":
    main()

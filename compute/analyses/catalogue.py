"""Every analysis by name. Each is imported on first use, since most bring in Numba."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

from compute.analyses.results import Analysis, Result
from compute.errors import InputError

__all__ = ["ANALYSES", "Analysis", "open_result"]

NAMES = (
    "check",
    "preview",
    "atlas",
    "register",
    "sparsity",
    "growth",
    "matching",
    "modes",
    "texture",
    "classify",
    "compare",
    "regress",
    "cluster",
    "atypicality",
    "place",
    "trajectory",
    "longitudinal",
    "transport",
    "noise",
    "deformetrica",
    "adopt",
)
"""The modules of this package that define an `ANALYSIS`."""


class _Catalogue(Mapping[str, Analysis]):
    def __getitem__(self, name: str) -> Analysis:
        if name not in NAMES:
            raise KeyError(name)
        return import_module(f"compute.analyses.{name}").ANALYSIS

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


ANALYSES: Mapping[str, Analysis] = _Catalogue()


def open_result(folder: Path | str) -> Result:
    """The result in this folder, as the class of the analysis that wrote it."""
    name = Result(folder).analysis
    if name not in ANALYSES:
        cure = "Its files are all there is" if name == "compress" else "Upgrade Anatlas to open it"
        raise InputError(f"{folder} holds a result of '{name}'. {cure}.")
    return ANALYSES[name].result(folder)

"""The analyses of `compute` that the web app offers."""

from compute.analyses.catalogue import ANALYSES
from compute.analyses.results import Analysis
from compute.errors import InputError

OFFERED = ("check", "preview", "atlas")


def analysis_named(name: str) -> Analysis:
    if name not in OFFERED:
        raise InputError(f"There is no analysis {name}. Choose one of {', '.join(OFFERED)}.")
    return ANALYSES[name]

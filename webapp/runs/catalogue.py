"""What the web app needs to know of an analysis. All of it is read off the analysis itself."""

import inspect
from typing import Any

from compute.analyses.catalogue import ANALYSES
from compute.analyses.results import Analysis
from compute.errors import InputError
from compute.preparation.settings import Settings
from webapp.runs.models import CHECK

COHORT, FILES = OF_A_STUDY = "cohort", "files"
"""The sources that are a study's own. Any other is the name of an analysis."""
ATLAS = "atlas"
GROWTH = "growth"
PREVIEW = "preview"
OF_FILES = {"deformetrica": "project", "adopt": "output"}
"""What a reading must have seen for each to be offered."""
NEW_SPECIMENS = "specimens"
"""The keyword by which an analysis of a result takes specimens that are not in it."""


def analysis_named(name: str) -> Analysis:
    if name not in ANALYSES:
        raise InputError(f"There is no analysis {name}. Choose one of {', '.join(ANALYSES)}.")
    return ANALYSES[name]


def of_a_study() -> list[Analysis]:
    """Those that a study offers. A check starts by itself, and a preview from the atlas's form."""
    offered = [each for each in ANALYSES.values() if each.name not in (CHECK, PREVIEW)]
    return [each for each in offered if each.source in OF_A_STUDY]


def children_for(kind: str) -> dict[str, Analysis]:
    """Those that can start from this kind of result. New specimens need the very kind."""
    made = ANALYSES[kind].result if kind in ANALYSES else object
    return {
        each.name: each
        for each in ANALYSES.values()
        if each.source not in OF_A_STUDY
        and issubclass(made, needed := ANALYSES[each.source].result)
        and (made is needed or not takes(each, NEW_SPECIMENS))
    }


def takes(analysis: Analysis, keyword: str) -> bool:
    parameter = inspect.signature(analysis.run).parameters.get(keyword)
    return parameter is not None and parameter.kind is parameter.KEYWORD_ONLY


def about(analysis: Analysis) -> str:
    """The first paragraph of its module's docstring."""
    return (inspect.getdoc(inspect.getmodule(analysis.run)) or "").partition("\n\n")[0]


def given_settings(analysis: Analysis, values: dict[str, Any]) -> dict[str, Any]:
    """Validated, and without the defaults of those that were left out."""
    return analysis.settings.parse(values).model_dump(mode="json", exclude_unset=True)


def picked(settings: Settings, kind: str) -> list[str]:
    """The columns, or the subjects, that these settings name."""
    named: list[str] = []
    for key, field in type(settings).model_fields.items():
        extra: Any = field.json_schema_extra or {}
        if extra.get("picks") == kind and (value := getattr(settings, key)):
            named += [value] if isinstance(value, str) else value
    return named

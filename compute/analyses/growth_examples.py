"""The two examples of the selective metamorphosis paper, as a synthetic cohort."""

from typing import Any

from compute.analyses.growth_scene import metric_settings
from compute.metamorphosis.examples import AS_COMPUTED, criss_cross, squeeze
from compute.shapes.cohort import Cohort
from compute.shapes.mesh import landmarks

_PAIRS = {"Criss-cross": criss_cross, "Squeeze": squeeze}
_STAGES = ("before", "after")


def _name(title: str, stage: str) -> str:
    return f"{title.lower()}-{stage}"


EXAMPLES: dict[str, dict[str, Any]] = {
    title: {"model": "paper", "source": _name(title, "before"), "target": _name(title, "after")}
    | metric_settings(AS_COMPUTED)
    for title in _PAIRS
}
"""By title, the growth settings that give the paper's figures."""


def paper_examples() -> Cohort:
    rows = [(title, stage) for title in _PAIRS for stage in _STAGES]
    specimens = [{"shape": landmarks(end.T)} for make in _PAIRS.values() for end in make()]
    examples, stages = zip(*rows, strict=True)
    return Cohort([_name(*row) for row in rows], specimens, {"example": examples, "stage": stages})

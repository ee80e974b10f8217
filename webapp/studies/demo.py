"""The demo studies. They are begun before anyone has an account, so their results come early."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from compute.analyses.growth_examples import EXAMPLES, paper_examples
from compute.shapes.cohort import Cohort
from compute.shapes.synthetic import demo_cohort
from webapp.accounts.models import User
from webapp.runs.models import Run
from webapp.runs.pipeline import analyses_of, queue_analysis, queue_reading
from webapp.studies.models import Role, Study


@dataclass(frozen=True)
class Demo:
    name: str
    about: str
    cohort: Callable[[], Cohort]
    analysis: str
    runs: dict[str, dict[str, Any]]
    """The settings of those that are started for the user, by title."""


DEMOS = {
    "atlas": Demo(
        "Demo study",
        "This cohort is synthetic: two groups of eight, with three structures each. The patients "
        "carry a planted bulge on the hippocampus. Its first atlas was started for you.",
        demo_cohort,
        "atlas",
        {"Atlas 1": {}},
    ),
    "growth": Demo(
        "Growth examples",
        "These shapes are synthetic: the two examples of the selective metamorphosis paper by "
        "Bock, Arnaudon and Cotter. A search for growth was started on each, with its settings.",
        paper_examples,
        "growth",
        EXAMPLES,
    ),
}


@transaction.atomic
def begin_demo() -> None:
    if not User.objects.exists() and not Study.objects.exists():
        for key, demo in DEMOS.items():
            queue_reading(Study.objects.create(name=demo.name, demo=key))


def start_demo_runs(reading: Run) -> None:
    demo = DEMOS.get(reading.study.demo)
    if demo and not analyses_of(reading.study).exists():
        for title, settings in demo.runs.items():
            queue_analysis(reading, None, demo.analysis, settings, title)


def adopt_demo(user: User) -> None:
    for study in Study.objects.filter(members=None).exclude(demo=""):
        study.members.create(user=user, role=Role.OWNER)

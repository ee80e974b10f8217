"""What a fit would use and cost, known before it is queued."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.db.models import Max

from compute.analyses.check import CheckResult
from compute.errors import InputError
from compute.preparation.settings import FitSettings
from webapp.runs import pipeline
from webapp.runs.catalogue import analysis_named
from webapp.runs.queues import living_workers, queue_for
from webapp.storage import local_folder
from webapp.studies.models import Study
from webapp.wording import megabytes_in_words

if TYPE_CHECKING:
    from compute.preparation.plan import Plan


@dataclass(frozen=True)
class Forecast:
    """The settings that an atlas would use, with every suggestion filled in, and their cost."""

    settings: dict[str, Any]
    control_points: int
    seconds: float
    megabytes: float


def is_forecast(name: str) -> bool:
    """Whether the analysis has the settings of an atlas, and so about its needs."""
    return set(FitSettings.model_fields) <= set(analysis_named(name).settings.model_fields)


def forecast(study: Study, values: dict[str, Any]) -> Forecast:
    check = pipeline.standing_of(study).checked
    if check is None:
        raise InputError("Suggestions appear once the cohort has been checked.")
    plan = _plan(check.result, values)
    resolved = plan.settings.model_dump(mode="json")
    return Forecast(resolved, len(plan.control_points), plan.seconds, plan.megabytes)


def require_memory(study: Study, name: str, values: dict[str, Any]) -> None:
    """Refuse a fit that no worker of its queue could hold."""
    check = pipeline.standing_of(study).checked
    workers = living_workers().filter(queue=queue_for(name, values))
    most = workers.aggregate(most=Max("megabytes"))["most"]
    if not (is_forecast(name) and most and check) or check.findings.filter(severity="error"):
        return
    if (needed := _plan(check.result, values).megabytes) > most:
        raise InputError(
            f"This run would need about {megabytes_in_words(needed)} of memory, and the largest "
            f"worker has {megabytes_in_words(most)}. Raise the deformation width, or build the "
            "atlas on fewer subjects and place the others in it."
        )


def _plan(check: str, values: dict[str, Any]) -> "Plan":
    own = {key: value for key, value in values.items() if key in FitSettings.model_fields}
    return _last_plan(check, FitSettings.parse(own).model_dump_json())


@lru_cache(maxsize=1)  # A plan holds its cohort.
def _last_plan(check: str, settings: str) -> "Plan":
    return CheckResult(local_folder(check)).plan(FitSettings.model_validate_json(settings))

"""The order of a study's runs: its files are read, then the cohort is checked and analysed."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from webapp.accounts.models import User
from webapp.runs import protocol
from webapp.runs.catalogue import analysis_named
from webapp.runs.models import ACTIVE, CHECK, PREPARING, READ, Run, State
from webapp.storage import delete_folder
from webapp.studies.models import Study
from webapp.studies.projects import STAND_INS
from webapp.studies.table import snapshot


@dataclass(frozen=True)
class Standing:
    """A study's latest reading, and the latest check of that reading."""

    reading: Run | None
    check: Run | None

    @property
    def read(self) -> Run | None:
        return self.reading if self.reading and self.reading.done else None

    @property
    def checked(self) -> Run | None:
        return self.check if self.check and self.check.done else None

    @property
    def stand_ins(self) -> bool:
        """Whether the shapes only give the table its rows, and are not to be fitted."""
        return bool(self.read and self.read.findings.filter(code=STAND_INS.code).exists())

    @property
    def fittable(self) -> bool:
        return bool(self.read and self.read.outcome["subjects"] and not self.stand_ins)

    @property
    def kinds(self) -> dict[str, list[str]]:
        """Those of each object that was read. A stored reading may give only their names."""
        outcome = self.read.outcome if self.read else {}
        found: dict[str, list[str]] = {name: [] for name in outcome.get("objects", ())}
        for name, kind in outcome.get("kinds", ()):
            found.setdefault(name, []).append(kind)
        return found

    @property
    def latest(self) -> Run | None:
        return self.check or self.reading

    @property
    def reporter(self) -> Run | None:
        """The run whose findings count. A check repeats those of its reading."""
        return None if self.latest and self.latest.active else self.checked or self.read


def standing_of(study: Study) -> Standing:
    runs = Run.objects.filter(study=study).order_by("-created")
    reading = runs.filter(analysis=READ).first()
    check = runs.filter(analysis=CHECK, parent=reading).first() if reading else None
    return Standing(reading, check)


def analyses_of(study: Study) -> QuerySet[Run]:
    """The runs on the cohort that members asked for, newest first."""
    own = Run.objects.filter(study=study, question="")
    return own.exclude(analysis__in=PREPARING).order_by("-created")


def preparation_of(study: Study) -> dict[str, Any]:
    """The settings of the study's last check, which later checks and new runs start from."""
    last = Run.objects.filter(study=study, analysis=CHECK).order_by("created").last()
    return last.settings if last else {}


def queue_reading(study: Study, user: User | None = None) -> Run:
    protocol.cancel(Run.objects.filter(study=study, analysis__in=PREPARING))
    return protocol.enqueue(study, user, READ, {"labels": study.labels}, title="Reading the files")


def queue_check(study: Study, user: User | None) -> None:
    """Check the cohort again, unless a reading is still to come and will do so."""
    if reading := standing_of(study).read:
        queue_analysis(reading, user, CHECK, preparation_of(study))


def table_shapes_cohort(study: Study) -> bool:
    """Mirroring is the only way in which the table reaches the geometry."""
    return bool(preparation_of(study).get("mirror"))


def table_changed(study: Study, user: User) -> None:
    if table_shapes_cohort(study):
        queue_check(study, user)


def queue_analysis(
    reading: Run, user: User | None, name: str, settings: dict[str, Any], title: str = ""
) -> Run:
    study = reading.study
    if name == CHECK:
        protocol.cancel(Run.objects.filter(study=study, analysis=CHECK))
        title = "Checking the cohort"
    fields = {"title": title or next_title(study, name), "inputs": snapshot(study)}
    return protocol.enqueue(study, user, name, settings, parent=reading, **fields)


def next_title(study: Study, name: str) -> str:
    taken = list(Run.objects.filter(study=study, analysis=name).values_list("title", flat=True))
    numbered = (f"{analysis_named(name).title} {number}" for number in count(len(taken) + 1))
    return next(each for each in numbered if each not in taken)


def discard_superseded() -> None:
    """Delete the readings and checks that a later one has replaced and no run still needs."""
    later = Run.objects.filter(
        study=OuterRef("study"),
        analysis=OuterRef("analysis"),
        created__gt=OuterRef("created"),
        state=State.DONE,
    )
    needed = Run.objects.filter(parent=OuterRef("pk"), state__in=ACTIVE)
    for run in Run.objects.filter(Exists(later), ~Exists(needed), analysis__in=PREPARING):
        delete_folder(run.key)
        with transaction.atomic():
            run.delete()

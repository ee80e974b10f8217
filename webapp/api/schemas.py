"""What the API takes and gives. Settings are not here: they are the analyses' own models."""

from datetime import datetime
from functools import cache
from typing import Any, Literal
from uuid import UUID

from ninja import Field, Schema

from webapp.runs.models import Run, State
from webapp.runs.queues import position_of, waiting_order
from webapp.sharing.models import Link
from webapp.studies.models import Membership, Role
from webapp.wording import public_address


class Name(Schema):
    name: str


class StudyOut(Schema):
    id: UUID
    name: str
    created: datetime
    demo: str = Field(description="Not empty if its cohort is synthetic.")
    columns: list[str]


class SubjectOut(Schema):
    id: int
    name: str
    readable: bool
    excluded: bool
    values: dict[str, str]


class SubjectChange(Schema):
    excluded: bool | None = None
    values: dict[str, str] = Field({}, description="New values by column. No run is repeated.")


class FindingOut(Schema):
    severity: str
    code: str
    subject: str
    fault: str
    repair: str


class FileIn(Schema):
    path: str = Field(description="Relative, with the folders that it lies in.")
    size: int = Field(ge=0, description="In bytes.")


class FileOut(FileIn):
    id: int


class UploadIn(Schema):
    files: list[FileIn]


class UploadOut(Schema):
    id: UUID
    files: list[FileOut] = Field(description="In the order in which they were announced.")


class ProgressOut(Schema):
    stage: str = ""
    fraction: float | None = None
    seconds_left: float | None = None
    trace: list[tuple[int, float]] = Field([], description="Iteration and objective, thinned.")


class RunOut(Schema):
    id: UUID
    study_id: UUID
    parent_id: UUID | None
    analysis: str
    title: str
    settings: dict[str, Any] = Field(description="Only those that were given.")
    state: State
    created: datetime
    started: datetime | None
    finished: datetime | None
    progress: ProgressOut
    error: str = Field(description="Why it failed.")
    attempt: int = Field(description="How often a worker has taken it; above 1 it was resumed.")
    position: int | None = Field(description="In its queue while it waits; 1 starts next.")
    device: str | None = Field(None, validation_alias="outcome.device")

    @staticmethod
    def resolve_position(run: Run, context: dict[str, Any]) -> int | None:
        return position_of(run, context.setdefault("order_of", cache(waiting_order)))


class SweepIn(Schema):
    analysis: str = "atlas"
    settings: dict[str, Any] = Field({}, description="Those that every run has.")
    vary: str = Field(description="The name of the setting that differs.")
    values: list[float] = Field(min_length=1, description="Each gets a run.")


class StandingOut(Schema):
    reading: RunOut | None = Field(description="The latest reading of the study's files.")
    check: RunOut | None = Field(description="The latest check, which follows each reading.")


class RoleIn(Schema):
    role: Literal["viewer", "editor", "owner"]


class MemberOut(RoleIn):
    username: str = Field(validation_alias="user.username")

    @staticmethod
    def resolve_role(member: Membership) -> str:
        return Role(member.role).name.lower()


class OptIns(Schema):
    names: bool = Field(False, description="Show subjects' names.")
    covariates: bool = Field(False, description="Show every column of the subject table.")
    shapes: bool = Field(False, description="Show individual shapes.")
    downloads: bool = Field(False, description="Offer files of what is shown.")
    view: str = Field("", description="The tab and view to open, as in the page's address.")


class LinkIn(OptIns):
    days: int | None = Field(None, description="Until it expires; by default it does not.")
    children: list[UUID] | None = Field(
        None, description="By default the modes, and the results for the groups last asked about."
    )


class LinkOut(OptIns):
    id: UUID
    run_id: UUID
    url: str
    expires: datetime | None

    @staticmethod
    def resolve_url(link: Link, context: dict[str, Any]) -> str:
        return public_address(context["request"], link.get_absolute_url())

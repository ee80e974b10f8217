"""What the API takes and gives. Settings are not here: they are the analyses' own models."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Field, Schema

from webapp.runs.models import State


class Name(Schema):
    name: str


class StudyOut(Schema):
    id: UUID
    name: str
    created: datetime
    demo: bool = Field(description="Its cohort is synthetic.")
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


class StandingOut(Schema):
    reading: RunOut | None = Field(description="The latest reading of the study's files.")
    check: RunOut | None = Field(description="The latest check, which follows each reading.")

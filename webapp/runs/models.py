import uuid
from pathlib import Path
from typing import Any

from django.conf import settings as django_settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from webapp.storage import local_folder
from webapp.studies.models import Study, Upload

READ = "read"
CHECK = "check"
PREPARING = (READ, CHECK)
"""Runs that a study starts by itself: one reads its files, the next checks the cohort."""


class State(models.TextChoices):
    QUEUED = "queued", "Waiting"
    RUNNING = "running", "Running"
    DONE = "done", "Done"
    FAILED = "failed", "Failed"
    CANCELLED = "cancelled", "Cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Queue(models.TextChoices):
    """Each has its own worker, so that short work never waits behind long work."""

    SHORT = "short"
    LONG = "long"
    GPU = "gpu"


class RunManager(models.Manager["Run"]):
    def get_queryset(self) -> "models.QuerySet[Run]":
        return super().get_queryset().defer("inputs")


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    study = models.ForeignKey(Study, models.CASCADE)
    started_by = models.ForeignKey(django_settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    analysis = models.CharField(max_length=40)
    title = models.CharField(max_length=200)
    parent = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="children",
        help_text="The run whose result this one starts from.",
    )
    settings = models.JSONField(default=dict, help_text="Only those that were given.")
    inputs = models.JSONField(default=dict, help_text="The study as it stood when this was queued.")

    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, help_text="Its new specimens.")
    question = models.CharField(
        max_length=64, blank=True, help_text="For a child: a digest of all that decides its answer."
    )
    asked = models.DateTimeField(default=timezone.now, help_text="When it was last wanted.")

    queue = models.CharField(max_length=20)
    state = models.CharField(max_length=20, choices=State.choices, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0, help_text="How often it has been claimed.")
    losses = models.PositiveIntegerField(default=0, help_text="How often its worker has died.")
    worker = models.CharField(max_length=300, blank=True)
    created = models.DateTimeField(auto_now_add=True)
    published = models.DateTimeField(null=True)
    started = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)

    progress = models.JSONField(default=dict)
    checkpoints = models.JSONField(default=dict, help_text="The stored file of each, by name.")
    error = models.TextField(blank=True)
    result = models.CharField(max_length=200, blank=True, help_text="The key of its folder.")
    size = models.PositiveBigIntegerField(default=0, help_text="Of its result, in bytes.")
    outcome = models.JSONField(default=dict, help_text="The little of the result that lists show.")

    objects = RunManager()
    children: Any
    study_id: uuid.UUID
    parent_id: uuid.UUID | None
    upload_id: uuid.UUID | None
    findings: "models.Manager[RunFinding]"

    class Meta:
        get_latest_by = "created"
        indexes = (
            models.Index(fields=["state", "queue"]),
            models.Index(fields=["queue", "started_by", "started"]),
            models.Index(fields=["study", "analysis", "created"]),
        )

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def key(self) -> str:
        """The folder that holds one sub-folder for each attempt."""
        return f"{self.study_id}/runs/{self.pk}"

    @property
    def work_key(self) -> str:
        """The folder of its checkpoints and parts, which goes when the run ends."""
        return f"{self.key}/work"

    @property
    def folder(self) -> Path:
        return local_folder(self.result)

    @property
    def kind(self) -> str:
        """The analysis whose kind of result it made. An imported project may make an atlas."""
        return self.outcome.get("analysis", self.analysis)

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def done(self) -> bool:
        return self.state == State.DONE


class RunFinding(models.Model):
    """A finding of a run's result, stored gravest first so that thousands can be paged."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="findings")
    severity = models.CharField(max_length=20)
    code = models.CharField(max_length=100)
    subject = models.TextField(blank=True)
    fault = models.TextField()
    repair = models.TextField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.fault


class Part(models.Model):
    """One of a run's independent pieces, which any worker of its queue may take."""

    run = models.ForeignKey(Run, models.CASCADE)
    batch = models.PositiveIntegerField(help_text="Counts the times that its run has split work.")
    number = models.PositiveIntegerField()
    worker = models.CharField(max_length=300, blank=True, help_text="Empty while it is free.")
    checkpoints = models.JSONField(default=dict, help_text="The stored file of each, by name.")
    result = models.CharField(max_length=200, blank=True, help_text="The key of its arrays.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["run", "batch", "number"], name="one_part"),)

    def __str__(self) -> str:
        return f"Part {self.number} of {self.run}"


class Worker(models.Model):
    name = models.CharField(primary_key=True, max_length=300)
    queue = models.CharField(max_length=20)
    megabytes = models.FloatField(help_text="The memory that it may use.")
    heartbeat = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

import uuid
from pathlib import Path

from django.conf import settings as django_settings
from django.db import models
from django.urls import reverse

from webapp.storage import folder_at
from webapp.studies.models import Study

READ = "read"
CHECK = "check"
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
    error = models.TextField(blank=True)
    result = models.CharField(max_length=200, blank=True, help_text="The key of its folder.")
    outcome = models.JSONField(default=dict, help_text="The little of the result that lists show.")

    objects = RunManager()
    findings: "models.Manager[RunFinding]"

    class Meta:
        get_latest_by = "created"
        indexes = (
            models.Index(fields=["state", "queue"]),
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
    def folder(self) -> Path:
        return folder_at(self.result)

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


class Worker(models.Model):
    name = models.CharField(primary_key=True, max_length=300)
    queue = models.CharField(max_length=20)
    heartbeat = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

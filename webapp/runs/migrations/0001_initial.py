# ruff: noqa: RUF012

import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=20)),
                ("megabytes", models.FloatField(help_text="The memory that it may use.")),
                ("heartbeat", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("analysis", models.CharField(max_length=40)),
                ("title", models.CharField(max_length=200)),
                (
                    "settings",
                    models.JSONField(default=dict, help_text="Only those that were given."),
                ),
                (
                    "inputs",
                    models.JSONField(
                        default=dict, help_text="The study as it stood when this was queued."
                    ),
                ),
                (
                    "question",
                    models.CharField(
                        blank=True,
                        help_text="For a child: a digest of all that decides its answer.",
                        max_length=64,
                    ),
                ),
                (
                    "asked",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it was last wanted."
                    ),
                ),
                ("queue", models.CharField(max_length=20)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=20,
                    ),
                ),
                (
                    "attempt",
                    models.PositiveIntegerField(
                        default=0, help_text="How often it has been claimed."
                    ),
                ),
                (
                    "losses",
                    models.PositiveIntegerField(
                        default=0, help_text="How often its worker has died."
                    ),
                ),
                ("worker", models.CharField(blank=True, max_length=300)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("published", models.DateTimeField(null=True)),
                ("started", models.DateTimeField(null=True)),
                ("heartbeat", models.DateTimeField(null=True)),
                ("finished", models.DateTimeField(null=True)),
                ("progress", models.JSONField(default=dict)),
                (
                    "checkpoints",
                    models.JSONField(default=dict, help_text="The stored file of each, by name."),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "result",
                    models.CharField(
                        blank=True, help_text="The key of its folder.", max_length=200
                    ),
                ),
                (
                    "size",
                    models.PositiveBigIntegerField(default=0, help_text="Of its result, in bytes."),
                ),
                (
                    "outcome",
                    models.JSONField(
                        default=dict, help_text="The little of the result that lists show."
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        help_text="The run whose result this one starts from.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="children",
                        to="runs.run",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="studies.study"
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        help_text="Its new specimens.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="studies.upload",
                    ),
                ),
            ],
            options={
                "get_latest_by": "created",
            },
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "batch",
                    models.PositiveIntegerField(
                        help_text="Counts the times that its run has split work."
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "worker",
                    models.CharField(
                        blank=True, help_text="Empty while it is free.", max_length=300
                    ),
                ),
                (
                    "checkpoints",
                    models.JSONField(default=dict, help_text="The stored file of each, by name."),
                ),
                (
                    "result",
                    models.CharField(
                        blank=True, help_text="The key of its arrays.", max_length=200
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="runs.run"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunFinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("severity", models.CharField(max_length=20)),
                ("code", models.CharField(max_length=100)),
                ("subject", models.TextField(blank=True)),
                ("fault", models.TextField()),
                ("repair", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state", "queue"], name="runs_run_state_ea0614_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["queue", "started_by", "started"], name="runs_run_queue_6a9355_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["study", "analysis", "created"], name="runs_run_study_i_c6fb9f_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="part",
            constraint=models.UniqueConstraint(fields=("run", "batch", "number"), name="one_part"),
        ),
    ]

# ruff: noqa: RUF012

import uuid

import django.db.models.deletion
from django.db import migrations, models

import webapp.accounts.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runs", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "secret",
                    models.CharField(default=webapp.accounts.secrets.new_secret, max_length=64),
                ),
                (
                    "view",
                    models.TextField(
                        blank=True, help_text="The tab and view, as the pages write them."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("expires", models.DateTimeField(null=True)),
                ("names", models.BooleanField(default=False)),
                ("covariates", models.BooleanField(default=False)),
                ("shapes", models.BooleanField(default=False)),
                ("downloads", models.BooleanField(default=False)),
                (
                    "children",
                    models.ManyToManyField(
                        help_text="Fixed when it is made.", related_name="+", to="runs.run"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="runs.run",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="studies.study"
                    ),
                ),
            ],
        ),
    ]

import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse


class Study(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=200)
    created = models.DateTimeField(auto_now_add=True)
    demo = models.CharField(max_length=20, blank=True, help_text="Which generated cohort it has.")
    labels = models.BooleanField(
        null=True, help_text="Its volumes hold labels. Null: as they look."
    )
    file_columns = models.JSONField(default=list, help_text="The columns that its files give.")
    added_columns = models.JSONField(default=list, help_text="The columns that members added.")

    members: "models.Manager[Membership]"
    subjects: "models.Manager[Subject]"
    role: int
    """That of the user for whom it was fetched."""

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.pk])

    @property
    def editable(self) -> bool:
        return self.role >= Role.EDITOR

    @property
    def owned(self) -> bool:
        return self.role >= Role.OWNER

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.file_columns, *self.added_columns]))


class Role(models.IntegerChoices):
    """Each role may do all that the lower ones may."""

    VIEWER = 10
    EDITOR = 20
    OWNER = 30


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    role = models.PositiveSmallIntegerField(choices=Role.choices)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "user"], name="one_role_each"),)

    def __str__(self) -> str:
        return f"{self.user} in {self.study}"


class Upload(models.Model):
    """Files sent together. They join the study only once all have arrived."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    study = models.ForeignKey(Study, models.CASCADE)
    sender = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created = models.DateTimeField(auto_now_add=True)
    finished = models.DateTimeField(null=True)
    aside = models.BooleanField(default=False, help_text="For one run, and not of the cohort.")

    files: "models.Manager[StudyFile]"
    study_id: uuid.UUID

    def __str__(self) -> str:
        return f"Upload {self.pk}"

    @property
    def key(self) -> str:
        return f"{self.study_id}/uploads/{self.pk}"


class StudyFile(models.Model):
    """An uploaded file. Its bytes are never changed, even when a later file replaces it."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    path = models.TextField(help_text="Its folders and name, as the sender had them.")
    size = models.PositiveBigIntegerField()
    content = models.FileField(max_length=200, blank=True, help_text="Empty until it arrives.")

    upload_id: uuid.UUID

    def __str__(self) -> str:
        return self.path


class Subject(models.Model):
    """Members' edits lie apart from what the files say, so that reading again loses none."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="subjects")
    name = models.TextField()
    position = models.PositiveIntegerField(null=True, help_text="Null once no file holds it.")
    readable = models.BooleanField(default=True)
    excluded = models.BooleanField(default=False)
    from_files = models.JSONField(default=dict)
    edits = models.JSONField(default=dict)

    study_id: uuid.UUID

    class Meta:
        constraints = (models.UniqueConstraint(fields=["study", "name"], name="one_name_each"),)

    def __str__(self) -> str:
        return self.name

    @property
    def values(self) -> dict[str, str]:
        return self.from_files | self.edits


class Discarded(models.Model):
    """A stored folder or file whose rows are gone. It is listed until its files are gone too."""

    key = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.key

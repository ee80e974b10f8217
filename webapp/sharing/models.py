import uuid
from dataclasses import fields

from django.db import models
from django.urls import reverse
from django.utils import timezone

from frontend.access import EVERYTHING, Disclosure
from webapp.accounts.secrets import new_secret
from webapp.runs.models import Run
from webapp.studies.models import Study


class Link(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    secret = models.CharField(max_length=64, default=new_secret)
    study = models.ForeignKey(Study, models.CASCADE)
    run = models.ForeignKey(Run, models.CASCADE, related_name="links")
    children = models.ManyToManyField(Run, related_name="+", help_text="Fixed when it is made.")
    view = models.TextField(blank=True, help_text="The tab and view, as the pages write them.")
    table = models.JSONField(default=list, help_text="The columns that it shows, fixed likewise.")
    created = models.DateTimeField(auto_now_add=True)
    expires = models.DateTimeField(null=True)

    names = models.BooleanField(default=False)
    covariates = models.BooleanField(default=False)
    shapes = models.BooleanField(default=False)
    downloads = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Link to {self.run}"

    def get_absolute_url(self) -> str:
        """Browsers send a fragment to nobody, so no log or referrer can hold the secret."""
        return f"{reverse('shared', args=[self.pk])}#{self.secret}"

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= timezone.now()

    @property
    def disclosure(self) -> Disclosure:
        return Disclosure(**{each.name: getattr(self, each.name) for each in fields(Disclosure)})

    @property
    def opted_in(self) -> list[str]:
        return [each.name for each in fields(Disclosure) if getattr(self, each.name)]

    @property
    def gives_archive(self) -> bool:
        """The result folder holds names, columns and shapes alike."""
        return self.disclosure == EVERYTHING

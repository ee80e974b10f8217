"""Deleting, now and then, what nothing needs any more."""

from django.conf import settings
from django.core.management import call_command

from webapp import storage
from webapp.runs import broker, pipeline
from webapp.runs.checkpoints import discard_work
from webapp.runs.models import Run
from webapp.studies.discarding import delete_discarded
from webapp.studies.uploads import discard_abandoned_uploads


def tidy() -> None:
    pipeline.discard_superseded()
    discard_work(Run.objects.all())
    discard_abandoned_uploads()
    delete_discarded()
    prune_local_copies()
    settings.DATA.hold_reserve()
    call_command("clearsessions")
    if broker.EMBEDDED:
        broker.prune_delivered()


def prune_local_copies() -> None:
    """Every machine does this, so that no copy outlives a deleted study."""
    results = Run.objects.values_list("result", flat=True)
    storage.prune_copies(lambda keys: set(results.filter(result__in=keys)))
    settings.DATA.clear_abandoned_scratch()

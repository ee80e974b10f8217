"""The Celery app. A message only wakes a worker: the database says what there is to do."""

import logging

from celery import Celery
from django.conf import settings
from kombu.transport.sqlalchemy import Transport

from webapp.runs.models import Queue

WAKE = "anatlas.wake"
EMBEDDED = settings.CELERY_BROKER_URL.startswith("sqla")

log = logging.getLogger(__name__)


class EmbeddedTransport(Transport):
    polling_interval = 0.2


app = Celery("anatlas")
app.config_from_object("django.conf:settings", namespace="CELERY")
if EMBEDDED:
    app.conf.broker_transport = f"{__name__}:EmbeddedTransport"


def wake_workers(queue: str, count: int = 1) -> None:
    try:
        for _ in range(count):
            app.send_task(WAKE, queue=queue)
    except Exception as error:  # Each transport raises its own kinds.
        log.warning("The broker took no message (%s). It will be sent again.", type(error).__name__)


def declare_queues() -> None:
    """Create the broker's tables before several processes race to."""
    with app.connection_for_write() as connection:
        for queue in Queue.values:
            app.amqp.queues[queue](connection.default_channel).declare()


def prune_delivered() -> None:
    """The embedded broker only hides the messages that it has delivered."""
    with app.connection_for_write() as connection:
        channel = connection.default_channel
        with channel.session as session, session.begin():
            session.query(channel.message_cls).filter_by(visible=False).delete()

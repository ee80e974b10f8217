"""The Celery app. A message only wakes a worker: the database says what there is to do."""

from uuid import UUID

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from webapp.runs.models import Queue

PERFORM = "anatlas.perform"


class EmbeddedTransport(Transport):
    polling_interval = 0.2


app = Celery("anatlas")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.broker_transport = f"{__name__}:EmbeddedTransport"


def wake_worker(queue: str, run_id: UUID, attempt: int) -> None:
    app.send_task(PERFORM, [str(run_id), attempt], queue=queue)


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

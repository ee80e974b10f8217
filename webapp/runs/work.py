"""What a worker does with a run."""

import errno
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import close_old_connections, transaction

from compute.analyses.catalogue import open_result
from compute.analyses.results import Result, claim_folder
from compute.checkpoints import sharing
from compute.errors import AnatlasError, InputError
from compute.progress import Observer, Progress
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding
from webapp.runs import children, pipeline, protocol
from webapp.runs.catalogue import COHORT, NEW_SPECIMENS, analysis_named, takes
from webapp.runs.checkpoints import Checkpoints, discard_work
from webapp.runs.heartbeat import ClaimLost, watching
from webapp.runs.models import CHECK, READ, Queue, Run, RunFinding, State
from webapp.runs.parts import Enough, Sharer, run_wanting_help
from webapp.runs.protocol import Claim
from webapp.storage import delete_folder, store_folder
from webapp.studies.demo import DEMOS, start_demo_runs
from webapp.studies.permissions import lock_study
from webapp.studies.reading import read_files
from webapp.studies.table import as_in_snapshot, record_cohort
from webapp.studies.uploads import files_of

GRAVEST_FIRST = ("error", "warning", "repaired", "note")
LISTED = ("subjects", "converged", "stop_message", "device")
"""The entries of a result's summary that the database repeats."""
DISK_FULL = "The server's disk is full. Earlier results are safe. Free some space, then run again."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Made:
    """What the database is to learn of finished work."""

    outcome: dict[str, Any]
    findings: Sequence[Finding] = ()
    cohort: Cohort | None = None


def drain(queue: str, worker: str, abort: Callable[[], None] = lambda: None) -> None:
    """Work until the queue is empty, and no running run has a part to spare."""
    close_old_connections()
    while True:
        if claim := protocol.claim_next(queue, worker):
            perform(claim, abort)
        elif run := run_wanting_help(queue):
            assist(run, worker, abort)
        else:
            return


def assist(run: Run, worker: str, abort: Callable[[], None]) -> None:
    """Repeat another worker's run as far as its parts, and take some of them."""
    running = Run.objects.filter(pk=run.pk, state=State.RUNNING)
    try:
        with (
            TemporaryDirectory() as scratch,
            watching(lambda _: running.exists(), abort) as observe,
            Checkpoints(run, run.checkpoints, lambda _: False).in_use(),
            sharing(Sharer(run, worker, observe)),
        ):
            _analyse(run, Path(scratch, "result"), observe)
    except (ClaimLost, Enough):
        pass
    except Exception as error:
        Claim(run).fail(_reason(error))


def perform(claim: Claim, abort: Callable[[], None] = lambda: None) -> None:
    run, kept = claim.run, False
    try:
        with TemporaryDirectory() as scratch, watching(claim.beat, abort) as observe:
            for earlier in range(1, run.attempt):
                delete_folder(f"{run.key}/{earlier}")
            made = _make(claim, out := Path(scratch, "result"), observe)
            observe(Progress("Storing the result"))
            size = store_folder(out, claim.result_key)
        kept = _record(claim, made, size)
    except ClaimLost:
        pass
    except Exception as error:
        close_old_connections()
        claim.fail(_reason(error))
    # A commit that seemed to fail may have held.
    if not kept and not Run.objects.filter(result=claim.result_key, pk=run.pk).exists():
        delete_folder(claim.result_key)
    discard_work(Run.objects.filter(pk=run.pk))


def _make(claim: Claim, out: Path, observe: Observer) -> Made:
    run = claim.run
    if run.analysis == READ:
        return _read(run, out, observe)
    checkpoints = Checkpoints(run, dict(run.checkpoints), claim.note_checkpoints)
    with checkpoints.in_use(), sharing(Sharer(run, run.worker, observe)):
        result: Any = _analyse(run, out, observe)
    outcome = {key: result.summary[key] for key in LISTED if key in result.summary}
    return Made(outcome, result.after.findings if run.analysis == CHECK else ())


def _read(run: Run, out: Path, observe: Observer) -> Made:
    if demo := DEMOS.get(run.study.demo):
        cohort = demo.cohort()
    else:
        cohort = read_files(files_of(run.study), run.settings["labels"], observe)
    cohort.save(*_cohort_files(claim_folder(out)))
    objects = list(dict.fromkeys(name for each in cohort.specimens for name in each))
    return Made({"subjects": len(cohort), "objects": objects}, cohort.findings, cohort)


def _analyse(run: Run, out: Path, observe: Observer) -> Result:
    analysis, values, more = analysis_named(run.analysis), dict(run.settings), dict[str, Any]()
    if run.parent is None:
        raise InputError("The study's files have changed since this run was queued. Start another.")
    if values.get("device") == "gpu" and run.queue != Queue.GPU:
        values["device"] = "auto"
    if takes(analysis, "table"):
        more["table"] = dict(run.inputs["table"])
    if run.upload:
        more[NEW_SPECIMENS] = read_files(run.upload.files.order_by("pk"), run.study.labels, observe)
    folder = run.parent.folder
    source = _cohort_for(run, folder) if analysis.source == COHORT else open_result(folder)
    return analysis.run(source, out, analysis.settings.parse(values), observe, **more)


def _cohort_for(run: Run, reading: Path) -> Cohort:
    cohort = as_in_snapshot(Cohort.load(*_cohort_files(reading)), run.inputs)
    if not len(cohort):
        raise InputError("No readable subject is included. Bring some back, or add files.")
    return cohort


def _cohort_files(folder: Path) -> tuple[Path, Path]:
    return folder / "subjects.npz", folder / "subjects.json"


@transaction.atomic
def _record(claim: Claim, made: Made, size: int) -> bool:
    lock_study(claim.run.study_id)
    if not claim.succeed(made.outcome, size):
        return False
    run = Run.objects.get(pk=claim.run.pk)
    ordered = sorted(made.findings, key=lambda finding: GRAVEST_FIRST.index(finding.severity))
    RunFinding.objects.bulk_create(RunFinding(run=run, **asdict(finding)) for finding in ordered)
    if made.cohort is not None:
        record_cohort(run.study, made.cohort)
        pipeline.queue_check(run.study, run.started_by)
        start_demo_runs(run)
    children.follow(run)
    return True


def _reason(error: Exception) -> str:
    if settings.DATA.relieve() or getattr(error, "errno", None) == errno.ENOSPC:
        return DISK_FULL
    if isinstance(error, AnatlasError):
        return str(error)
    log.error("A run failed.", exc_info=error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Try fewer subjects or larger widths."
    if isinstance(error, OSError) and error.strerror:
        return f"The server could not use its data folder: {error.strerror}. Fix that, then retry."
    return (
        f"Anatlas met a fault of its own ({type(error).__name__}). "
        "The server's terminal has the details; please report them."
    )

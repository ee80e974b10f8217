"""What a worker does with a run."""

import errno
import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import close_old_connections, transaction

from compute.analyses.catalogue import open_result
from compute.analyses.fit_result import FitResult
from compute.analyses.results import Result, claim_folder
from compute.checkpoints import sharing
from compute.errors import AnatlasError, InputError
from compute.progress import Observer, Progress
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding
from webapp.runs import children, pipeline, protocol
from webapp.runs.catalogue import COHORT, FILES, NEW_SPECIMENS, analysis_named, takes
from webapp.runs.checkpoints import Checkpoints, discard_work
from webapp.runs.heartbeat import ClaimLost, watching
from webapp.runs.models import CHECK, READ, Queue, Run, RunFinding, State
from webapp.runs.parts import Enough, Sharer, run_wanting_help
from webapp.runs.protocol import Claim
from webapp.storage import delete_folder, store_folder
from webapp.studies.demo import DEMOS, start_demo_runs
from webapp.studies.permissions import lock_study
from webapp.studies.projects import signs_in
from webapp.studies.reading import laid_out, read_laid_out
from webapp.studies.table import as_in_snapshot, record_cohort
from webapp.studies.uploads import files_of

GRAVEST_FIRST = ("error", "warning", "repaired", "note")
LISTED = ("analysis", "subjects", "converged", "stop_message", "device")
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
        elif not ((run := run_wanting_help(queue)) and assist(run, worker, abort)):
            return


def assist(run: Run, worker: str, abort: Callable[[], None]) -> bool:
    """Repeat another worker's run as far as its parts and take some, if this machine can."""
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
    except Exception as error:  # If the fault is the run's, its own worker will meet it too.
        log.warning("This worker cannot help with another's run: %s", _reason(error))
        return False
    return True


def perform(claim: Claim, abort: Callable[[], None] = lambda: None) -> None:
    run, storing = claim.run, threading.Event()

    def abort_computing() -> None:
        if not storing.is_set():  # Nobody would delete what was stored so far.
            abort()

    try:
        with TemporaryDirectory() as scratch, watching(claim.beat, abort_computing) as observe:
            for earlier in range(1, run.attempt):
                delete_folder(f"{run.key}/{earlier}")
            made = _make(claim, out := Path(scratch, "result"), observe)
            storing.set()
            observe(Progress("Storing the result"))
            size = store_folder(out, claim.result_key)
        _record(claim, made, size)
    except ClaimLost:
        pass
    except Exception as error:
        close_old_connections()
        claim.fail(_reason(error))
    _clear_up(claim)


def _clear_up(claim: Claim) -> None:
    """Delete what the run, as the database now has it, does not need."""
    same = Run.objects.filter(pk=claim.run.pk)
    run = same.first()
    if run is None or not (run.active or run.done):
        delete_folder(claim.run.key)
    elif run.result != claim.result_key:
        delete_folder(claim.result_key)
    discard_work(same)


def _make(claim: Claim, out: Path, observe: Observer) -> Made:
    run = claim.run
    if run.analysis == READ:
        return _read(claim, out, observe)
    checkpoints = Checkpoints(run, dict(run.checkpoints), claim.note_checkpoints)
    with checkpoints.in_use(), sharing(Sharer(run, run.worker, observe)):
        result: Any = _analyse(run, out, observe)
    outcome = {key: result.summary[key] for key in LISTED if key in result.summary}
    return Made(outcome, result.after.findings if run.analysis == CHECK else ())


def _read(claim: Claim, out: Path, observe: Observer) -> Made:
    study = claim.run.study
    with laid_out(files_of(study), observe) as source:
        claim.note_outcome(outcome := signs_in(source))  # Of use even if no cohort is found.
        if demo := DEMOS.get(study.demo):
            cohort = demo.cohort()
        else:
            cohort = read_laid_out(source, claim.run.settings["labels"], observe)
        cohort.save(*_cohort_files(claim_folder(out)))
    kinds = dict.fromkeys(
        (name, "image" if mesh.image else mesh.kind)
        for each in cohort.specimens
        for name, mesh in each.items()
    )
    return Made(outcome | {"subjects": len(cohort), "kinds": list(kinds)}, cohort.findings, cohort)


def _analyse(run: Run, out: Path, observe: Observer) -> Result:
    analysis, values, more = analysis_named(run.analysis), dict(run.settings), dict[str, Any]()
    if values.get("device") == "gpu" and run.queue != Queue.GPU:
        values["device"] = "auto"
    if run.question and takes(analysis, "table"):
        more["table"] = dict(run.inputs["table"])
    if run.upload and run.parent:
        labels = FitResult(run.parent.folder).labels_for(run.study.labels)
        with laid_out(run.upload.files.order_by("pk"), observe) as files:
            more[NEW_SPECIMENS] = read_laid_out(files, labels, observe)
    with _source_of(run, analysis.source, observe) as source:
        return analysis.run(source, out, analysis.settings.parse(values), observe, **more)


def _source_of(run: Run, kind: str, observe: Observer) -> AbstractContextManager[Any]:
    if kind == FILES:
        wanted = set(run.inputs["files"])
        if len(files := [each for each in files_of(run.study) if each.pk in wanted]) == len(wanted):
            return laid_out(files, observe)
    elif run.parent:
        folder = run.parent.folder
        return nullcontext(_cohort_for(run, folder) if kind == COHORT else open_result(folder))
    raise InputError("The study's files have changed since this run was queued. Start another.")


def _cohort_for(run: Run, reading: Path) -> Cohort:
    cohort = as_in_snapshot(Cohort.load(*_cohort_files(reading)), run.inputs)
    if not len(cohort):
        raise InputError("No readable subject is included. Bring some back, or add files.")
    return cohort


def _cohort_files(folder: Path) -> tuple[Path, Path]:
    return folder / "subjects.npz", folder / "subjects.json"


@transaction.atomic
def _record(claim: Claim, made: Made, size: int) -> None:
    lock_study(claim.run.study_id)
    if not claim.succeed(made.outcome, size):
        return
    run = Run.objects.get(pk=claim.run.pk)
    ordered = sorted(made.findings, key=lambda finding: GRAVEST_FIRST.index(finding.severity))
    RunFinding.objects.bulk_create(RunFinding(run=run, **asdict(finding)) for finding in ordered)
    if made.cohort is not None:
        record_cohort(run.study, made.cohort)
        pipeline.queue_check(run.study, run.started_by)
        start_demo_runs(run)
    children.follow(run)


def _reason(error: Exception) -> str:
    if settings.DATA.relieve() or getattr(error, "errno", None) == errno.ENOSPC:
        return DISK_FULL
    if isinstance(error, AnatlasError):
        return str(error)
    log.error("A run failed.", exc_info=error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Try fewer subjects or larger widths."
    if isinstance(error, OSError):
        return (
            f"The server could not use its files: {error.strerror or error}. Fix that, and retry."
        )
    return (
        f"Anatlas met a fault of its own ({type(error).__name__}). "
        "The server's terminal has the details; please report them."
    )

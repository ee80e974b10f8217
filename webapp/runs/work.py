"""What a worker does with a run."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import transaction

from compute.analyses.results import claim_folder
from compute.errors import AnatlasError, InputError
from compute.progress import Observer
from compute.shapes.cohort import Cohort
from compute.shapes.findings import Finding
from webapp.runs import pipeline, protocol
from webapp.runs.catalogue import analysis_named
from webapp.runs.heartbeat import ClaimLost, watching
from webapp.runs.models import CHECK, READ, Run, RunFinding
from webapp.runs.protocol import Claim
from webapp.storage import delete_folder, folder_at
from webapp.studies.reading import read_study
from webapp.studies.table import as_in_snapshot, record_cohort

GRAVEST_FIRST = ("error", "warning", "repaired", "note")
LISTED = ("subjects", "converged", "stop_message", "device")
"""The entries of a result's summary that the database repeats."""

log = logging.getLogger(__name__)


def perform(run_id: UUID | str, attempt: int, worker: str) -> None:
    claim = protocol.claim(run_id, attempt, worker)
    if claim is None:
        return
    kept = False
    try:
        for earlier in range(1, claim.run.attempt):
            delete_folder(f"{claim.run.key}/{earlier}")
        with watching(claim) as observe:
            kept = (_read if claim.run.analysis == READ else _analyse)(claim, observe)
    except ClaimLost:
        pass
    except Exception as error:
        claim.fail(_reason(error))
    if not kept:
        delete_folder(claim.result_key)


def _read(claim: Claim, observe: Observer) -> bool:
    run = claim.run
    cohort = read_study(run.study, run.settings["labels"], observe)
    cohort.save(*_cohort_files(claim_folder(folder_at(claim.result_key))))
    objects = {name: mesh.kind for each in cohort.specimens for name, mesh in each.items()}
    with transaction.atomic():
        if not claim.succeed({"subjects": len(cohort), "objects": objects}):
            return False
        run.study.refresh_from_db()
        record_cohort(run.study, cohort)
        _record_findings(run, cohort.findings)
        pipeline.follow_reading(run)
    return True


def _analyse(claim: Claim, observe: Observer) -> bool:
    run = claim.run
    analysis = analysis_named(run.analysis)
    settings = analysis.settings.parse(run.settings)
    result: Any = analysis.run(_cohort_for(run), folder_at(claim.result_key), settings, observe)
    findings = result.after.findings if run.analysis == CHECK else ()
    with transaction.atomic():
        if not claim.succeed({key: result.summary[key] for key in LISTED if key in result.summary}):
            return False
        _record_findings(run, findings)
    return True


def _cohort_for(run: Run) -> Cohort:
    if run.parent is None:
        raise InputError("The study's files have changed since this run was queued. Start another.")
    cohort = as_in_snapshot(Cohort.load(*_cohort_files(run.parent.folder)), run.inputs)
    if not len(cohort):
        raise InputError("No readable subject is included. Bring some back, or add files.")
    return cohort


def _cohort_files(folder: Path) -> tuple[Path, Path]:
    return folder / "subjects.npz", folder / "subjects.json"


def _record_findings(run: Run, findings: Sequence[Finding]) -> None:
    ordered = sorted(findings, key=lambda finding: GRAVEST_FIRST.index(finding.severity))
    RunFinding.objects.bulk_create(RunFinding(run=run, **asdict(finding)) for finding in ordered)


def _reason(error: Exception) -> str:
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

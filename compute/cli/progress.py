"""What a command says on the way: progress on standard error, and findings."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from compute.progress import Observer, Progress
from compute.shapes.findings import Finding

_SECONDS_BETWEEN_LINES = 10
_FINDINGS_SHOWN = 20


def show_findings(findings: Iterable[Finding]) -> None:
    """Every warning, and the rest as far as they are few."""
    ranked = sorted(findings, key=lambda finding: finding.severity != "warning")
    shown = max(_FINDINGS_SHOWN, sum(finding.severity == "warning" for finding in ranked))
    for finding in ranked[:shown]:
        print(f"[{finding.severity}] {finding}")
    if len(ranked) > shown:
        print(f"{len(ranked) - shown} more findings are in subjects.json.")


def _details(progress: Progress) -> str:
    parts = []
    if progress.iteration is not None:
        parts.append(f"iteration {progress.iteration}")
    if progress.objective is not None:
        parts.append(f"objective {progress.objective:.5g}")
    if progress.seconds_left is not None:
        minutes, seconds = divmod(round(progress.seconds_left), 60)
        parts.append(f"about {minutes}:{seconds:02} left")
    return ", ".join(parts)


class _Log:
    def __init__(self) -> None:
        self._stage, self._written = "", 0.0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.stage != self._stage or now - self._written > _SECONDS_BETWEEN_LINES:
            self._stage, self._written = progress.stage, now
            print(": ".join(filter(None, [progress.stage, _details(progress)])), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Observer]:
    """A log gets a line now and then in its place."""
    if not sys.stderr.isatty():
        yield _Log()
        return
    from rich import progress as bars
    from rich.console import Console

    stage, details = (
        bars.TextColumn(text, markup=False)
        for text in ("{task.description}", "{task.fields[more]}")
    )
    columns = stage, bars.BarColumn(24), bars.TimeElapsedColumn(), details
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1, more="")

        def show(progress: Progress) -> None:
            done = min(progress.fraction or 0, 0.99)
            bar.update(task, description=progress.stage, completed=done, more=_details(progress))

        yield show

"""From a study's uploads to its cohort. They are laid out as one folder, later files winning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from compute.errors import InputError
from compute.files.cohorts import read_cohort
from compute.files.limits import Limits
from compute.files.sources import files_in
from compute.progress import Observer, Progress
from compute.shapes.cohort import Cohort
from webapp.storage import fetch, link
from webapp.studies.models import StudyFile
from webapp.studies.projects import clear_outputs

Layout = dict[PurePosixPath, Path]
"""Where each file belongs in the cohort's folder, and where a temporary copy or link lies."""


def read_laid_out(source: Path | None, labels: bool | None, observe: Observer) -> Cohort:
    if source is None:
        return Cohort([], [])
    found = clear_outputs(source)
    cohort = read_cohort(source, labels=labels, limits=Limits.from_environment(), observe=observe)
    return replace(cohort, findings=[*found, *cohort.findings])


@contextmanager
def laid_out(uploaded: Iterable[StudyFile], observe: Observer) -> Iterator[Path | None]:
    """The folder that holds the files, or the only file, or None if there is none."""
    observe(Progress("Gathering the files"))
    limits, uploaded = Limits.from_environment(), list(uploaded)
    latest = {file.path: file for file in uploaded}
    with ExitStack() as kept:
        scratch, layout = Path(kept.enter_context(TemporaryDirectory())), Layout()
        for _, files in groupby(uploaded, lambda file: file.upload_id):
            sent, size = list[Layout](), 0
            for file in files:
                # A damaged zip stops counting once another has been sent in its place.
                with nullcontext() if latest[file.path] is file else suppress(InputError):
                    sent.append(kept.enter_context(_opened(file, scratch, limits)))
                    size += _size(sent[-1])
                limits.require("upload_bytes", size)
            layout = _replacing(layout, _without_clashes(sent))
            limits.require("upload_bytes", _size(layout))
        yield _lay_out(layout, scratch / "The upload") if layout else None


def _size(layout: Layout) -> int:
    return sum(copy.stat().st_size for copy in layout.values())


def _replacing(earlier: Layout, sent: Layout) -> Layout:
    """What an upload replaces takes no more room, so it need not count toward the limit."""
    layout = merged(earlier, sent)
    for copy in set(earlier.values()) - set(layout.values()):
        copy.unlink()
    return layout


@contextmanager
def _opened(file: StudyFile, scratch: Path, limits: Limits) -> Iterator[Layout]:
    """A file, or what a zip holds. A zip of loose files stands for a folder of its name."""
    path = PurePosixPath(file.path)
    fetch(str(file.content), copy := scratch / str(file.pk) / path.name)
    if path.suffix.lower() != ".zip":
        yield {path: copy}
        return
    with files_in(copy, limits) as inside:
        loose = len({name.split("/")[0] for name in inside}) > 1
        folder = path.with_suffix("") if loose else path.parent
        yield {folder / name: unpacked for name, unpacked in inside.items()}


def _without_clashes(sent: list[Layout]) -> Layout:
    layout: Layout = {}
    for path, stored in (entry for each in sent for entry in each.items()):
        if layout.setdefault(path, stored) != stored:
            raise InputError(f"{path} came twice in one upload, once in a zip. Remove one of them.")
    return layout


def merged(earlier: Layout, sent: Layout) -> Layout:
    """Add an upload. Its loose files replace their one namesake, or else join the others."""
    loose = {path: stored for path, stored in sent.items() if len(path.parts) == 1}
    layout = earlier | {path: stored for path, stored in sent.items() if path not in loose}
    namesakes = defaultdict(list)
    for path in earlier:
        namesakes[path.name].append(path)
    top = _common_folder(list(layout))
    for path, stored in loose.items():
        same = namesakes[path.name]
        layout[same[0] if len(same) == 1 else top / path] = stored
    return layout


def _common_folder(paths: list[PurePosixPath]) -> PurePosixPath:
    folders = paths[0].parents if paths else ()
    shared = (each for each in folders if all(path.is_relative_to(each) for path in paths))
    return next(shared, PurePosixPath())


def _lay_out(layout: Layout, root: Path) -> Path:
    """The folder that holds everything, or the only file."""
    for path, stored in layout.items():
        try:
            link(stored, root / path)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise InputError(f"{path} clashes with another file's name. Remove one.") from None
    paths = list(layout)
    return root / (paths[0] if len(paths) == 1 else _common_folder(paths))

"""The files of a cohort, wherever they lie: in a folder, in zips, or alone.

Everything later picks from this list. No path that a table or a zip gives is ever opened.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from compute.errors import InputError
from compute.files.archives import DEEPEST, is_clutter, require_few, unpack
from compute.files.contents import naming
from compute.files.formats import stem_of
from compute.files.limits import Limits
from compute.files.names import folded, in_natural_order

Files = Mapping[str, Path]
"""By their path inside the cohort, with forward slashes."""


@contextmanager
def files_in(path: Path, limits: Limits) -> Iterator[Files]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder, a zip or a file of shapes.")
    files = dict(_walk(path)) if path.is_dir() else {path.name: path}
    archives = {name: files.pop(name) for name in list(files) if name.lower().endswith(".zip")}
    size = sum(file.stat().st_size for file in files.values() if file.exists())
    with naming(path.name):
        limits.require("upload_bytes", size)
    with TemporaryDirectory(prefix="anatlas-") as scratch:
        for number, (name, archive) in enumerate(archives.items()):
            unpacked = unpack(archive, Path(scratch, str(number)), limits, size)
            size += sum(file.stat().st_size for file in unpacked.values())
            folder = f"{name[:-4]}/" if path.is_dir() else ""
            if any(folder + inner in files for inner in unpacked):
                folder = f"{name}/"
            files |= {folder + inner: file for inner, file in unpacked.items()}
            require_few(len(files), name)
        yield {name: files[name] for name in in_natural_order(files)}


def _walk(root: Path) -> Iterator[tuple[str, Path]]:
    """Links that the user made are followed, each folder once. Earlier results are passed over."""
    seen, count = set(), 0
    for folder, inner, names in os.walk(root, onerror=_unlisted, followlinks=True):
        here = Path(folder)
        is_result = here != root and {"summary.json", "subjects.json"} <= set(names)
        if is_result or (real := here.resolve()) in seen:
            inner.clear()
            continue
        seen.add(real)
        inner[:] = sorted(name for name in inner if not is_clutter(name))
        require_few(count := count + len(names) + 1, root.name)
        prefix = "".join(f"{part}/" for part in here.relative_to(root).parts)
        for name in names:
            if not is_clutter(name):
                yield os.fsencode(prefix + name).decode(errors="backslashreplace"), here / name


def _unlisted(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")


class FileIndex:
    """Finds the file that a table means, whichever folder its author counted from."""

    def __init__(self, files: Files, base: str) -> None:
        self._files, self._base = files, base
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._tails: dict[str, list[str]] = defaultdict(list)
        for name in files:
            self._whole[folded(name.removeprefix(base))].append(name)
            for tail in _tails(name):
                self._tails[tail].append(name)
                if (bare := tail[: tail.rfind("/") + 1] + stem_of(tail)) != tail:
                    self._tails[bare].append(name)

    def find(self, path: str) -> list[str]:
        """More than one if the path is ambiguous."""
        if self._base + path in self._files:
            return [self._base + path]
        if not (tails := _tails(path)):
            return []
        shortened = (self._whole[tail] for tail in tails[1:] if tail in self._whole)
        return self._whole.get(tails[0]) or self._tails.get(tails[0]) or next(shortened, [])


def _tails(path: str) -> list[str]:
    parts = [part for part in folded(path).split("/") if part not in ("", ".")][-2 * DEEPEST :]
    return ["/".join(parts[start:]) for start in range(len(parts))]

"""Result folders. Each is written once; `summary.json` comes last and marks it complete."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from compute import __version__
from compute.errors import InputError
from compute.preparation.settings import Settings

FORMAT_VERSION = 1
SUMMARY = "summary.json"


def claim_folder(out: Path | str) -> Path:
    """Make `out` ready for a new result, before any work is spent. Nothing is overwritten."""
    folder = Path(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Choose a new folder for the result.")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another.") from None
    return folder


@contextmanager
def result_folder(out: Path | str) -> Iterator[Path]:
    """Claim `out`. If the work fails or is interrupted, leave it empty for the next try."""
    folder = claim_folder(out)
    try:
        yield folder
    except BaseException:
        for part in folder.iterdir():
            shutil.rmtree(part) if part.is_dir() else part.unlink()
        raise


def write_summary(folder: Path, analysis: str, summary: dict[str, Any]) -> None:
    header = {"format_version": FORMAT_VERSION, "analysis": analysis, "version": __version__}
    text = json.dumps(header | summary, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / SUMMARY).write_text(text, encoding="utf-8")


class Result:
    """A complete result folder. Its parts are read on first use."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / SUMMARY).read_bytes())
            version = self.summary["format_version"]
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.folder} has no readable {SUMMARY}, so it is not a finished result."
            ) from None
        if version > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer Anatlas. Upgrade to open it.")

    @cached_property
    def analysis(self) -> str:
        return self.summary["analysis"]


@dataclass(frozen=True)
class Analysis:
    """A thing that users can run. Commands, forms, the REST schema and tasks derive from it."""

    name: str
    title: str
    settings: type[Settings]
    result: type[Result]
    run: Callable[..., Result]
    """Called as `run(source, out, settings, observe)`."""
    source: Literal["cohort", "atlas", "growth", "files"] = "cohort"

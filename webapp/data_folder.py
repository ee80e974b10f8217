"""The data folder: all that a server stores, readable only by the user who runs it."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path

from compute.errors import InputError

RESERVE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class DataFolder:
    root: Path

    @classmethod
    def from_environment(cls) -> "DataFolder":
        named = os.environ.get("ANATLAS_DATA_DIR") or user_data_path("anatlas", appauthor=False)
        return cls(Path(named).expanduser().resolve())

    def part(self, name: str) -> Path:
        """A sub-folder, which is private even if the data folder existed and is not."""
        folder = self.root / name
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep data in {self.root}: {error.strerror}. "
                "Choose another folder with --data-dir."
            ) from None
        return folder

    @contextmanager
    def workplace(self, name: str) -> Iterator[None]:
        """Be the only process of this name, with its temporary files inside the data folder.

        Raises `filelock.Timeout` if there is another.
        """
        with self._lock(name):
            scratch = self.part("anatlas-scratch") / name
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(exist_ok=True)
            os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
            yield

    def clear_abandoned_scratch(self) -> None:
        """A process that was stopped mid-run leaves copies of its study, and may never return."""
        for scratch in self.part("anatlas-scratch").iterdir():
            with suppress(Timeout, FileNotFoundError):
                if any(scratch.iterdir()):
                    with self._lock(scratch.name):
                        shutil.rmtree(scratch)

    def _lock(self, name: str) -> BaseFileLock:
        return FileLock(self.part("database") / f"{name}.lock", blocking=False)

    def hold_reserve(self) -> None:
        """Set aside a little space, if there is plenty."""
        if not self._reserve.exists() and shutil.disk_usage(self.root).free > 4 * RESERVE_BYTES:
            self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros might be compressed.

    def relieve(self) -> bool:
        """Whether the disk is full. If so, free the reserve, so that the database can say so."""
        if full := shutil.disk_usage(self.root).free < RESERVE_BYTES / 8:
            self._reserve.unlink(missing_ok=True)
        return full

    @property
    def _reserve(self) -> Path:
        return self.part("database") / "reserve"

    def secret_key(self) -> str:
        """The key that signs sessions, generated on first use."""
        path = self.part("database") / "secret-key"
        with FileLock(path.with_suffix(".lock")):
            path.touch(0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_urlsafe(50))
            return path.read_text()

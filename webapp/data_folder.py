"""The data folder: all that a server stores, readable only by the user who runs it."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from compute.errors import InputError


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

    def secret_key(self) -> str:
        """The key that signs sessions, generated on first use."""
        path = self.part("database") / "secret-key"
        with FileLock(path.with_suffix(".lock")):
            path.touch(0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_urlsafe(50))
            return path.read_text()

"""How much one cohort may hold."""

import os
from dataclasses import dataclass, fields
from pathlib import Path

from compute.errors import InputError

CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")
TEXT_BYTES_A_CELL = 64
WORDS = {
    "upload_bytes": "bytes in one upload",
    "subjects": "subjects",
    "cells": "cells or points in one mesh",
    "voxels": "voxels in one image",
}


class LimitError(InputError):
    """A limit is passed, so nothing more is read."""


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 4 * 1024**3
    subjects: int = 5_000
    cells: int = 5_000_000
    voxels: int = 512**3

    @classmethod
    def from_environment(cls) -> "Limits":
        return cls(**{each.name: _setting(each.name, each.default) for each in fields(cls)})

    def require(self, limit: str, count: int) -> None:
        """Refuse a `count` above the field named `limit`."""
        if count > getattr(self, limit):
            raise LimitError(
                f"{count:,} is over the limit of {getattr(self, limit):,} {WORDS[limit]}. "
                f"Use less data, or raise {_variable(limit)}."
            )

    def require_text(self, size: int) -> None:
        """Refuse, before it is parsed, a text too long for any shape within the limit."""
        if size > (most := 2**20 + TEXT_BYTES_A_CELL * self.cells):
            raise LimitError(
                f"{size:,} bytes is over the limit of {most:,} for one text file. "
                f"Split the file, or raise {_variable('cells')}."
            )


def memory_megabytes() -> int:
    """What this machine or its container has, unless the environment says."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    if CONTAINER_MEMORY.exists() and (limit := CONTAINER_MEMORY.read_text().strip()).isdecimal():
        sizes.append(int(limit))
    return _setting("megabytes", min(sizes) // 10**6)


def _variable(limit: str) -> str:
    return f"ANATLAS_MAX_{limit.upper()}"


def _setting(limit: str, default: object) -> int:
    text = os.environ.get(_variable(limit), "").strip() or str(default)
    if not text.isdecimal() or int(text) == 0:
        raise InputError(f"{_variable(limit)} is {text!r}. Set it to a whole number above zero.")
    return int(text)

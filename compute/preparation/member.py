"""One subject on its way through preparation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from compute.kernels.threads import parallel_map, thread_count
from compute.preparation.extent import Array
from compute.progress import Observer, Progress
from compute.shapes.findings import Finding, Severity
from compute.shapes.image import Image
from compute.shapes.mesh import Mesh

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(eq=False)
class Member:
    name: str
    specimen: dict[str, Mesh]
    """Its objects are replaced, never changed."""
    transform: Array
    """From the file's frame to the present one."""
    images: dict[str, Image] = field(default_factory=dict)
    """Of the objects that are outlines, in the file's frame."""
    findings: list[Finding] = field(default_factory=list)
    turned: dict[str, float] = field(default_factory=dict)
    """By object, the share of cells now wound against the file."""
    dropped: bool = False

    @property
    def usable(self) -> bool:
        return not self.dropped and all(each.severity != "error" for each in self.findings)

    def report(self, severity: Severity, code: str, fault: str, repair: str) -> None:
        self.findings.append(Finding(severity, code, self.name, fault, repair))

    def move(self, linear: Array, shift: Array | float = 0.0) -> None:
        """All objects as one: x → linear x + shift."""
        for name, mesh in self.specimen.items():
            self.specimen[name] = mesh.moved_to(mesh.points @ linear.T + shift)
        self.transform[:-1] = linear @ self.transform[:-1]
        self.transform[:-1, -1] += shift

    def scale(self, factor: float) -> None:
        self.move(factor * np.eye(len(self.transform) - 1))


def usable(members: Sequence[Member]) -> list[Member]:
    return [member for member in members if member.usable]


def mapped(
    work: Callable[[Item], Answer], items: Sequence[Item], stage: str, observe: Observer
) -> list[Answer]:
    """`work` on every item, on all threads, with a report of progress between batches."""
    batch = max(6 * thread_count(), len(items) // 50)
    answers: list[Answer] = []
    for start in range(0, len(items), batch):
        observe(Progress(stage, start / len(items)))
        answers += parallel_map(work, items[start : start + batch])
    return answers

"""What reading and checking a cohort found, in words for its owner."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from compute.errors import InputError

Severity = Literal["note", "repaired", "warning", "error"]
"""`warning` asks for a look; `error` stops a fit until the subject is fixed or excluded."""


@dataclass(frozen=True)
class Finding:
    severity: Severity
    code: str
    subject: str
    """The subject or file concerned; empty when it is the whole cohort."""
    fault: str
    repair: str
    """What was done about the fault, or what the user can do."""

    def __str__(self) -> str:
        return f"{self.subject or 'Cohort'}: {self.fault} {self.repair}"


def require_no_error(findings: Iterable[Finding]) -> None:
    if errors := [str(each) for each in findings if each.severity == "error"]:
        raise InputError("\n".join(errors))

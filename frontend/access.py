"""The one way from a request to a result: the folder that the host put in the WSGI environ."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import flask

from compute.analyses.catalogue import open_result
from compute.analyses.results import SUMMARY, Result

R = TypeVar("R", bound=Result)

ACCESS_KEY = "anatlas.access"


@dataclass(frozen=True)
class Access:
    result: Path
    """The folder that this request may see."""
    prefix: str
    """The URL that the page is served under, ending in a slash."""


def current_access() -> Access:
    access = flask.request.environ.get(ACCESS_KEY)
    if not isinstance(access, Access):
        flask.abort(403)
    return access


def current_result(kind: type[R]) -> R:
    """This request's result. A callback that belongs to another kind's page finds nothing."""
    folder = current_access().result
    summary = folder / SUMMARY
    result = _opened(folder, summary.stat().st_mtime_ns if summary.exists() else 0)
    if not isinstance(result, kind):
        flask.abort(404)
    return result


@lru_cache(maxsize=8)
def _opened(folder: Path, written: int) -> Result:
    """`written` tells a result from an earlier one that had the same folder."""
    return open_result(folder)

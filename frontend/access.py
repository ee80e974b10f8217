"""The one way from a request to results: the `Access` that the host put in the WSGI environ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

import flask

from compute.analyses.catalogue import open_result
from compute.analyses.results import SUMMARY, Result
from compute.shapes.cohort import Table

R = TypeVar("R", bound=Result)

ACCESS_KEY = "anatlas.access"


@dataclass(frozen=True)
class Disclosure:
    """What a reader gets beyond the template, the modes and the results about groups."""

    names: bool = False
    covariates: bool = False
    """Every column of the table, besides those that the groups were formed by."""
    shapes: bool = False
    """The shapes, fits and momenta of single subjects."""
    downloads: bool = False
    """Files, which hold no more than the other three allow."""


EVERYTHING = Disclosure(names=True, covariates=True, shapes=True, downloads=True)


@dataclass(frozen=True)
class Child:
    """An analysis that starts from the page's result, finished or not."""

    key: str
    """Tells it from its siblings, in the page's address too."""
    analysis: str
    settings: Mapping[str, Any]
    """Those that were given."""
    state: Literal["working", "done", "failed"]
    folder: Path | None = None
    message: str = ""
    """What it is doing or waiting for, or why it failed."""
    fraction: float | None = None


class Ask(Protocol):
    def __call__(self, analysis: str, settings: Mapping[str, Any], again: bool = False) -> Child:
        """The child with these settings and today's values in its columns, queued if there is none.

        `again` replaces one that failed. A refusal is an `AnatlasError`, which the page shows.
        """


@dataclass(frozen=True)
class Access:
    result: Path
    """The folder that this request may see."""
    prefix: str
    """The URL that the page is served under, ending in a slash."""
    disclosure: Disclosure = Disclosure()
    children: Callable[[], Sequence[Child]] = tuple
    """Those that this request may see, newest first."""
    ask: Ask | None = None
    """None for a reader who may start no work."""
    table: Callable[[], Table] | None = None
    """Today's table, in the order of the result's subjects. None stands for the result's own."""
    archive_url: str = ""
    """Of the whole result as a zip, for a reader who may have it."""
    placing_url: str = ""
    """Of the form that places new specimens in the atlas, for a reader who may use it."""
    place_again: Callable[[], None] | None = None
    """Queues the new specimens whose groups have been edited. A refusal is an `AnatlasError`."""
    atlas_url: str = ""
    """Of the form for an atlas with this result's settings, for a reader who may start one.

    It has a query, to which `&setting=value` may be added.
    """


def current_access() -> Access:
    access = flask.request.environ.get(ACCESS_KEY)
    if not isinstance(access, Access):
        flask.abort(403)
    return access


def current_result(kind: type[R]) -> R:
    """This request's result. A callback that belongs to another kind's page finds nothing."""
    access = current_access()
    result, allowed = opened(access.result, kind), access.disclosure
    single = result.summary.get("subjects") == 1 or result.summary.get("design") == "pair"
    if (single and not allowed.shapes) or (result.analysis == "check" and allowed != EVERYTHING):
        flask.abort(403)  # There is nothing to it but what this reader may not see.
    return result


def opened(folder: Path, kind: type[R]) -> R:
    summary = folder / SUMMARY
    result = _opened(folder, summary.stat().st_mtime_ns if summary.exists() else 0)
    if not isinstance(result, kind):
        flask.abort(404)
    return result


@lru_cache(maxsize=32)
def _opened(folder: Path, written: int) -> Result:
    """`written` tells a result from an earlier one that had the same folder."""
    return open_result(folder)

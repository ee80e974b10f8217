"""The one way from a request to a result: the folder that the host put in the WSGI environ."""

from dataclasses import dataclass
from pathlib import Path

import flask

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

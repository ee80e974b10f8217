"""Waitress stores a whole request before Django sees it, so only announced files may be large."""

from copy import copy
from typing import Any

from django.db import Error, close_old_connections
from django.urls import Resolver404, resolve
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from webapp.studies.models import StudyFile


class Parser(HTTPRequestParser):
    adj: Any

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        size = self.content_length
        if size >= self.adj.max_request_body_size and _is_awaited(self.path, size):
            self.adj = copy(self.adj)
            self.adj.max_request_body_size = size + 1


class Channel(HTTPChannel):
    parser_class = Parser


def _is_awaited(path: str, size: int) -> bool:
    """Only an editor knows an upload's id, and announcing it passed the limits and the quota."""
    try:
        keys = resolve(path).kwargs
        close_old_connections()
        announced = StudyFile.objects.filter(pk=keys["file_id"], upload=keys["upload_id"])
        return announced.filter(size=size, content="").exists()
    except (Resolver404, KeyError, Error):
        return False

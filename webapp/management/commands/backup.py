from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from webapp.backups import back_up


class Command(BaseCommand):
    help = "Write every account, study, upload and result to one zip. The server may be running."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        return f"Wrote the database and {back_up(file)} files to {file}."

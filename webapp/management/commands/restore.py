from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from webapp.backups import restore


class Command(BaseCommand):
    help = "Fill an empty server from a backup, whatever its database and storage."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        return f"Restored the database and {restore(file)} files."

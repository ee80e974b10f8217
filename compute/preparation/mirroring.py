"""Mirrors the subjects that a table column marks, and no others."""

from compute.errors import InputError
from compute.preparation.layout import quoted
from compute.preparation.member import Member
from compute.preparation.winding import reflected
from compute.shapes.cohort import Table

YES = {"1", "1.0", "true", "t", "yes", "y", "x", "mirror", "mirrored", "flip"}
NO = {"", "0", "0.0", "false", "f", "no", "n", "-"}


def marked_by(setting: str, table: Table) -> list[bool]:
    """Whom `COLUMN` or `COLUMN=VALUE` marks. Letter case and outer spaces do not count."""
    wanted, equals, value = (part.strip() for part in setting.partition("="))
    matches = [column for column in table if _plain(column) == _plain(wanted)]
    if not matches:
        columns = f"Its columns are {quoted(table)}." if table else "There is no table."
        raise InputError(f'The subject table has no column "{wanted}" to mirror by. {columns}')
    column = wanted if wanted in table else matches[0]
    cells, held = [_plain(cell) for cell in table[column]], quoted(set(table[column]))
    if equals and _plain(value) not in cells:
        raise InputError(f'No subject has "{value}" in column "{column}", which holds {held}.')
    if not equals and set(cells) - YES - NO:
        raise InputError(
            f'Column "{column}" holds {held} rather than yes or no, so it needs {column}=VALUE.'
        )
    return [cell == _plain(value) if equals else cell in YES for cell in cells]


def mirror(member: Member) -> None:
    member.specimen = {name: reflected(mesh) for name, mesh in member.specimen.items()}
    member.transform[0] *= -1
    member.report("note", "mirror", "Is marked for mirroring.", "Mirrored in x = 0.")


def _plain(text: str) -> str:
    return text.strip().casefold()

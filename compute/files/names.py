"""What files and columns are called, and which names mean the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from compute.files.formats import stem_of

SUBJECT_COLUMNS = (
    *("subject", "subjectid", "subjectname", "specimen", "specimenid", "specimenname"),
    *("participantid", "participant", "id", "individual", "individualid", "ind", "name"),
    *("patient", "patientid", "sample", "sampleid", "case", "caseid"),
)
FILE_COLUMNS = ("file", "filename", "filepath", "path")


def column_key(name: str) -> str:
    """`Subject ID` and `subject_id` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def folded(name: str) -> str:
    """Free of letter case, of how accents are composed, and of the direction of slashes."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def _bare(name: str) -> str:
    """Without the apostrophe that keeps an exported `=1+1` from running."""
    return stem_of(folded(name).removeprefix("'"))


def _unpadded(name: str) -> str:
    """Spreadsheets turn the identifier 007 into 7, and some programs into 7.0."""
    number = re.fullmatch(r"0*([0-9]+)(\.0)?", bare := _bare(name))
    return number[1] if number else bare


class NameIndex:
    """Finds the item that a name stands for, by the strictest spelling that finds any."""

    SPELLINGS: Sequence[Callable[[str], str]] = (str, folded, _bare, _unpadded)

    def __init__(self, aliases: Sequence[Iterable[str]]) -> None:
        self._items: dict[tuple[int, str], set[int]] = defaultdict(set)
        for item, names in enumerate(aliases):
            for name in filter(None, names):
                for level, spell in enumerate(self.SPELLINGS):
                    self._items[level, spell(name)].add(item)

    def find(self, name: str) -> int | None:
        """None if no item has the name, or several have."""
        for level, spell in enumerate(self.SPELLINGS):
            if items := self._items.get((level, spell(name))):
                return next(iter(items)) if len(items) == 1 else None
        return None


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def in_natural_order(names: Iterable[str]) -> list[str]:
    """With `s2` before `s10`."""
    return sorted(
        names, key=lambda name: (re.sub(r"[0-9]+", lambda n: n[0].zfill(20), folded(name)), name)
    )

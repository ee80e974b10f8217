"""Morphologika: sections under names in square brackets."""

import re
from dataclasses import replace

from compute.files.columns import tidied_column
from compute.files.contents import Contents, FileError, Request, landmark_entry, stored_as
from compute.files.text import Row, count_in, points_in, require_count

SECTION = re.compile(r"\[\s*(\w+)\s*\]")


def is_morphologika(text: str) -> bool:
    return "[individuals]" in text[:4096].lower()


def read_morphologika(text: str, request: Request) -> Contents:
    sections = _sections(text)
    count, size, dimension = (
        _count(sections, name) for name in ("individuals", "landmarks", "dimensions")
    )
    request.limits.require("subjects", count)
    rows = [Row(row.line, " ".join(row.cells).split()) for row in sections.get("rawpoints", [])]
    require_count(len(rows), count * size, "points")
    if not rows:
        raise FileError("holds no points")
    points = points_in(rows, dimension).reshape(count, size, dimension)
    names = [" ".join(row.cells) for row in sections.get("names", [])] or [""] * count
    require_count(len(names), count, "names")
    columns = _groups(sections.get("groups", []), count) | _labels(sections, count)
    entries = [
        replace(landmark_entry(points[s], name), columns={c: columns[c][s] for c in columns})
        for s, name in enumerate(names)
    ]
    return Contents(entries, stored_as("landmarks", points[0]))


def _sections(text: str) -> dict[str, list[Row]]:
    """An apostrophe begins a comment. Tabs part the cells of a line that has any."""
    sections: dict[str, list[Row]] = {}
    rows: list[Row] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if heading := SECTION.match(line):
            rows = sections.setdefault(heading[1].lower(), [])
            line = line[heading.end() :].strip()
        if line and not line.startswith("'"):
            rows.append(
                Row(number, [cell.strip() for cell in line.split("\t" if "\t" in line else None)])
            )
    return sections


def _count(sections: dict[str, list[Row]], name: str) -> int:
    if not sections.get(name):
        raise FileError(f"lacks its [{name}] count")
    return count_in(sections[name][0], sections[name][0].cells[0])


def _labels(sections: dict[str, list[Row]], count: int) -> dict[str, list[str]]:
    names = [cell for row in sections.get("labels", []) for cell in row.cells]
    rows = [row.cells for row in sections.get("labelvalues", [])]
    if not names or not rows:
        return {}
    rows = [[" ".join(row)] for row in rows] if len(names) == 1 else rows
    require_count(len(rows), count, "rows of label values")
    for row in rows:
        require_count(len(row), len(names), "label values in a row")
    return {name: tidied_column(name, [row[c] for row in rows]) for c, name in enumerate(names)}


def _groups(rows: list[Row], count: int) -> dict[str, list[str]]:
    """Each group's name and size, in the order of the specimens."""
    words = [(row, cell) for row in rows for cell in row.cells]
    sizes = [count_in(*word) for word in words[1::2]]
    if not sizes:
        return {}
    require_count(sum(sizes), count, "specimens in its groups")
    pairs = zip(words[::2], sizes, strict=False)
    return {"group": [name for (_, name), size in pairs for _ in range(size)]}

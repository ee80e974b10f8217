"""The subjects of a Deformetrica project."""

from pathlib import Path

from compute.files.contents import FileError
from compute.files.limits import Limits
from compute.files.text import Row, read_xml


def data_set_rows(path: Path, limits: Limits) -> list[Row]:
    """`data_set.xml` as a subject table. Each of several visits is a subject of its own."""
    rows = [["subject", "object", "file"]]
    for subject in read_xml(path, limits).iter("subject"):
        visits = subject.findall("visit")
        for visit in visits:
            name = subject.get("id", "") + (f" {visit.get('id', '')}" if visits[1:] else "")
            for file in visit.iter("filename"):
                rows.append([name, file.get("object_id", ""), (file.text or "").strip()])
    if not all(row[2] for row in rows) or len(rows) < 2:
        raise FileError("lists no subject with a file", "Give Deformetrica's data set file.")
    return [Row(number, cells) for number, cells in enumerate(rows)]

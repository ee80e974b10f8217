"""Zips, unpacked within the limits and never outside their folder."""

import lzma
import shutil
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from compute.files.contents import DAMAGED, FileError, naming
from compute.files.limits import LimitError, Limits

MOST_FILES, DEEPEST = 100_000, 20
CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")
BROKEN_ZIP = (BadZipFile, EOFError, ValueError, NotImplementedError, zlib.error, lzma.LZMAError)


def is_clutter(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in CLUTTER


def require_few(count: int, name: str) -> None:
    if count > MOST_FILES:
        raise LimitError(f"{name} holds over {MOST_FILES:,} files. Keep only the cohort's in it.")


def unpack(path: Path, folder: Path, limits: Limits, size: int = 0) -> dict[str, Path]:
    """Add a zip's files to `folder`, in place of any namesakes, beside `size` bytes of others."""
    with naming(path.name):
        return _unpack(path, folder, limits, size)


def _unpack(path: Path, folder: Path, limits: Limits, size: int) -> dict[str, Path]:
    """`zipfile` gives no more bytes of a member than its header declares."""
    try:
        with ZipFile(path) as archive:
            members = _members(archive)
            limits.require("upload_bytes", size + sum(each.file_size for each in members.values()))
            for name, member in members.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).unlink(missing_ok=True)
                with archive.open(member) as source, (folder / name).open("xb") as target:
                    shutil.copyfileobj(source, target)
    except BROKEN_ZIP:
        raise FileError(DAMAGED, "Zip the cohort again.") from None
    except OSError as error:
        fault = f"cannot be unpacked: {error.strerror or 'it is damaged'}"
        raise FileError(fault, "Check the zip, and the free space on the disk.") from None
    return {name: folder / name for name in members}


def _members(archive: ZipFile) -> dict[str, ZipInfo]:
    require_few(len(archive.infolist()), "The zip")
    members = {}
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or name[1:2] == ":":
            raise FileError(
                f"holds {name!r}, a path that leads outside it", "Zip the folder itself."
            )
        if name.endswith("/") or not parts or any(map(is_clutter, parts)):
            continue
        if len(parts) > DEEPEST or name.lower().endswith(".zip"):
            fault = f"holds {name[:80]!r}, another zip or over {DEEPEST} folders deep"
            raise FileError(fault, "Unpack it, and zip only the cohort's files.")
        if member.flag_bits & 1:
            raise FileError("is protected by a password", "Zip the cohort without one.")
        if (name := "/".join(parts)) in members:
            raise FileError(f"holds {name!r} twice", "Zip the cohort again.")
        members[name] = member
    return members

"""Run a reader in a second process, since the libraries behind it trust their input.

On a damaged file they may crash, spin, print, or allocate whatever a header claims. The second
process has no terminal, and a cap on time and memory for each file. It serves one file after
another and is replaced when it dies.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from compute.errors import InputError
from compute.files.contents import DAMAGED, FileError, Request

Reader = Callable[[Path, Request], Any]
_lock = threading.Lock()
_children: dict[int, subprocess.Popen[bytes]] = {}  # by parent, so that a fork starts its own


def load(reader: str) -> Reader:
    """The function that "module.function" names in this package."""
    module, _, function = reader.partition(".")
    return getattr(import_module(f"compute.files.{module}"), function)


def read_apart(reader: str, path: Path, request: Request) -> Any:
    with _lock:
        try:
            answer = _ask((reader, path.absolute(), request))
        except BaseException:
            _stop()
            raise
    if isinstance(answer, Exception):
        raise answer
    return answer


def _ask(question: object) -> Any:
    child = _running_child()
    assert child.stdin
    assert child.stdout
    try:
        pickle.dump(question, child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        raise FileError(DAMAGED) from None


def _running_child() -> subprocess.Popen[bytes]:
    child = _children.get(os.getpid())
    if child is not None and child.poll() is None:
        return child
    _stop()
    child = _children[os.getpid()] = subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    if not child.stdout or not child.stdout.read(1):
        raise RuntimeError("The process that reads files did not start.")
    return child


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def _cap_memory(extra_bytes: int) -> None:
    """Only Linux enforces such a cap. Elsewhere, the readers' checks of headers stand alone."""
    if sys.platform == "linux":
        import resource

        pages = int(Path("/proc/self/statm").read_text().split()[5])
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        cap = pages * resource.getpagesize() + extra_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (cap if most < 0 else min(cap, most), most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _answer(reader: str, path: Path, request: Request) -> Any:
    size, limits = path.stat().st_size, request.limits
    is_volume = reader.startswith(("images.", "pictures."))  # It may have hundreds of labels.
    _cap_memory(2**29 + 8 * size + max(200 * limits.cells, 24 * limits.voxels))
    faulthandler.dump_traceback_later((600 if is_volume else 60) + size / 1e6, exit=True)
    try:
        return load(reader)(path, request)
    except (InputError, ImportError) as error:
        return error
    except Exception:  # Each library has errors of its own, whose text holds the server's paths.
        return FileError(DAMAGED)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    answers.write(b"\n")
    while True:
        answers.flush()
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), answers)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()

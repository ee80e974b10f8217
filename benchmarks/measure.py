"""Clocks, memory and tables. This needs only the standard library, so the peer's Python has it."""

import multiprocessing
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

Answer = TypeVar("Answer")
ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def best_seconds(
    work: Callable[[], object], clock: Callable[[], float] = time.process_time, budget: float = 1
) -> float:
    """The shortest of at least two runs, and of as many more as fit in `budget` seconds."""
    times = list[float]()
    while len(times) < 2 or sum(times) < budget:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def peak_megabytes() -> float:
    """From Linux. `getrusage` would count the memory of the process that started this one."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def in_fresh_process(work: Callable[..., Answer], *arguments: Any) -> Answer:
    """So that peak memory is this work's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def in_peer(peer: Path, function: str, *arguments: Any) -> Any:
    """Call `module.function` of these benchmarks with the Python of the peer's environment."""
    with TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps((function, arguments)))
        command = [peer.absolute() / "bin/python", "-m", "benchmarks.measure", exchange]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"The peer failed:\n{done.stdout}{done.stderr}")
        return pickle.loads(exchange.read_bytes())


def print_table(title: str, rows: Iterable[dict[str, object]]) -> None:
    """In Markdown, each row as soon as it is known."""
    for number, row in enumerate(rows):
        if number == 0:
            print(f"\n{title}\n")
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(map(_cell, row.values())), "|", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= value < 1e7 else f"{value:.3g}"
    return "" if value is None else str(value)


def _answer(exchange: Path) -> None:
    function, arguments = pickle.loads(exchange.read_bytes())
    module, name = function.split(".")
    answer = getattr(import_module(f"benchmarks.{module}"), name)(*arguments)
    exchange.write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))

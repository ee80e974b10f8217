"""From the raw mouse mandibles to their classification, beside six evaluations by the peer.

python -m benchmarks.study --peer PEER

Our time is on the wall clock and includes both commands' start-up, so the machine must be idle.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.measure import SHARED

ANATLAS = [sys.executable, "-m", "compute.cli.main"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True)
    timer = [parser.parse_args().peer / "bin/python", SHARED / "peer/time_deformetrica.py"]
    printed = subprocess.run([*timer, "mandible_pair"], check=True, capture_output=True).stdout
    peer = 6 * json.loads(printed.splitlines()[-1])["evaluation_cpu"]
    with TemporaryDirectory() as scratch:
        atlas, groups = Path(scratch, "atlas"), Path(scratch, "groups")
        cohort, began = SHARED / "data/cohorts/mouse_mandibles", time.perf_counter()
        for words in (
            ["atlas", cohort, "--out", atlas],
            ["classify", atlas, "--by", "group", "--out", groups],
        ):
            subprocess.run([*ANATLAS, *words], check=True, capture_output=True)
        ours = time.perf_counter() - began
        fit, classes = (json.loads((each / "summary.json").read_text()) for each in (atlas, groups))
    print(
        f"Anatlas {ours:.1f} s, six evaluations by the peer {peer:.1f} s: {ours / peer:.2f}. "
        f"{classes['correct']} of {classes['total']} right, "
        f"mean distance {mean(fit['distances']['after']):.4f} mm."
    )


if __name__ == "__main__":
    main()

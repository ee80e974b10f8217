"""Deformetrica's example projects through both tools, each reading what the other wrote.

    python -m benchmarks.switching PEER [--work DIR] [--fit]

PEER is the environment that ../shared/peer/install.sh makes. Its fits take minutes, so those in a
`--work` folder are used again unless `--fit` is given. Its kernels are set to torch, since KeOps
would spend most of the time compiling.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import SHARED, in_peer, print_table
from compute.analyses.adopt import adopt
from compute.analyses.fit_result import FitResult
from compute.files.deformetrica_data import read_shape
from compute.files.limits import Limits

PROJECTS = SHARED / "data/formats/deformetrica"
XML = "model.xml", "data_set.xml", "optimization_parameters.xml"


def cpu_seconds(command: list, folder: Path) -> float:
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = os.times()
    subprocess.run(command, cwd=folder, env=os.environ | threads, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def fit_in_peer(peer: Path, folder: Path) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(PROJECTS / folder.name, folder, copy_function=shutil.copyfile)
    for name in XML:
        text = (folder / name).read_text().replace(">keops<", ">torch<")
        (folder / name).write_text(re.sub("processes>[0-9]+<", "processes>1<", text))
    command = [peer / "bin/deformetrica", "estimate", *XML[:2], "-p", XML[2], "-v", "INFO"]
    return cpu_seconds([*command, "-o", "output"], folder)


def shooting_gap(ours: FitResult, shot: Path) -> float | None:
    """The farthest that the peer's shot of our files ends from our reconstruction, in widths."""
    gaps = []
    for subject in range(len(ours.momenta)):
        model = f"Shooting_{subject}" if len(ours.momenta) > 1 else "Shooting"
        for name, mesh in ours.fit(subject).items():
            for path in shot.glob(f"{model}__GeodesicFlow__{name}__tp_*__age_1.00.vtk"):
                theirs = read_shape(path, Limits())[0].points[:, : mesh.dimension]
                gaps.append(np.abs(theirs - mesh.points).max() / ours.deformation.width)
    return max(gaps, default=None)


def compared(peer: Path, folder: Path, scratch: Path, fit: bool) -> dict[str, object]:
    their_seconds = fit_in_peer(peer, folder) if fit or not (folder / "output").exists() else None
    command = [sys.executable, "-m", "compute.cli.main", "deformetrica", *XML, "--threads", "1"]
    out = scratch / "ours" / folder.name
    our_seconds, ours = cpu_seconds([*command, "--out", out], folder), FitResult(out)
    first, scored = in_peer(peer, "switching_peer.judge", folder, out)
    log = sorted(folder.glob("output/*.log"))[-1].read_text()
    imported = adopt(folder, scratch / "imported" / folder.name)
    return {
        "project": folder.name,
        "start: peer": f"{first:.7g}",
        "start: ours": f"{ours.summary['starting_objective']:.7g}",
        "end: peer": -float(re.findall(r"Log-likelihood = (\S+)", log)[-1]),
        "end: ours": ours.summary["objective"],
        "our files, by the peer": scored,
        "turned cells": ours.summary["turned_cells"],
        "its shot of ours": shooting_gap(ours, out / "shot"),
        "our shot of its": imported.summary["reconstruction_error"],
        "CPU s: peer": their_seconds,
        "CPU s: ours": our_seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        work, peer = Path(args.work or scratch).absolute(), args.peer.absolute()
        folders = [work / each.name for each in sorted(PROJECTS.iterdir())]
        print_table("Projects", (compared(peer, f, Path(scratch), args.fit) for f in folders))


if __name__ == "__main__":
    main()

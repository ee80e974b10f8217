"""Effective samples for each CPU second, beside the paper's method under JAX. One thread each.

    python benchmarks/growth.py PYTHON_WITH_JAX [--centroids 1 2] [--examples squeeze]

Ours is the whole analysis, with its set-up, its three matchings and its files, run until the worst
of its diagnostics shows 1,000 effective samples. The baseline would need hours for those, so it is
timed on a few samples. Its yield is measured on the same posterior with the same pCN step, and
counts only the coordinates, which mix best.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from compute.analyses.growth import find_growth
from compute.analyses.growth_examples import EXAMPLES, paper_examples
from compute.analyses.growth_settings import GrowthSettings
from compute.metamorphosis.diagnostics import effective_samples
from compute.metamorphosis.examples import AS_COMPUTED, criss_cross, squeeze
from compute.metamorphosis.geodesic_posterior import geodesic_posterior
from compute.metamorphosis.sampling import Sampler
from compute.metamorphosis.starts import Pair

PAIRS = {"criss-cross": criss_cross(), "squeeze": squeeze()}
WANTED, PAPER_STEP = 1000, 0.2
FIRST_SAMPLES, PAPER_DRAWS = {1: 5000, 2: 14_000}, {1: 20_000, 2: 1000}
ONE_THREAD = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "OPENBLAS_NUM_THREADS": "1"}


def ours(name: str, centroids: int) -> tuple[float, float, int]:
    """Seconds, effective samples and samples of the first run that is long enough."""
    samples = FIRST_SAMPLES[centroids]
    while True:
        given = {"centroids": centroids, "samples": samples, "threads": 1}
        settings = GrowthSettings.parse(EXAMPLES[name.capitalize()] | given)
        with tempfile.TemporaryDirectory() as folder:
            began = time.process_time()
            effective = find_growth(paper_examples(), folder, settings).summary["effective_samples"]
            if effective >= WANTED:
                return time.process_time() - began, effective, samples
        samples = round(1.2 * samples * WANTED / effective)


def baseline_seconds(python: str, pair: Pair, centroids: int, samples: int) -> float:
    problem = {name: end.T.tolist() for name, end in pair._asdict().items()}
    problem |= {"metric": AS_COMPUTED, "centroids": centroids, "samples": samples}
    command = [python, Path(__file__).with_name("growth_baseline.py")]
    given = {"input": json.dumps(problem), "env": os.environ | ONE_THREAD}
    return float(subprocess.check_output(command, text=True, **given))


def baseline_yield(pair: Pair, centroids: int) -> float:
    posterior = geodesic_posterior(pair, AS_COMPUTED, centroids).posterior
    sampler = Sampler(posterior, "pcn", centroids, 4, PAPER_DRAWS[centroids], fixed_step=PAPER_STEP)
    means = np.moveaxis(sampler.run().samples.mean(axis=2), -1, 0)
    return float(np.mean([effective_samples(each) / each.size for each in means]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--centroids", type=int, nargs="+", choices=[1, 2], default=[1, 2])
    parser.add_argument("--examples", nargs="+", choices=PAIRS, default=list(PAIRS))
    parser.add_argument("--baseline-samples", type=int, default=20)
    given = parser.parse_args()
    for centroids, name in product(given.centroids, given.examples):
        seconds, effective, samples = ours(name, centroids)
        each = baseline_seconds(given.python, PAIRS[name], centroids, given.baseline_samples)
        with threadpool_limits(1):
            spacing = 1 / baseline_yield(PAIRS[name], centroids)
        print(
            f"{name}, {centroids}: ours {seconds:.1f} s for {samples} samples, {effective:.0f} "
            f"effective; baseline {each:.2f} s a sample, one effective in {spacing:.0f}; "
            f"{each * spacing * WANTED / seconds:,.0f} times faster to {WANTED} effective samples",
            flush=True,
        )


if __name__ == "__main__":
    main()

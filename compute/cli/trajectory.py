"""`anatlas trajectory`."""

from compute.analyses.trajectory import ANALYSIS
from compute.cli.cohorts import of_cohort

command = of_cohort(ANALYSIS, "Fit one geodesic to shapes against their age, or any number.")

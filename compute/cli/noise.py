"""`anatlas noise`."""

from compute.analyses.noise import ANALYSIS
from compute.cli.cohorts import of_cohort

command = of_cohort(ANALYSIS, "Build an atlas, and estimate each object's noise from the data.")

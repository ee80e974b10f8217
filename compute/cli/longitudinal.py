"""`anatlas longitudinal`."""

from compute.analyses.longitudinal import ANALYSIS
from compute.cli.cohorts import of_cohort

command = of_cohort(ANALYSIS, "Carry each individual's rate of change to a common template.")

"""`anatlas transport`."""

from compute.analyses.transport import ANALYSIS
from compute.cli.cohorts import of_cohort

command = of_cohort(
    ANALYSIS, "Carry the change between two subjects onto a third, or onto the template."
)

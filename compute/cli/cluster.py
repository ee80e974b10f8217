"""`anatlas cluster`."""

from compute.analyses.cluster import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Cluster an atlas's subjects, and test whether the clusters are real.")

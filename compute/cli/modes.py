"""`anatlas modes`."""

from compute.analyses.modes import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Find an atlas's principal modes, and each subject's scores.")

"""`anatlas regress`."""

from compute.analyses.regress import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Test whether shape changes with a number, and map where.")

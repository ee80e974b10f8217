"""`anatlas atypicality`."""

from compute.analyses.atypicality import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Score how unusual each of an atlas's subjects is.")

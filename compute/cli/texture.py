"""`anatlas texture`."""

from compute.analyses.texture import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Find the modes of what an atlas's deformations leave unexplained.")

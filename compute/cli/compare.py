"""`anatlas compare`."""

from compute.analyses.compare import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Test whether groups differ in mean shape, and map where.")

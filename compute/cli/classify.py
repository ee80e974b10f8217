"""`anatlas classify`."""

from compute.analyses.classify import ANALYSIS
from compute.cli.questions import question

command = question(ANALYSIS, "Classify an atlas's subjects by shape, with cross-validation.")

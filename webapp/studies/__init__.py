"""Studies: their members, files and subjects."""

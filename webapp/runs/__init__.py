"""Runs: work that is queued in the database and done by a worker."""

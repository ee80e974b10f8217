"""Squared distances from a deformed template to the subjects."""

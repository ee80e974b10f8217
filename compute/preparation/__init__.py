"""Checks, repairs, alignment, decimation and suggested settings."""

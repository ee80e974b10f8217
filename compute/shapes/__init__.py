"""Landmarks, curves, surfaces and cohorts of them."""

"""Geodesic shooting and its adjoint."""

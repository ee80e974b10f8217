"""Selective metamorphosis (Bock, Arnaudon and Cotter): where a change of shape is not smooth."""

"""Gaussian pair sums: each formula once, with its CPU and CUDA drivers."""

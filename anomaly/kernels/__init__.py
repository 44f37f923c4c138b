"""Numba kernels on flat arrays."""

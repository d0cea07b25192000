"""The default engine: numba kernels, in memory."""

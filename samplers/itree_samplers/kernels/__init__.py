"""The compiled kernels. Their source is in ext/samplers."""

"""The tables that kernels keep during a sweep."""

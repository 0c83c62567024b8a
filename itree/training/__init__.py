"""Runs any engine: the loop, chains, workers and grids."""

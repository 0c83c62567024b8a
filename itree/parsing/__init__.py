"""Applies learned word classes to new sentences: tagging given trees, and parsing."""

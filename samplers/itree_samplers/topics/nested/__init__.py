"""The nested HDP."""

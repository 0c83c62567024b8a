"""Shares and effects with their intervals, and accuracy on a coded sample."""

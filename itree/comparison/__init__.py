"""Several runs on one set of scores, and what they have in common."""

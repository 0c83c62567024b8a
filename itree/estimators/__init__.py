"""What the engines' Python classes share."""

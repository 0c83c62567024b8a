"""From documents to their weights on a forest's topics."""

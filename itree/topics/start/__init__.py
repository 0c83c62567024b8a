"""Where both engines start: a greedy search for the leaves that documents fall into, and for their parents."""

"""The Infinite Tree: word classes from dependency trees."""

# Here, so that `--help` need not load NumPy.
CHILDREN_NAMES, EMISSIONS = ("independent", "simultaneous", "markov"), ("types", "tokens", "gaussian")

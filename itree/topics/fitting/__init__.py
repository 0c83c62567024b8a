"""From a user's documents to a `TopicResult`. `steps.py` has the order."""

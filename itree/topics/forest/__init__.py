"""`TopicForest`, and what follows from a forest alone: its summaries, scores and support."""

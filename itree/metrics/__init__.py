"""Scores. They read plain arrays and know no engine."""

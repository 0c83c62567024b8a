"""hLDA."""

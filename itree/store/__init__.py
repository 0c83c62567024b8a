"""The run folder: its files, manifest, checkpoints, lock, replacement and migrations."""

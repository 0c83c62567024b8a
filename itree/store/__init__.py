"""The run folder: its files, manifest, checkpoints, lock and migrations."""

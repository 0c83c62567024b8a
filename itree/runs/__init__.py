"""What every engine shares: the run folder, the training loop and command-line conventions."""

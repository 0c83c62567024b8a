"""Word classes read back from a run: labels, the lexicon and the tagger."""

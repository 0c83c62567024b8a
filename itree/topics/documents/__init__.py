"""What a run was given: its documents with their columns and embeddings, and any codebook; and their weights."""

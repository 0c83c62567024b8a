"""What a person changes: edits, workbooks, names and updates."""

"""Words given classes: by token, or by type with its spelling."""

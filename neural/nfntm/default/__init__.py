"""`--preset default`."""

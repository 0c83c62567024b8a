"""`--preset paper`."""

"""The burn-in of the model by type. It is not sampling."""

"""Nonparametric forest-structured neural topic model."""

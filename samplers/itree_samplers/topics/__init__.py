"""Gibbs samplers for topic hierarchies: the nested HDP and hLDA."""

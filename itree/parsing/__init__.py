"""Parses new sentences with learned word classes."""

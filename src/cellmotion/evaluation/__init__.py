"""Scores of points and tracks against a truth."""

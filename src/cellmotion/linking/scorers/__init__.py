"""Scorers give each candidate link a score from 0 to 1."""

"""Kinds of cell, and states that a cell switches between, from its steps alone."""

"""Scratch assays, from the positions of the cells alone."""

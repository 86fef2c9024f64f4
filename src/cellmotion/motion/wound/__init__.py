"""Scratch assays, from where the cells are: their positions, or the pixels that they cover."""

"""Measures of motion, computed from tracks."""

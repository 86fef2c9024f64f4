"""Correcting tracks by hand: edits, their consequences, and where to look next."""

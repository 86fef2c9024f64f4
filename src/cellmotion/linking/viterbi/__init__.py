"""Yiu's (2022, chapter 3) Viterbi linkers: one routing core and three policies."""

"""The default linker: one probabilistic model of moves, divisions, gaps and overlaps, learned from the movie."""

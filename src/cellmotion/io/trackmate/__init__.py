"""TrackMate's model XML, which keeps divisions and merges."""

OURS = "CELLMOTION_"
"""Starts the features that carry our own columns. Their declared names are the columns' names."""

STANDARD = {"POSITION_Z": "z", "POSITION_Y": "y", "POSITION_X": "x", "FRAME": "frame", "POSITION_T": "time"}

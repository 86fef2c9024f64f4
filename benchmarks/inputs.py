"""Inputs of the size of Jameson's experiment."""

import cellmotion as cm

FULL_SIZE = {"size": (1024, 1344), "diameter": 14, "step": (0, 4), "mitosis": 0, "apoptosis": 0}


def crowd(frames=128, cells=1800, **options):
    """The true points of a crowded field, as a table."""
    truth = cm.synth(**FULL_SIZE | options, frames=frames, count=cells).truth
    return truth.to_dataframe()[["frame", "y", "x"]]


def full_frame(cells=1000):
    return cm.synth(**FULL_SIZE, frames=1, count=cells).movie[0]

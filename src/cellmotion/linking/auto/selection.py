"""Whether the cells of a movie divide at all, and whether they overlap.

Given the freedom, the model would find a few of each in any movie, among pairs that lie close by chance.
"""

import numpy as np

from cellmotion.linking.auto import priors as event
from cellmotion.linking.auto.factors import WeightedGraph
from cellmotion.linking.auto.propagation import Beliefs


def absent_events(graph: WeightedGraph, beliefs: Beliefs) -> list[str]:
    """The events that the movie gives no good reason to believe in."""
    forks, merges = graph.weights.forks.hub, graph.weights.merges.hub
    divisions, divide = _tally(forks, beliefs.fork * graph.division_share)
    joins, join = _tally(merges, beliefs.merge)
    partings = beliefs.fork.sum() - divisions
    # Cells that merge and never part have died beside a neighbour. Without sizes, only parting tells.
    overlap = join and partings > (0.15 if graph.links.cells.has_size else 0.6) * joins
    # Overlaps look the same played backward, with as many forks as merges. Divisions do not.
    excess = divisions + partings - joins
    mirrored = (
        joins > 1.5 * divisions
        and joins - partings > 0.4 * divisions
        and excess < 3 * np.sqrt(divisions + partings + joins)
    )
    absent = [] if overlap else [event.PART] if join else [event.MERGE, event.PART]
    return absent if divide and not (overlap and mirrored) else [*absent, event.DIVIDE]


def _tally(hub: np.ndarray, probability: np.ndarray) -> tuple[float, bool]:
    """The expected number of events, and whether the movie is clearly likelier with them than without."""
    at_cell = np.bincount(hub, probability).clip(0, 0.9999)
    count = float(at_cell.sum())
    gain = -np.log1p(-at_cell).sum() - count
    return count, bool(gain > 1 + min(count, 10 * np.sqrt(count)))

"""How far cells move between frames, judged from the points alone."""

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.linkgraph import widening
from cellmotion.core.matching import best_matching
from cellmotion.core.neighbours import nearest_distances, pairs_within

_SAMPLE_PAIRS = 12


def frame_pairs(detections: Detections, most: int) -> list[tuple[np.ndarray, np.ndarray, int]]:
    """For up to `most` pairs of successive frames, spread over the movie: their positions, and the first's place."""
    rows = list(detections.frame_rows().values())
    firsts = np.unique(np.linspace(0, len(rows) - 2, most if len(rows) > 1 else 0).astype(int))
    return [(detections.position[rows[k]], detections.position[rows[k + 1]], k) for k in firsts]


def estimate_reach(detections: Detections) -> float:
    """Three times the step that nine in ten cells stay under, when frames are matched generously."""
    pairs = frame_pairs(detections, _SAMPLE_PAIRS)
    if not pairs:
        return 1.0
    wider = widening(detections, np.unique(detections.frame))
    nearest = np.concatenate([nearest_distances(a, b) / wider[k] for a, b, k in pairs])
    spacing = np.concatenate([nearest_distances(a) for a, _, _ in pairs])
    spacing = spacing[np.isfinite(spacing) & (spacing > 0)]
    usual_spacing = float(np.median(spacing)) if len(spacing) else 0.0
    generous = max(4 * float(np.quantile(nearest, 0.75)), usual_spacing) or float(nearest.max()) or 1.0
    steps = []
    for a, b, k in pairs:
        source, target, distance = pairs_within(a, b, generous * wider[k])
        distance = distance / wider[k]
        steps.append(distance[best_matching(source, target, 1 - (distance / generous) ** 2)])
    return float(f"{max(3 * np.quantile(np.concatenate(steps), 0.9), generous / 2):.3g}")

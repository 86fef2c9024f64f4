"""Signs that a movie, or its tracking, needs a look."""

import numpy as np

from cellmotion.core.tracks import Tracks

DOUBTFUL = 0.9  # a link is, under this confidence
_SUDDEN = 0.25  # of the count, and also more than chance would bring
_MANY_DOUBTFUL = 0.1


def link_confidences(tracks: Tracks) -> np.ndarray:
    """One for each link that has one; the rows that fill a gap add none."""
    return np.asarray(tracks.confidence[~tracks.filled & np.isfinite(tracks.confidence)])


def quality_flags(tracks: Tracks, frames: np.ndarray) -> list[str]:
    """`frames` are those of the movie."""
    seen = tracks.frame[~tracks.filled]
    counts = np.bincount(seen, minlength=int(frames.max()) + 1)[frames]
    flags = []
    if empty := int((counts == 0).sum()):
        flags.append(f"{empty} of {len(frames)} frames have no cells")
    frames, counts = frames[counts > 0], counts[counts > 0]
    larger = np.maximum(counts[1:], counts[:-1])
    if len(jumps := frames[1:][np.abs(np.diff(counts)) > np.maximum(_SUDDEN * larger, 3 * np.sqrt(larger))]):
        flags.append(f"the count changes suddenly at frame {jumps[0]}")
    confidence = link_confidences(tracks)
    if len(confidence) and (share := np.mean(confidence < DOUBTFUL)) > _MANY_DOUBTFUL:
        flags.append(f"{share:.0%} of the links are doubtful")
    return flags

"""A few numbers that tell a cell from the others, learned from the movie's own obvious links.

This is slow feature analysis (Wiskott and Sejnowski 2002): the linear combinations of shape and pattern that vary most
between cells, for how little they vary along a link. It has so few weights that it cannot learn links by heart.
"""

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.linking.pixels.portraits import Portraits
from cellmotion.linking.reach import frame_pairs

MOST_COMPONENTS = 5
_SAMPLE_PAIRS = 60
_CLEARLY_NEARER = 2.0
_LINKS_FOR_A_WEIGHT = 4
_LEAST_SLOWNESS = 1.3
"""The variance between cells over that along a link. It is 0.5 for a number that says nothing."""
_FREEDOM = 4.0
_SPREAD = 0.3  # as that of the logarithms of size and brightness, which the numbers are modelled with


def obvious_links(points: Detections, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of points in successive frames that are each other's nearest, and by a wide margin."""
    from scipy.spatial import KDTree

    rows, links = list(points.frame_rows().values()), [np.zeros((2, 0), np.int64)]
    for _, _, k in frame_pairs(points, _SAMPLE_PAIRS):
        before, after = position[rows[k]], position[rows[k + 1]]
        (ahead, forward), (behind, backward) = KDTree(after).query(before, 2), KDTree(before).query(after, 2)
        partner = forward[:, 0]
        rival = np.minimum(ahead[:, 1], behind[partner, 1])
        is_obvious = (backward[partner, 0] == np.arange(len(before))) & (rival > _CLEARLY_NEARER * ahead[:, 0])
        links.append(np.array([rows[k][is_obvious], rows[k + 1][partner[is_obvious]]]))
    source, target = np.concatenate(links, axis=1)
    return source, target


def plain_features(portraits: Portraits) -> dict[str, np.ndarray]:
    """Logarithms, of which the first adds up when cells overlap."""
    channels = portraits.log_brightness.T
    ends = [""] if len(channels) == 1 else [f" {k}" for k in range(len(channels))]
    brightness = {f"brightness{end}": values for end, values in zip(ends, channels, strict=True)}
    return {"light" if portraits.glows else "size": portraits.log_mass, **brightness}


def inputs(portraits: Portraits) -> np.ndarray:
    """What the descriptor is made from. The plain features come first. Each is 0 for the movie's usual cell."""
    contrast = np.hypot(portraits.brightness, portraits.texture).sum(axis=1, keepdims=True) + 1e-30
    details = [portraits.shape, portraits.log_elongation, portraits.texture / contrast, portraits.pattern]
    values = np.column_stack([*plain_features(portraits).values(), *details]).astype(np.float32)
    return np.asarray(values - np.median(values[:: len(values) // 20_000 + 1], axis=0))


def learn_projection(portraits: Portraits, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The matrix that takes `inputs` to the descriptor. It holds only what the plain features do not say already."""
    from scipy.linalg import eigh

    values, plain = inputs(portraits), len(plain_features(portraits))
    is_whole = ~portraits.is_cut[source] & ~portraits.is_cut[target]
    before, after = values[source[is_whole]].astype(float), values[target[is_whole]].astype(float)
    count, width = len(before), values.shape[1] - plain
    if count < _LINKS_FOR_A_WEIGHT * width:
        return np.zeros((values.shape[1], 0))
    seen = np.r_[before, after]
    seen -= seen.mean(axis=0)
    beyond_plain = np.r_[-np.linalg.lstsq(seen[:, :plain], seen[:, plain:])[0], np.eye(width)]
    beyond_plain /= seen[:, plain:].std(axis=0) + 1e-4
    between, change = np.cov((seen @ beyond_plain).T), (after - before) @ beyond_plain
    # A Student-t fit, since some of the links are wrong, and some outlines too.
    weight, shrinkage = np.ones(count), np.eye(width) * (0.05 + width / count)
    for _ in range(4):
        along = (change.T * weight) @ change / weight.sum() + shrinkage
        weight = (_FREEDOM + width) / (_FREEDOM + (change @ np.linalg.inv(along) * change).sum(axis=1))
    slowness, directions = (part[..., : -MOST_COMPONENTS - 1 : -1] for part in eigh(between, along))
    kept = slowness > _LEAST_SLOWNESS
    return np.asarray(beyond_plain @ directions[:, kept] * _SPREAD / np.sqrt(slowness[kept]))

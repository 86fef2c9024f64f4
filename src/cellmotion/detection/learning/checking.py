"""Checking a detector on annotations that it never saw, and choosing its threshold by them."""

from dataclasses import dataclass

import numpy as np

from cellmotion.detection.base import FrameDetections
from cellmotion.detection.learning.annotation import AnnotatedFrame
from cellmotion.evaluation.points import Tally, match_points, middle_of_the_best
from cellmotion.network.prepare import rescale_points

THRESHOLDS = np.linspace(0.05, 0.8, 31)
_HELD_OUT = 0.15
_FEW_UNCLICKED = 0.15


@dataclass(frozen=True)
class FrameErrors:
    """A frame with what the model finds in it, for a picture of its mistakes."""

    example: AnnotatedFrame
    right: np.ndarray
    spurious: np.ndarray
    missed: np.ndarray
    held_out: np.ndarray
    """A mask, at the network's scale."""


def held_out_strip(centres: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the band, across the longer side of the clicks, that is kept out of training."""
    axis = int(np.argmax(np.ptp(centres, axis=0)))
    low, high = np.quantile(centres[:, axis], [0.6, 0.6 + _HELD_OUT])
    along = np.expand_dims(np.arange(shape[axis]), 1 - axis)
    return np.broadcast_to((along >= np.floor(low)) & (along <= np.ceil(high)), shape)


def lie_in(mask: np.ndarray, points: np.ndarray, example: AnnotatedFrame) -> np.ndarray:
    place = np.rint(rescale_points(points, example.channels.shape[1:], mask.shape)).astype(int)
    return np.asarray(mask[*np.clip(place, 0, np.array(mask.shape) - 1).T])


def widened_region(region: np.ndarray, found: FrameDetections, example: AnnotatedFrame, diameter: float) -> np.ndarray:
    """If few cells lie beyond the clicks, the whole frame was annotated, and its empty parts are worth learning.

    Whatever the network is sure of out there still stays unlearned.
    """
    score, beyond = found.measured["score"], ~lie_in(region, found.position, example)
    at_clicks = score[match_points(found.position, example.clicks, diameter / 2)[0]]
    if len(at_clicks) < len(example.clicks) / 2:
        return region
    cells = found.position[beyond & (score >= np.quantile(at_clicks, 0.1))]
    if len(cells) > _FEW_UNCLICKED * len(example.clicks):
        return region
    widened, zoom = np.ones_like(region), len(region) / example.channels.shape[1]
    for y, x in np.rint(cells * zoom).astype(int):
        reach = int(diameter * zoom)
        widened[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] = False
    return np.asarray(widened | region)


def checked(
    found: FrameDetections,
    example: AnnotatedFrame,
    region: np.ndarray,
    held_out: np.ndarray,
    threshold: float,
    diameter: float,
) -> FrameErrors:
    points = found.position[found.measured["score"] >= threshold]
    right, clicked = match_points(points, example.clicks, 0.6 * diameter)
    spurious = np.delete(points, right, axis=0)
    return FrameErrors(
        example,
        example.clicks[clicked],
        spurious[lie_in(region, spurious, example)],
        np.delete(example.clicks, clicked, axis=0),
        held_out,
    )


def best_threshold(
    found: list[FrameDetections], examples: list[AnnotatedFrame], tested: list[np.ndarray], diameter: float
) -> tuple[float, Tally]:
    tallies = []
    for threshold in THRESHOLDS:
        counts = np.zeros(3, int)
        for one, example, mask in zip(found, examples, tested, strict=True):
            check = checked(one, example, mask, mask, threshold, diameter)
            counts += [lie_in(mask, points, example).sum() for points in (check.right, check.spurious, check.missed)]
        right, spurious, missed = counts.tolist()
        tallies.append(Tally(right, right + spurious, right + missed))
    best = middle_of_the_best(tallies)
    return round(float(THRESHOLDS[best]), 3), tallies[best]


def score_shift(
    found: list[FrameDetections], examples: list[AnnotatedFrame], regions: list[np.ndarray], diameter: float
) -> float:
    """What to add to the logit of each score, so that the scores add up to the number of right cells again."""
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    logits, right = [], 0
    for one, example, region in zip(found, examples, regions, strict=True):
        judged = lie_in(region, one.position, example)
        logits += logit(one.measured["score"][judged].clip(1e-4, 1 - 1e-4)).tolist()
        right += len(match_points(one.position[judged], example.clicks, 0.6 * diameter)[0])
    # The last term is a standard normal prior on the shift, which few cells cannot move far.
    return float(
        brentq(lambda shift: expit(np.add(logits, shift)).sum() - right + shift, -20 - len(logits), 20 + right)
    )

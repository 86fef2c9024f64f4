"""Overlap, shape and appearance, weighed as the movie's own obvious links teach."""

from typing import ClassVar

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.vectors import norms
from cellmotion.linking.auto.features import from_pixels
from cellmotion.linking.auto.fitting import Student
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.pixels import descriptor
from cellmotion.linking.pixels.portraits import portray
from cellmotion.linking.pixels.scenes import Scenes
from cellmotion.linking.scorers.base import Scorer

_SUDDEN = 0.02  # the share of links along which appearance changes wholly
_NO_OVERLAP = 0.1  # what a link with no overlap counts, against one with full overlap, where outlines usually overlap
_ENDING = 0.02  # the chance that a track ends
_PRIOR_LINKS = 5


class Likeness(Scorer):
    """score = w / (ending + the sum of w over the source's links), where w is the product of three likelihood ratios:

    of the step, against a random place; of the next size, brightness and descriptor, against a random cell's; and of
    the overlap. They are those of `auto`, but learned from the obvious links alone, so no training is needed.
    """

    name = "likeness"
    zero_forbids = False
    thresholds: ClassVar = {"cut_threshold": 0.8, "merge_threshold": 0.95, "option_threshold": 0.01}

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        points, source, target = graph.detections, graph.source, graph.target
        if not len(graph):
            return np.zeros(0)
        portraits, overlaps = portray(Scenes(points, evidence, "The likeness scorer"))
        before, after = descriptor.obvious_links(points, points.position)
        values = from_pixels(portraits, descriptor.learn_projection(portraits, before, after))[1]
        vague = Student.round(0 * values[0], values.std(axis=0) + 0.05)
        everyone = vague.refit(values, np.ones(len(values)), vague, _PRIOR_LINKS)
        usual = Student(vague.mean, 0.3 * everyone.scatter)
        change = usual.refit(values[after] - values[before], np.ones(len(before)), usual, _PRIOR_LINKS, centred=True)
        looks = np.exp(
            (change.log_density(values[target] - values[source]) - everyone.log_density(values[target])).clip(max=30)
        )

        # The obvious links are the short ones, and a long cell's centre jumps, so the scale is generous.
        steps = norms(points.position[after] - points.position[before])
        scale = (np.quantile(steps, 0.75) if len(steps) else graph.reach / 4) + 0.1 * portraits.radius[source]
        scale = scale * np.sqrt(graph.span / graph.span.min())
        volume = (
            np.maximum(np.ptp(points.bounds, axis=0), graph.reach).prod() * len(np.unique(points.frame)) / len(points)
        )
        step = np.column_stack([graph.distance / scale, np.zeros((len(graph), points.ndim - 1))])
        place = np.exp(Student.round(np.zeros(points.ndim), 1.0).log_density(step)) * volume / scale**points.ndim

        expected = float(np.median(overlaps.of(before, after))) if len(before) else 0.0
        covered = np.where(graph.span > graph.span.min(), expected, overlaps.of(source, target))
        weight = (looks + _SUDDEN) * place * _NO_OVERLAP ** (expected - covered).clip(0)
        # A link over a gap is no rival of one that needs none.
        rivals = np.unique(source * np.int64(graph.span.max() + 1) + graph.span, return_inverse=True)[1]
        return np.asarray(weight / (_ENDING + np.bincount(rivals, weight)[rivals]))

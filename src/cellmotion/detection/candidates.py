"""What a network sees in a prepared image: every candidate cell, with the probability that it is one."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import weighted_median
from cellmotion.detection.merging import Borders, Regions
from cellmotion.detection.outlining import regions
from cellmotion.detection.peaks import local_maxima, strongest_apart, summits
from cellmotion.network.maps import FLOW, INSIDE, PEAK, SIZE, UNIT_DIAMETER
from cellmotion.network.model import Model, ModelCard
from cellmotion.network.tiling import predict

PEAK_SPACING = 0.3  # diameters: two peaks nearer than this are one cell
_LEAST_SEED = 0.15
_LEAST_AREA = 4
_OVAL, _FREE = 0.985, 0.4  # shares of an ellipse's area, and of an outline
_SLIVER = 1  # a peak nearer the edge than this many pixels belongs to a cell that lies outside
_WINDOW, _LEAST_WINDOW = 0.13, 1.5  # in which a centre is found: in the cell's widths, and in pixels


@dataclass(frozen=True)
class Candidates:
    """At the network's scale."""

    maps: np.ndarray
    regions: Regions
    evidence: np.ndarray
    """A row for each region, from which its score follows."""
    score: np.ndarray

    @classmethod
    def of(cls, model: Model, prepared: np.ndarray, threads: int = 1) -> Candidates:
        return cls.in_maps(predict(model, prepared, threads), prepared, model.card)

    @classmethod
    def in_maps(cls, maps: np.ndarray, prepared: np.ndarray, card: ModelCard) -> Candidates:
        diameter = card.network_diameter or UNIT_DIAMETER
        seeds = local_maxima(maps[PEAK], 5, _LEAST_SEED)
        seeds = seeds[strongest_apart(seeds.astype(float), maps[PEAK][*seeds.T], PEAK_SPACING * diameter)]
        found = regions(maps[PEAK], maps[INSIDE], maps[FLOW], seeds)
        if card.merge_weights:
            borders = found.borders()
            found = found.merged(borders, evidence_of_one_cell(found, borders, maps, diameter) @ card.merge_weights)
        evidence = _evidence_of_a_cell(found, maps, diameter)
        if card.finds == "cells":  # dim nuclei are common, so their contrast is not held against them
            evidence = np.c_[evidence, _evidence_of_contrast(found, prepared)]
        score = 0.5 + 0.5 * np.tanh(evidence @ card.score_weights / 2) if card.score_weights else found.peak
        is_sliver = _to_edge(found, maps) < _SLIVER
        return cls(maps, found, evidence, score * ((found.area >= _LEAST_AREA) & ~is_sliver))

    def centres(self, chosen: np.ndarray) -> np.ndarray:
        windows = np.maximum(_WINDOW * self.regions.width[chosen], _LEAST_WINDOW)
        return summits(self.maps[PEAK], self.regions.summit[chosen], windows)

    def labels(self, chosen: np.ndarray) -> np.ndarray:
        """The label image of those in a mask, numbered from 1."""
        return self.regions.painted(np.cumsum(chosen) * chosen)


def are_free_ovals(found: Regions) -> np.ndarray:
    """Which regions nearly fill the ellipse of their moments, are not long, and touch others little, as nuclei do."""
    count = len(found.area)
    labels = found.painted(np.arange(1, count + 1))
    y, x = np.nonzero(labels)
    cy, cx, yy, xx, yx = (
        np.bincount(labels[y, x] - 1, term, count) / found.area.clip(1) for term in (y, x, y * y, x * x, y * x)
    )
    yy, xx, yx = yy - cy * cy + 1 / 12, xx - cx * cx + 1 / 12, yx - cy * cx
    spread = np.sqrt((yy * xx - yx * yx).clip(1e-6))
    touching = np.bincount(found.contacts[:, :2].astype(int).ravel(), minlength=count) / (4 * found.width.clip(1))
    # The mean of the two variances over their geometric mean is 1.45 for an ellipse of 2.5 to 1.
    return np.asarray((found.area > _OVAL * 4 * np.pi * spread) & (yy + xx < 2 * 1.45 * spread) & (touching < _FREE))


def evidence_of_one_cell(found: Regions, borders: Borders, maps: np.ndarray, diameter: float) -> np.ndarray:
    """Two parts of one cell have a long border with no valley and no parting of the flow, and are each too small."""
    lower, higher, log_width, expected = borders.lower, borders.higher, _log_width(found.area), _expected(found, maps)
    together = _log_width(found.area[lower] + found.area[higher])
    columns = [
        np.ones(len(lower)),
        borders.parting,
        found.peak[lower],
        found.peak[higher],
        borders.saddle,
        borders.saddle / (found.peak[lower] + 0.02),
        np.log(borders.length) - log_width[lower],
        found.flow[lower],
        log_width[lower] - np.log(diameter),
        log_width[lower] - expected[lower],
        together - np.maximum(expected[lower], expected[higher]),
        together - np.log(diameter),
    ]
    return np.column_stack(columns)


def _evidence_of_a_cell(found: Regions, maps: np.ndarray, diameter: float) -> np.ndarray:
    """A real cell has a high peak, a sure and decided inside, the size that the network expects, and is no speck."""
    log_width, borders, saddle = _log_width(found.area), found.borders(), np.zeros(len(found.area))
    np.maximum.at(saddle, borders.lower, borders.saddle)
    columns = [
        np.ones(len(log_width)),
        found.peak,
        np.log(found.peak + 0.02),
        -np.log(1.05 - found.peak),
        -np.log(1.02 - found.inside),
        found.flow,
        saddle,
        np.minimum(log_width - _expected(found, maps), 0),
        np.minimum(log_width - np.log(0.7 * diameter), 0),
        np.maximum(log_width - np.log(1.3 * diameter), 0),
        np.exp(-_to_edge(found, maps) / (0.15 * diameter)),
    ]
    return np.column_stack(columns)


def _evidence_of_contrast(found: Regions, prepared: np.ndarray) -> np.ndarray:
    """Debris is fainter than the frame's sure cells, and a false cell no rougher than the background.

    The network cannot know that, since it sees only each one's surroundings.
    """
    image = prepared[:, ::2, ::2].mean(axis=0)
    slope = (np.abs(np.diff(image, axis=0)[:, 1:]) + np.abs(np.diff(image, axis=1)[1:])).ravel()
    row = np.r_[0, found.row_of_basin + 1][found.basins[2::2, 2::2]].ravel()
    sums, counts = (np.bincount(row, weights, len(found.area) + 1) for weights in (slope, None))
    plain, *roughness = np.log((sums + 0.1) / (counts + 1))
    typical = weighted_median(np.array(roughness), found.area * found.peak**8 + 1e-9) if roughness else 0.0
    from_typical, from_plain = np.array(roughness) - typical, np.array(roughness) - plain
    # In a full sheet, or in much noise, no cell is rougher than the background.
    like_plain = np.clip(typical - plain, 0, 1) * np.exp(-np.maximum(from_plain, 0) / 0.3)
    return np.c_[np.minimum(from_typical + 0.2, 0), np.maximum(from_typical - 0.3, 0), like_plain]


def _log_width(area: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 * np.log(4 / np.pi * np.maximum(area, 1)))


def _expected(found: Regions, maps: np.ndarray) -> np.ndarray:
    """The logarithm of the width that the network gives each region's cell."""
    return np.asarray(maps[SIZE][*found.summit.T] + np.log(UNIT_DIAMETER))


def _to_edge(found: Regions, maps: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(found.summit, np.array(maps.shape[1:]) - 1 - found.summit).min(axis=1))

"""How steady a cell's measured columns are from frame to frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.fitting import Student, ridge, thinned

_SUDDEN = 0.01  # the share of steps in which appearance changes wholly, as when a nucleus condenses to divide


@dataclass(frozen=True)
class AppearanceModel:
    """The next values are t-distributed around a blend of the present and the past ones.

    A link gains by how much likelier its target's appearance is under that than among all detections.
    """

    everyone: Student
    change: Student
    blend: np.ndarray
    """For each column, the weights of the present value and of the running mean."""
    trend: np.ndarray | None = None
    """What each frame adds to all cells alike, as focus and light change."""
    outlier_exponent: float = 0.25
    """A cell of unusual appearance changes faster, by its outlyingness to this power."""

    @classmethod
    def start(cls, cells: Cells) -> AppearanceModel:
        values, count = cells.features[thinned(len(cells))], cells.features.shape[1]
        prior = Student.round(np.zeros(count), np.maximum(values.std(axis=0), 1e-4), freedom=4)
        everyone = prior.refit(values, np.ones(len(values)), prior, 3)
        return cls(everyone, Student(np.zeros(count), 0.4 * everyone.scatter, 3.5), np.tile([0.55, 0.2], (count, 1)))

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation of each column among all detections."""
        return np.asarray(np.sqrt(np.diag(self.everyone.scatter)))

    def _surprise(self, links: CandidateLinks, context: Context, rows: np.ndarray | slice) -> np.ndarray:
        cells = links.cells
        own = cells.features if self.trend is None else cells.features - self.trend[cells.layer]
        past = context.mean_features + own - cells.features
        expected = self.blend[:, 0] * own + self.blend[:, 1] * past
        return np.asarray(own.take(links.target[rows], 0) - expected.take(links.source[rows], 0))

    def log_gain(self, links: CandidateLinks, context: Context) -> np.ndarray:
        if not len(self.blend):
            return np.zeros(len(links))
        usual = self.everyone.log_density(links.cells.features)
        surprise, log_scale = (
            self._surprise(links, context, slice(None)),
            self.outlier_exponent * links.cells.outlyingness[links.source],
        )
        steady = self.change.log_density(surprise * np.exp(-log_scale)[:, None]) - len(self.blend) * log_scale
        sudden = Student(self.change.mean, self.everyone.scatter).log_density(surprise) + np.log(_SUDDEN)
        return np.asarray(np.logaddexp(steady, sudden) - usual[links.target])

    def refit(self, links: CandidateLinks, context: Context, moves: np.ndarray) -> AppearanceModel:
        rows = np.flatnonzero(moves > 0.02)
        if not len(self.blend) or not len(rows):
            return self
        cells, surprise = links.cells, self._surprise(links, context, rows)
        weight, into = moves[rows] * self.change.robust(surprise), cells.layer[links.target[rows]]
        frames = cells.layer[-1] + 1
        total = np.column_stack([np.bincount(into, weight * column, frames) for column in surprise.T])
        shift = total / (np.bincount(into, weight, frames)[:, None] + 10)
        trend = np.zeros_like(shift) if self.trend is None else self.trend.copy()
        carried = np.zeros(len(self.blend))
        for frame in range(frames):  # a frame's shift is expected to last as long as a cell's own appearance does
            carried = carried * self.blend.sum(axis=1).clip(0, 1) + shift[frame]
            trend[frame] += carried
        rows, weight = rows[some := thinned(len(rows))], weight[some]
        source, own = links.source[rows], cells.features - trend[cells.layer]
        inputs = np.stack([own[source], (context.mean_features + own - cells.features)[source]], axis=2)
        outputs, prior = own[links.target[rows]], np.array([0.6, 0.3])
        blend = np.array(
            [ridge(inputs[:, k], outputs[:, k], weight, prior, 5 * s**2) for k, s in enumerate(self.spread)]
        )
        usual = Student(self.everyone.mean * 0, 0.3 * self.everyone.scatter)
        residual, outlyingness = outputs - np.einsum("nki,ki->nk", inputs, blend), cells.outlyingness[source]

        def fitted(outlier_exponent: float) -> tuple[float, float, Student]:
            scaled = residual * np.exp(-outlier_exponent * outlyingness)[:, None]
            change = self.change.refit(scaled, moves[rows], usual, 4)
            return (
                moves[rows] @ (change.log_density(scaled) - len(blend) * outlier_exponent * outlyingness),
                outlier_exponent,
                change,
            )

        tried = [fitted(max(self.outlier_exponent + step, 0)) for step in (0, -0.12, 0.12)]
        _, outlier_exponent, change = max(tried, key=lambda fit: fit[0])
        return AppearanceModel(self.everyone, change, blend, trend, outlier_exponent)

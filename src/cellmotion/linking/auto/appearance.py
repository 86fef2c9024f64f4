"""How steady a cell's features are from frame to frame."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.linking.auto import priors
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.fitting import Student, in_order, linear, ridge, thinned


@dataclass(frozen=True)
class AppearanceModel:
    """The next values are t-distributed around a blend of the present and the past ones.

    A link gains by how much likelier its target's appearance is under that than among all detections.
    """

    everyone: Student
    change: Student
    blend: np.ndarray
    """For each column, the weights of the present value and of the running mean."""
    scale_weights: priors.Coefficients
    """The logarithm of a change's scale is linear in `_unsteadiness`."""
    trend: np.ndarray | None = None
    """What each frame adds to all cells alike, as focus and light change. It belongs to a window, and is not saved."""
    reshaping: float = priors.RESHAPING
    """The share of links along which an outline keeps only its mass."""

    @classmethod
    def start(cls, cells: Cells) -> AppearanceModel:
        values, count = cells.features[thinned(len(cells))], cells.features.shape[1]
        prior = Student.round(np.zeros(count), np.maximum(values.std(axis=0), 1e-4), freedom=4.0)
        everyone = prior.refit(values, np.ones(len(values)), prior, 3)
        change = Student(np.zeros(count), priors.APPEARANCE_CHANGE * everyone.scatter, 3.5)
        return cls(everyone, change, np.tile(priors.APPEARANCE_BLEND, (count, 1)), priors.APPEARANCE_LOG_SCALE)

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
        return self.log_ratio(links.cells, links.source, links.target, self._surprise(links, context, slice(None)))

    def log_ratio(
        self,
        cells: Cells,
        source: np.ndarray,
        target: np.ndarray,
        surprise: np.ndarray,
        drift: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """Of a mixture: appearance is steady; or it changes wholly; or, in an outline, all changes but its mass."""
        return np.asarray(np.logaddexp.reduce(self._ways(cells, source, target, surprise, drift)))

    def _ways(
        self,
        cells: Cells,
        source: np.ndarray,
        target: np.ndarray,
        surprise: np.ndarray,
        drift: np.ndarray | float = 0.0,
    ) -> list[np.ndarray]:
        log_scale = linear(self.scale_weights, _unsteadiness(cells, source, target)) + drift
        usual = self.everyone.log_density(cells.features)[target]
        steady = self.change.log_density(surprise * np.exp(-log_scale)[:, None]) - len(self.blend) * log_scale - usual
        sudden = (
            Student(self.change.mean, self.everyone.scatter).log_density(surprise)
            + np.log(priors.SUDDEN_CHANGE)
            - usual
        )
        if cells.is_cut is None or not cells.has_size:
            return [steady, sudden]
        mass = cells.features[:, :1]
        kept = Student.round(np.zeros(1), max(priors.MASS_CHANGE, np.sqrt(self.change.scatter[0, 0])))
        reshaped = kept.log_density(mass[target] - mass[source]) - self.everyone.marginal(1).log_density(mass)[target]
        sudden[cells.is_cut[source] | cells.is_cut[target]] = np.log(priors.SUDDEN_CHANGE_IF_CUT)
        return [steady + np.log1p(-self.reshaping), sudden, reshaped + np.log(self.reshaping)]

    def _believed(self, links: CandidateLinks, context: Context, moves: np.ndarray) -> tuple[np.ndarray, ...]:
        """The links to learn from, their surprises, and their weights, which are low for outliers."""
        is_likely = moves > 0.02
        if (is_cut := links.cells.is_cut) is not None:
            is_likely &= ~is_cut[links.source] & ~is_cut[links.target]
        rows = np.flatnonzero(is_likely)
        surprise = self._surprise(links, context, rows)
        return rows, surprise, moves[rows] * self.change.robust(surprise)

    def adapted(self, links: CandidateLinks, context: Context, moves: np.ndarray) -> AppearanceModel:
        """With the `trend` of these frames."""
        if not len(self.blend):
            return self
        return replace(self, trend=self._trend(links, *self._believed(links, context, moves)))

    def _trend(self, links: CandidateLinks, rows: np.ndarray, surprise: np.ndarray, weight: np.ndarray) -> np.ndarray:
        into, frames = links.cells.layer[links.target[rows]], len(links.cells.opens)
        total = np.column_stack([np.bincount(into, weight * column, frames) for column in surprise.T])
        shift = total / (np.bincount(into, weight, frames)[:, None] + 10)
        trend = np.zeros_like(shift) if self.trend is None else self.trend.copy()
        carried = np.zeros(len(self.blend))
        for frame in range(frames):  # a frame's shift is expected to last as long as a cell's own appearance does
            carried = carried * self.blend.sum(axis=1).clip(0, 1) + shift[frame]
            trend[frame] += carried
        return trend

    def refit(self, links: CandidateLinks, context: Context, moves: np.ndarray) -> AppearanceModel:
        if not len(self.blend):
            return self
        (rows, surprise, weight), cells = self._believed(links, context, moves), links.cells
        if not len(rows):
            return self
        trend = self._trend(links, rows, surprise, weight)
        rows, weight = rows[some := thinned(len(rows))], weight[some]
        belief = moves[rows]
        reshaping = self.reshaping
        if cells.is_cut is not None and cells.has_size:
            ways = self._ways(cells, links.source[rows], links.target[rows], surprise[some])
            steady, _, reshaped = np.exp(ways - np.logaddexp.reduce(ways))
            reshaping = float(np.clip(belief @ reshaped / belief.sum(), priors.RESHAPING, priors.MOST_RESHAPING))
            weight, belief = weight * steady, belief * steady
        source, own = links.source[rows], cells.features - trend[cells.layer]
        inputs = np.stack([own[source], (context.mean_features + own - cells.features)[source]], axis=2)
        outputs, prior = own[links.target[rows]], np.array([0.6, 0.3])
        blend = np.array(
            [ridge(inputs[:, k], outputs[:, k], weight, prior, 5 * s**2) for k, s in enumerate(self.spread)]
        )
        usual = Student(self.everyone.mean * 0, 0.3 * self.everyone.scatter)
        residual, change = outputs - np.einsum("nki,ki->nk", inputs, blend), self.change
        covariates = _unsteadiness(cells, source, links.target[rows])
        design = np.column_stack([np.ones(len(rows)), *covariates.values()])
        # One step of Fisher scoring for the logarithm of the scale. Its intercept is left to `change`.
        log_scale = linear(self.scale_weights, covariates)
        scaled = residual * np.exp(-log_scale)[:, None]
        change = change.refit(scaled, belief, usual, 4)
        information = 2 * len(blend) * change.freedom / (change.freedom + len(blend) + 2)
        working = log_scale + (change.robust(scaled) * change.squared(scaled) - len(blend)) / information
        prior = np.r_[0, in_order(priors.APPEARANCE_LOG_SCALE, covariates)]
        slopes = ridge(design, working, belief * information, prior, priors.STEP_STRENGTH)[1:].tolist()
        change = change.refit(residual * np.exp(-design[:, 1:] @ slopes)[:, None], belief, usual, 4)
        return AppearanceModel(
            self.everyone, change, blend, dict(zip(covariates, slopes, strict=True)), trend, reshaping
        )


def _unsteadiness(cells: Cells, source: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
    """What makes features change more along a link, or be measured less exactly."""
    covariates = {"outlyingness": cells.outlyingness[source]}
    if cells.contact is not None and cells.has_size:
        covariates["contact"] = np.sqrt(np.maximum(cells.contact[source], cells.contact[target]))
        covariates["faintness"] = np.tanh(np.maximum(-cells.features[source, 0], 0) / 2)
    if cells.doubt is not None:
        covariates["doubt of the detector"] = np.tanh(np.maximum(cells.doubt[source], cells.doubt[target]) / 3)
    return covariates

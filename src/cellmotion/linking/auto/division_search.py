"""Every way in which a detection may be a mother, and the evidence for each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellmotion.core.rows import expand_ranges
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.backbone import Backbone
from cellmotion.linking.auto.candidates import LONGEST_GAP
from cellmotion.linking.auto.fitting import Rate, Student, logistic
from cellmotion.linking.auto.junctions import Junction, JunctionShapes
from cellmotion.linking.auto.mitosis import Signature, UnseenDivision, VisibleDivision, prior_delays

_BASELINE = slice(3, 8)  # frames away, in which a mother or a daughter looks as usual
_STRIKING = 0.93  # the quantile of change above which any cell may be a mother
_DAUGHTER_REACH, _UNSEEN_REACH = 3.5, 4.0
_NEAREST_DAUGHTERS, _NEAREST_UNSEEN = 4, 6
_HOPELESS = -14.0  # log-odds under the priors, which no learning makes up for
_MISSED_FRAMES = 2
_FEWEST_FRAMES = 3
_USUAL_CELLS = 8000  # are enough to tell how cells usually change


def changes(backbone: Backbone, rows: np.ndarray, forward: bool) -> np.ndarray:
    """For a `Signature`. NaN where the cell was not followed for long enough, or is cut by the border."""
    portraits, looks, path = backbone.portraits, backbone.looks, backbone.walked(rows, _BASELINE.stop - 1, forward)
    change = looks[rows] - np.median(looks[path[_BASELINE]], axis=0)
    is_known = (path[2] != path[1]) & ~portraits.is_cut[rows] & ~portraits.is_cut[path[_BASELINE.start]]
    return np.where(is_known[:, None], change, np.nan)


def _pairs(mother: np.ndarray, daughter: np.ndarray, with_itself: bool) -> tuple[np.ndarray, np.ndarray]:
    """Every two daughters of each mother."""
    mother, daughter = np.unique(np.array([mother, daughter]), axis=1)
    first, second = expand_ranges(np.arange(len(mother)) + (not with_itself), np.cumsum(np.bincount(mother))[mother])
    return mother[first], np.column_stack([daughter[first], daughter[second]])


@dataclass(frozen=True)
class Triples:
    """Mothers, each with two daughters."""

    backbone: Backbone
    mother: np.ndarray
    daughters: np.ndarray

    @cached_property
    def delays(self) -> np.ndarray:
        return self.backbone.span(self.mother[:, None], self.daughters)

    @cached_property
    def scale(self) -> np.ndarray:
        """The unit of length of `shapes`."""
        return np.hypot(self.backbone.radius[self.mother], self.backbone.wander(self.delays.mean(axis=1)))

    @cached_property
    def shapes(self) -> JunctionShapes:
        cells = self.backbone.problem.cells
        steps = [self.backbone.off_course(self.mother, own) / self.scale[:, None] for own in self.daughters.T]
        everyone = self.backbone.factors.appearance.everyone.marginal(len(cells.feature_set.names))
        usual = np.sum([everyone.log_density(cells.plain_features[own]) for own in self.daughters.T], axis=0)
        return JunctionShapes.between(cells, self.mother, *self.daughters.T, *steps, log_usual=usual)

    @cached_property
    def log_clutter(self) -> np.ndarray:
        """Of the density of two detections at random places, in the unit of `shapes`."""
        cells = self.backbone.problem.cells
        return np.asarray(np.log(cells.density[self.daughters]).sum(axis=1) + 2 * cells.ndim * np.log(self.scale))

    @cached_property
    def is_hidden(self) -> np.ndarray:
        """For each daughter, whether she would share her detection with her sister or with another cell."""
        before = self.backbone.predecessor[self.daughters]
        is_hidden = (before >= 0) & (before != self.mother[:, None])
        is_hidden[:, 1] |= self.daughters[:, 0] == self.daughters[:, 1]
        return np.asarray(is_hidden)

    def otherwise(self, appearing: np.ndarray) -> np.ndarray:
        """The cost of the same detections with no division: the mother goes on or ends, and daughters appear."""
        backbone, successor = self.backbone, self.backbone.successor[self.mother]
        is_loose = (backbone.predecessor[self.daughters] < 0) & ~self.is_hidden
        is_left = (successor >= 0) & (self.daughters != successor[:, None]).all(axis=1)
        daughters = (appearing[self.daughters] * is_loose).sum(axis=1)
        return np.asarray(backbone.onward[self.mother] + daughters - is_left * appearing[successor])

    def _junction_prior(self, sums: Student, likeness: np.ndarray | float) -> Junction:
        return Junction(
            Student.round(np.zeros(self.backbone.problem.cells.ndim), priors.DAUGHTERS_SHIFT),
            Student.round(np.array([np.log(priors.DAUGHTERS_APART)]), priors.DAUGHTERS_APART_LOG_SPREAD, freedom=10.0),
            sums,
            Student.round(0 * sums.mean, likeness),
        )


class Visible(Triples):
    """Candidates for a `VisibleDivision`."""

    @classmethod
    def of(cls, backbone: Backbone) -> Visible:
        """Mothers are the cells that end, that a track starts beside, or that change strikingly."""
        cells, decoded, starts = backbone.problem.cells, backbone.decoded, backbone.loose_starts
        everyone, soon = np.arange(len(cells)), range(-1 - _MISSED_FRAMES, 0)
        beside = [backbone.nearest(starts, everyone, range(k, k + 1), 2, _DAUGHTER_REACH) for k in soon]
        late, mother_of_late = (np.concatenate(part) for part in zip(*beside, strict=True))
        change = changes(backbone, everyone, forward=False)
        known = np.flatnonzero(np.isfinite(change[:, 0]))
        surprise = Signature.start(change[known[:: len(known) // _USUAL_CELLS + 1]], False).usual.squared(change[known])
        striking = known[surprise > np.quantile(surprise, _STRIKING)] if len(known) else known
        mothers = np.unique(np.r_[backbone.loose_ends, mother_of_late, striking])
        near = backbone.nearest(mothers, everyone, range(1, 2), _NEAREST_DAUGHTERS, _DAUGHTER_REACH)
        is_offered = np.isin(decoded.source, mothers) | (np.bincount(decoded.source, minlength=1)[decoded.source] > 1)
        parts = near, (mother_of_late, late), (decoded.source[is_offered], decoded.target[is_offered])
        mother, daughter = (np.concatenate(ends) for ends in zip(*parts, strict=True))
        found = cls(backbone, *_pairs(mother, daughter, with_itself=True))
        # Only a mother who changes can speak for a daughter who is not seen by herself.
        hidden = found.is_hidden.sum(axis=1)
        kept = (hidden == 0) | ((hidden == 1) & np.isin(found.mother, striking))
        found = cls(backbone, found.mother[kept], found.daughters[kept])
        kept = found.otherwise(backbone.unexplained) - found.cost(found.prior) > _HOPELESS
        return cls(backbone, found.mother[kept], found.daughters[kept])

    @cached_property
    def mother_change(self) -> np.ndarray:
        return changes(self.backbone, self.mother, forward=False)

    @cached_property
    def daughter_change(self) -> np.ndarray:
        """The mean of the two's, or that of the one in view."""
        both = np.mean([changes(self.backbone, own, forward=True) for own in self.daughters.T], axis=0)
        return np.where(self.is_in_full_view[:, None], both, changes(self.backbone, self._in_view[0], forward=True))

    @cached_property
    def is_in_full_view(self) -> np.ndarray:
        is_cut = self.backbone.portraits.is_cut
        return np.asarray(~(self.is_hidden | is_cut[self.daughters]).any(axis=1) & ~is_cut[self.mother])

    @cached_property
    def prior(self) -> VisibleDivision:
        cells, glows = self.backbone.problem.cells, self.backbone.portraits.glows
        some = np.arange(len(cells))[:: len(cells) // _USUAL_CELLS + 1]
        before, after = (changes(self.backbone, some, forward) for forward in (False, True))
        mother, daughters = (Signature.start(one[np.isfinite(one[:, 0])], glows) for one in (before, after))
        # Mass is shared out, and any other feature is handed on, so that its sum doubles.
        is_mass = np.arange(len(cells.feature_set.names)) < cells.has_size
        noise = np.sqrt(np.diag(self.backbone.factors.appearance.change.scatter))[: len(is_mass)]
        sums = Student.round(
            np.where(is_mass, 0, np.log(2)), np.hypot(np.where(is_mass, *priors.DAUGHTERS_SUM_SPREADS), noise)
        )
        junction = self._junction_prior(sums, np.hypot(priors.SISTERS_DIFFER, 1.5 * noise))
        return VisibleDivision(priors.DIVISION_RATE, mother, daughters, junction)

    def _alike_or_not(self, model: VisibleDivision) -> tuple[np.ndarray, float]:
        return np.log1p(-model.unlike) + model.junction.log_looks(self.shapes), np.log(model.unlike)

    def _cost_of_splitting(self, model: VisibleDivision) -> np.ndarray:
        """Of one detection's becoming these two, whether by division or not."""
        backbone, junction, (first, second) = self.backbone, model.junction, self.daughters.T
        cells, out_of_view = backbone.problem.cells, np.log(priors.OUT_OF_VIEW)
        # A hidden daughter's place is that of her host, which is there anyway, so it is no evidence.
        host = np.log(cells.density[second] * self.scale**cells.ndim) * self.is_hidden.any(axis=1)
        looks = np.where(
            self.is_in_full_view,
            np.logaddexp(*self._alike_or_not(model)),
            host + out_of_view + self._halved(junction) + self._host_gains,
        )
        gaps = np.max([backbone.gap_cost(self.mother, own) for own in self.daughters.T], axis=0)
        apart = gaps - junction.log_places(self.shapes) + self.log_clutter - looks
        return np.where(first == second, self._together - out_of_view, apart)

    @cached_property
    def _in_view(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each, a daughter who is not hidden, and whether both she and her mother are whole."""
        daughter, is_cut = np.where(self.is_hidden[:, 0], *self.daughters.T[::-1]), self.backbone.portraits.is_cut
        return daughter, ~is_cut[daughter] & ~is_cut[self.mother]

    def _halved(self, junction: Junction) -> np.ndarray:
        """The likelihood ratio of that daughter's mass, which should be half of her mother's."""
        cells, (daughter, is_whole) = self.backbone.problem.cells, self._in_view
        if not cells.has_size:
            return np.zeros(len(daughter))
        mass = cells.features[:, :1]
        half = Student(
            junction.sums.mean[:1] - np.log(2), junction.sums.scatter[:1, :1] + junction.differences.scatter[:1, :1] / 4
        )
        anyone = self.backbone.factors.appearance.everyone.marginal(1)
        return np.asarray(
            is_whole * (half.log_density(mass[daughter] - mass[self.mother]) - anyone.log_density(mass[daughter]))
        )

    @cached_property
    def _together(self) -> np.ndarray:
        """The cost of a move that keeps the mass of both daughters."""
        backbone, after = self.backbone, self.daughters[:, 0]
        mass = backbone.portraits.log_mass
        return np.asarray(
            backbone.move_cost(self.mother, after) - backbone.mass_evidence(mass[after], mass[self.mother], mass[after])
        )

    @cached_property
    def _host_gains(self) -> np.ndarray:
        """The evidence that the outline in which a daughter hides has gained half of her mother's mass."""
        backbone, host = self.backbone, np.where(self.is_hidden[:, 0], *self.daughters.T)
        mass, before = backbone.portraits.log_mass, backbone.predecessor[host]
        evidence = backbone.mass_evidence(
            mass[host], np.logaddexp(mass[before], mass[self.mother] - np.log(2)), mass[before]
        )
        return np.asarray(evidence * (self.is_hidden.any(axis=1) & ~backbone.portraits.is_cut[host]))

    def is_vouched_for(self, model: VisibleDivision) -> np.ndarray:
        """Whether both the mother and the daughters show the signature."""
        signatures = model.mother.log_ratio(self.mother_change), model.daughters.log_ratio(self.daughter_change)
        return np.asarray(np.minimum(*signatures) > 1)

    def gives_lasting_twins(self, model: VisibleDivision) -> np.ndarray:
        """Whether a mother of at least the usual mass leaves two like daughters, who are then followed for a while."""
        backbone, mass = self.backbone, self.backbone.portraits.log_mass
        path = backbone.walked(self.daughters.ravel(), _BASELINE.start, forward=True)
        lasts = (path[-1] != path[-2]) | backbone.problem.cells.is_last[path[-1]]
        is_alike = np.subtract(*self._alike_or_not(model)) > 0
        is_grown = mass[self.mother] > np.median(mass) - backbone.mass_change
        return np.asarray(lasts.reshape(-1, 2).all(axis=1) & is_alike & is_grown)

    def log_signature(self, model: VisibleDivision) -> np.ndarray:
        return model.mother.log_ratio(self.mother_change) + model.daughters.log_ratio(self.daughter_change)

    def cost(self, model: VisibleDivision) -> np.ndarray:
        return np.asarray(self._cost_of_splitting(model) - np.log(model.rate) - self.log_signature(model))

    def partings(self, model: VisibleDivision) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two like cells that part look as sisters do. The host, the cell that leaves it, and the cost of that."""
        goes_on = self.daughters == self.backbone.successor[self.mother, None]
        rows = np.flatnonzero(self.is_in_full_view & goes_on.any(axis=1))
        cost = self._cost_of_splitting(model) - self.backbone.onward[self.mother] - np.log(priors.EMERGING)
        return self.mother[rows], self.daughters[rows][~goes_on[rows]], cost[rows]

    def refit(self, model: VisibleDivision, probability: np.ndarray, surplus: float) -> VisibleDivision:
        """Only from those in full view, since the others have nothing but the signature to show for themselves."""
        weight, count = probability * self.is_in_full_view, len(self.backbone.radius)
        prior, is_alike = self.prior.junction, logistic(np.subtract(*self._alike_or_not(model)))
        # Unlike sisters are learned only from the divisions that the signatures vouch for by themselves.
        vouched = weight * self.is_vouched_for(model)
        unlike = (vouched @ (1 - is_alike) + priors.UNLIKE_SISTERS * priors.MITOSIS_STRENGTH) / (
            vouched.sum() + priors.MITOSIS_STRENGTH
        )
        return VisibleDivision(
            rate=float((weight.sum() + 1) / (count + 1 / priors.DIVISION_RATE)),
            mother=model.mother.refit(self.mother_change, weight, surplus),
            daughters=model.daughters.refit(self.daughter_change, weight, surplus),
            junction=model.junction.refit(self.shapes, weight * is_alike, prior, priors.MITOSIS_STRENGTH).within(
                prior, priors.MOST_SUM_SHIFT
            ),
            unlike=float(unlike),
        )


class Unseen(Triples):
    """Candidates for an `UnseenDivision`."""

    @staticmethod
    def _lasting(backbone: Backbone, rows: np.ndarray, forward: bool) -> np.ndarray:
        path = backbone.walked(rows, _FEWEST_FRAMES - 1, forward)
        return rows[(path[-1] != path[-2]) & ~backbone.portraits.is_cut[rows]]

    @classmethod
    def of(cls, backbone: Backbone) -> Unseen:
        ends, starts = (
            cls._lasting(backbone, backbone.loose_ends, False),
            cls._lasting(backbone, backbone.loose_starts, True),
        )
        near = backbone.nearest(ends, starts, range(2, LONGEST_GAP + 2), _NEAREST_UNSEEN, _UNSEEN_REACH)
        return cls(backbone, *_pairs(*near, with_itself=False))

    @cached_property
    def ends(self) -> np.ndarray:
        """All that might have been such mothers, had there been daughters."""
        return self._lasting(self.backbone, self.backbone.loose_ends, False)

    def _looks(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        cells, path = self.backbone.problem.cells, self.backbone.walked(rows, _FEWEST_FRAMES - 1, False)
        names = cells.feature_set.names
        levels = cells.plain_features[path].mean(axis=0) / self.backbone.factors.appearance.spread[: len(names)]
        looks = {f"level of {name}": level.clip(-3, 3) for name, level in zip(names, levels.T, strict=True)}
        return looks | {"near the border": np.exp(-cells.margin_after[rows].clip(0) / 4)}

    @cached_property
    def prior(self) -> UnseenDivision:
        """The daughters look as cells do when they first appear, whatever their mother looked like."""
        cells = self.backbone.problem.cells
        one = cells.plain_features[self.daughters.ravel()]
        mean = np.median(one, axis=0) + np.log(2) - np.median(cells.plain_features[self.mother], axis=0)
        sums = Student.round(mean, np.hypot(one.std(axis=0), cells.plain_features[self.mother].std(axis=0)) + 0.1)
        junction = self._junction_prior(sums, 2 * priors.SISTERS_DIFFER)
        return UnseenDivision(Rate.start(priors.UNSEEN_SHARE, {}), prior_delays(), junction)

    def cost(self, model: UnseenDivision) -> np.ndarray:
        weight = model.log_weight(self._looks(self.mother), self.delays, self.shapes)
        return np.asarray(self.backbone.end[self.mother] + self.log_clutter - weight)

    def refit(self, model: UnseenDivision, probability: np.ndarray) -> UnseenDivision:
        divides = np.bincount(np.searchsorted(self.ends, self.mother), probability, len(self.ends)).clip(0, 1)
        return replace(
            model,
            share=model.share.refit(self._looks(self.ends), divides, np.ones(len(divides))),
            delays=model.refit_delays(self.delays, probability),
            junction=model.junction.refit(self.shapes, probability, self.prior.junction, priors.MITOSIS_STRENGTH),
        )

"""What a division looks like in the pixels. It is learned from the movie's own divisions, starting from the priors."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.linking.auto import priors
from cellmotion.linking.auto.fitting import Rate, Student, logistic, logit
from cellmotion.linking.auto.junctions import Junction, JunctionShapes

_LEAST_CHANGE = 0.04  # of a logarithm; no outline is more exact


@dataclass(frozen=True)
class Signature:
    """How a cell differs from itself a few frames earlier or later, in logarithms.

    The columns are its size, its elongation, and with images its mass if it glows and its brightness if not.
    """

    usual: Student
    dividing: Student
    prior: Student
    mass_column: int
    seen: float = priors.SIGNATURE_SEEN
    """The share of divisions that show it. The others look as usual, as when frames are far apart."""

    @classmethod
    def start(cls, changes: np.ndarray, has_mass: bool) -> Signature:
        """From those of any cells. One that divides changes more, in a way not yet known, but keeps its mass."""
        floor = Student.round(np.zeros(changes.shape[1]), _LEAST_CHANGE)
        first = Student.round(floor.mean, 0.1)
        usual = first.refit(changes, np.ones(len(changes)), first, 3).refit(changes, np.ones(len(changes)), first, 3)
        usual = Student(usual.mean, usual.scatter + floor.scatter, 3.0)
        times = np.where(
            has_mass & (np.arange(changes.shape[1]) == 2), priors.MITOTIC_MASS_CHANGE, priors.MITOTIC_CHANGE
        )
        prior = Student.round(usual.mean, times * np.sqrt(np.diag(usual.scatter)), 6.0)
        return cls(usual, prior, prior, 2 * has_mass)

    def _log_odds_of_showing(self, changes: np.ndarray) -> np.ndarray:
        """A gain in mass is the sign of a clump, however often it comes before a split."""
        odds = self.dividing.log_density(changes) - self.usual.log_density(changes) + logit(self.seen)
        return np.where(changes[:, self.mass_column] > priors.MOST_MITOTIC_GAIN, -np.inf, odds)

    def log_ratio(self, changes: np.ndarray) -> np.ndarray:
        """0 where the change is unknown."""
        known = np.isfinite(changes[:, 0])
        ratio = np.log1p(-self.seen) + np.logaddexp(0, self._log_odds_of_showing(np.nan_to_num(changes)))
        return np.asarray(known * ratio.clip(max=priors.MOST_SIGNATURE))

    def refit(self, changes: np.ndarray, weight: np.ndarray, surplus: float) -> Signature:
        """`surplus` counts the splits that clumps cannot explain. They are divisions, whether they show it or not."""
        known, strength = np.isfinite(changes[:, 0]), priors.MITOSIS_STRENGTH
        shows = weight[known] * logistic(self._log_odds_of_showing(changes[known]))
        divisions = weight[known].sum() * max(surplus / (weight.sum() + 1e-9), 1)
        seen = (shows.sum() + priors.SIGNATURE_SEEN) / (divisions + 1)
        return replace(
            self, dividing=self.dividing.refit(changes[known], shows, self.prior, strength), seen=float(seen)
        )


@dataclass(frozen=True)
class VisibleDivision:
    """The daughters follow their mother at once.

    weight = rate × ratio(mother's change) × ratio(daughters' change) × junction(places, masses, likeness)
    """

    rate: float
    mother: Signature
    daughters: Signature
    junction: Junction
    """Lengths are in units of the mother's radius and a step."""
    unlike: float = priors.UNLIKE_SISTERS
    """The share whose masses and looks say nothing, as when an outline is wrong."""


@dataclass(frozen=True)
class UnseenDivision:
    """A track ends, and two begin near there some frames later, as when a reporter of the cell cycle goes dark.

    weight = odds(the end is a division | the mother's looks) × p(delays) × junction(places, looks)
    """

    share: Rate
    delays: Student
    """Of the mean of the logarithms of the two delays, and of their difference."""
    junction: Junction

    def log_weight(self, looks: dict[str, np.ndarray], delays: np.ndarray, shapes: JunctionShapes) -> np.ndarray:
        share = self.share(looks).clip(max=0.98)
        when = self.delays.log_density(_delay_terms(delays)) - np.log(delays).sum(axis=1)
        return np.asarray(
            np.log(share / (1 - share)) + when + self.junction.log_places(shapes) + self.junction.log_looks(shapes)
        )

    def refit_delays(self, delays: np.ndarray, weight: np.ndarray) -> Student:
        fit = self.delays.refit(_delay_terms(delays), weight, prior_delays(), priors.MITOSIS_STRENGTH)
        # Delays are whole frames, and the two daughters are in no order.
        return Student.round(
            fit.mean * [1, 0], np.sqrt(np.diag(fit.scatter) + fit.mean**2 * [0, 1]).clip(0.2), fit.freedom
        )


def prior_delays() -> Student:
    return Student.round(np.array([np.log(priors.DARK_FRAMES), 0]), np.array(priors.DARK_LOG_SPREADS), 8.0)


def _delay_terms(delays: np.ndarray) -> np.ndarray:
    logs = np.log(delays)
    return np.column_stack([logs.mean(axis=1), logs[:, 0] - logs[:, 1]])


@dataclass(frozen=True)
class Mitosis:
    visible: VisibleDivision
    unseen: UnseenDivision | None
    """None if the movie shows no more of them than chance would."""
    cycle: float | None = None
    """The median time from one sure division to the next, in usual intervals."""

"""The probability of each candidate division, with what a division looks like learned from those same candidates."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.notices import inform
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.backbone import Backbone
from cellmotion.linking.auto.counting import Divisions
from cellmotion.linking.auto.division_search import Unseen, Visible
from cellmotion.linking.auto.fitting import logistic
from cellmotion.linking.auto.mitosis import Mitosis, VisibleDivision

_ROUNDS, _SWEEPS = 12, 12
_LEAST_ODDS, _LEAST_ODDS_IF_HIDDEN = -5.0, -7.0
_MOST_ODDS = 25.0
_NEVER = 1e-30
_SURELY_SINGLE = 0.35


@dataclass(frozen=True)
class Clumps:
    """Clumps part as often as they form, so their forming tells how many splits are no divisions."""

    rate: float
    """Of forming, for each detection."""
    holds_two: np.ndarray
    """The chance that a cell went into each detection's track shortly before."""
    had_occasion: np.ndarray
    """For each detection, the share of `rate` that its past leaves possible."""


@dataclass(frozen=True)
class WeighedDivisions:
    divisions: Divisions
    log_odds: np.ndarray
    """Of each against no division there, with no regard to rivals."""
    mitosis: Mitosis
    partings: tuple[np.ndarray, np.ndarray, np.ndarray]
    """The rival reading of some: as `Visible.partings`."""
    birth: np.ndarray
    """The cost of a track's starting at each detection, which may be a clump's parting."""


def weigh_divisions(backbone: Backbone, given: Mitosis | None, rate: float | None, clumps: Clumps) -> WeighedDivisions:
    """`given` is used as it is, unless its movie had no divisions to learn from. `rate` is the user's, if any."""
    if given and given.visible.rate <= _NEVER and given.unseen is None:
        given = None
    visible, unseen = Visible.of(backbone), Unseen.of(backbone)
    mother, daughters, is_hidden = (
        np.concatenate([getattr(one, name) for one in (visible, unseen)])
        for name in ("mother", "daughters", "is_hidden")
    )
    size, count = len(backbone.radius), len(visible.mother)
    claims = np.column_stack([mother, np.where(is_hidden, -1, size + daughters)])

    def birth(model: Mitosis, holds_two: np.ndarray) -> np.ndarray:
        (host, lone, cost), result = visible.partings(model.visible), backbone.birth.copy()
        parting_rate = clumps.rate * clumps.had_occasion[host] + priors.SISTERS_OVERLAP * model.visible.rate
        np.minimum.at(result, lone, cost - np.log(np.minimum(parting_rate / priors.EMERGING + holds_two[host], 1)))
        return result

    def weighed(model: Mitosis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cost, log-odds and probability of each."""
        own = model.visible if rate is None else replace(model.visible, rate=max(rate, _NEVER))
        later = unseen.cost(model.unseen) if model.unseen and rate != 0 else np.full(len(unseen.mother), np.inf)
        cost = np.r_[visible.cost(own), later]
        appearing = np.minimum(birth(model, clumps.holds_two), backbone.unexplained)
        log_odds = np.r_[visible.otherwise(appearing), unseen.otherwise(appearing)] - cost
        return cost, log_odds, _among_rivals(log_odds, claims)

    model = given or Mitosis(visible.prior, unseen.prior if len(unseen.mother) else None)
    plain = visible.cost(model.visible) + visible.log_signature(model.visible)
    splits = _among_rivals(visible.otherwise(backbone.unexplained) - plain, claims[:count]) * visible.is_in_full_view
    was_single = (clumps.had_occasion + clumps.holds_two)[visible.mother] < _SURELY_SINGLE
    is_clean = was_single & visible.gives_lasting_twins(model.visible)
    surplus = float(max(splits.sum() - priors.CLUMPS_PER_SEEN * clumps.rate * size, splits @ is_clean))
    for done in range(0 if given else _ROUNDS):
        probability = weighed(model)[2]
        later = model.unseen and unseen.refit(model.unseen, probability[count:])
        if done == 2 * _ROUNDS // 3 and not _beyond_chance(unseen, probability[count:]):
            later = None
        model = Mitosis(visible.refit(model.visible, probability[:count], surplus), later)
    if (
        not given
        and rate is None
        and not _stand_out(visible, model.visible, weighed(model)[2][:count], is_clean, clumps.rate * size)
    ):
        if splits.sum() >= 1 and model.unseen is None:
            inform("Where one outline becomes two, that looks like a clump's parting. None is taken for a division.")
        model = replace(model, visible=replace(model.visible, rate=_NEVER))
    (cost, log_odds, probability), hidden = weighed(model), is_hidden[:, 0] | is_hidden[:, 1]
    # A division with a hidden daughter is chosen only if a track starts there later, which it then explains.
    probability = np.where(hidden, logistic(log_odds + priors.APPEARING), probability)
    kept = log_odds > np.where(hidden, _LEAST_ODDS_IF_HIDDEN, _LEAST_ODDS)
    of_mother, confidence = _marginals(mother, daughters, probability, hidden, backbone.successor)
    divisions = Divisions(
        mother[kept], daughters[kept], cost[kept], of_mother[kept], confidence[kept], ~is_hidden[kept]
    )
    # The linear programme follows the clumps that were seen to form, so its births are from the others alone.
    return WeighedDivisions(
        divisions, log_odds[kept], model, visible.partings(model.visible), birth(model, np.zeros(size))
    )


def _among_rivals(log_odds: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """The probability of each option, where no two may claim one thing. A claim of -1 is none.

    This is belief propagation: `free` is the chance that no other option takes the thing.
    """
    odds, free = np.exp(log_odds.clip(-50, _MOST_ODDS))[:, None], np.ones(claims.shape)
    thing = np.unique(claims, return_inverse=True)[1].reshape(claims.shape)
    for _ in range(_SWEEPS):
        bids = odds * free.prod(axis=1, keepdims=True) / free
        rivals = np.bincount(thing.ravel(), bids.ravel())[thing] - bids
        free = np.sqrt(free * np.where(claims < 0, 1, 1 / (1 + rivals.clip(0))))
    bids = odds[:, 0] * free.prod(axis=1)
    probability = bids / (1 + bids)
    return np.asarray(probability / np.bincount(thing[:, 0], probability)[thing[:, 0]].clip(1))


def _stand_out(
    visible: Visible, model: VisibleDivision, probability: np.ndarray, is_clean: np.ndarray, clumps: float
) -> bool:
    """Whether cells divide at all: divisions have a look of their own, befall cells that were surely single, or
    clearly outnumber the clumps formed."""
    weight = probability * visible.is_in_full_view
    count, vouched = weight.sum(), weight @ visible.is_vouched_for(model)
    return bool(
        vouched > min(priors.FEWEST_VOUCHED, count / 2)
        or weight @ is_clean > max(min(priors.FEWEST_VOUCHED, count / 2), count / 4)
        or count > priors.CLUMPS_PER_SEEN * clumps
    )


def _beyond_chance(unseen: Unseen, probability: np.ndarray) -> bool:
    """Any movie has some pairs of starts near ends. Here they must be many, and most of the ends' best story."""
    sure = (np.bincount(unseen.mother, probability) > 0.8).sum()
    return bool(sure >= max(priors.FEWEST_UNSEEN, priors.UNSEEN_SHARE * len(unseen.ends)))


def _marginals(
    mother: np.ndarray, daughters: np.ndarray, probability: np.ndarray, hidden: np.ndarray, successor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each one's mother divides, and that each of its two links is right.

    The link to the mother's own successor is also right if she does not divide.
    """
    counted = probability * ~hidden
    divides = np.maximum(np.bincount(mother, counted)[mother], probability).clip(0, 1)
    link = np.unique(mother[:, None] * len(successor) + daughters, return_inverse=True)[1].reshape(daughters.shape)
    right = np.maximum(np.bincount(link.ravel(), np.repeat(counted, 2))[link], probability[:, None])
    right += (daughters == successor[mother, None]) * (1 - divides[:, None])
    return divides, right.clip(0, priors.MOST_DAUGHTER_CONFIDENCE)

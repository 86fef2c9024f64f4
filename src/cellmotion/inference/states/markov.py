"""A hidden Markov model of steps, fitted by Baum and Welch's method (Rabiner 1989).

In state k, after a step in state j, a step is memory[j, k] times the recent one, plus noise of squared scale noise[k]
on each axis. So a persistent cell's runs of long steps are not mistaken for a fast state. A step with none before it
has the squared scale spread[k]. The noise is Student's t, so that a lone jump or slip is no state either.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from cellmotion.inference.states.recursion import WEIGHT, forward_backward
from cellmotion.inference.states.steps import (
    BOTH,
    CAPPED,
    COUNTS,
    SQUARED,
    WITH_LAST,
    StepSeries,
)

Form = Literal["states", "shuffled", "kinds", "continuum"]
"""Cells switch; they draw a state anew for each step; they never switch; or they never switch, and the states are
equally common slices of one lognormal spread of speeds."""

_PRIOR_STEPS = 2.0  # keep an empty state or switch defined
_FIRST_STAY = 0.9
_POWERS = (2, 3, 4, 6, 9, 16, 63)
_ROUNDS_AT_ONE_POWER = 4


@dataclass(frozen=True)
class Expectations:
    slot: np.ndarray
    log_likelihood: float
    by_slot: np.ndarray
    first: np.ndarray
    switches: np.ndarray
    pairs: np.ndarray
    """[state before, state, sum]: of the terms and the weights of steps that follow another. Outliers count less."""
    alone: np.ndarray
    """[state, sum]: the same for the other steps."""

    @cached_property
    def probability(self) -> np.ndarray:
        """[step, state]"""
        return self.by_slot.take(self.slot, axis=1).T

    def speeds(self, steps: StepSeries) -> np.ndarray:
        """The root mean square step in each state."""
        return np.asarray(np.sqrt(self._ratios(steps, CAPPED, COUNTS)))

    def correlations(self, steps: StepSeries) -> np.ndarray:
        """Of successive steps, in each state."""
        return self._ratios(steps, WITH_LAST, BOTH)

    def _ratios(self, steps: StepSeries, top: int, bottom: int) -> np.ndarray:
        return np.asarray(
            (steps.terms[:, top] @ self.probability + 1e-9) / (steps.terms[:, bottom] @ self.probability + 1e-6)
        )

    @property
    def damped_squares(self) -> np.ndarray:
        sums = self.pairs.sum(axis=0) + self.alone
        return np.asarray((sums[:, SQUARED] + 1e-9) / (sums[:, WEIGHT] + 1e-9))


@dataclass(frozen=True)
class Chain:
    form: Form
    first: np.ndarray
    switch: np.ndarray
    """[from, to], for one step."""
    memory: np.ndarray
    noise: np.ndarray
    spread: np.ndarray
    power: int = 6
    """(freedom + axes) / 2, by which the density falls. A whole number is far quicker to raise to."""

    @classmethod
    def begun(cls, form: Form, spread: np.ndarray, memory: np.ndarray | float) -> Chain:
        count = len(spread)
        stay = {"states": _FIRST_STAY, "shuffled": 0.0}.get(form, 1.0)
        memories = np.broadcast_to(memory, (count, count))
        switch = stay * np.eye(count) + (1 - stay) / count
        return cls(form, np.full(count, 1 / count), switch, memories, spread * (1 - memories[0] ** 2), spread)

    @property
    def parameters(self) -> int:
        count = len(self.first)
        switching = {"states": 2 * count * (count - 1), "shuffled": count * (count - 1)}.get(self.form, 0)
        return 4 if self.form == "continuum" else 3 * count - 1 + switching

    def expectations(self, steps: StepSeries) -> Expectations:
        arrays = (np.array(one, float) for one in (self.first, self.switch, self.memory, self.noise, self.spread))
        lanes = steps.lanes
        sums = forward_backward(lanes.terms, lanes.width, lanes.ends, steps.ndim, self.power, *arrays)
        return Expectations(lanes.slot, *sums)

    def fitted(self, steps: StepSeries, most_rounds: int, tolerance: float) -> tuple[Chain, Expectations]:
        """Until a few rounds add less than `tolerance` each to the log-likelihood."""
        chain, found = self, self.expectations(steps)
        for _ in range(-(-most_rounds // _ROUNDS_AT_ONE_POWER)):
            before = found.log_likelihood
            for _ in range(_ROUNDS_AT_ONE_POWER):
                chain = chain.improved(found, steps)
                found = chain.expectations(steps)
            place = _POWERS.index(chain.power)
            others = [replace(chain, power=one) for one in _POWERS[max(place - 1, 0) : place + 2] if one != chain.power]
            tried = [(chain, found), *((one, one.expectations(steps)) for one in others)]
            chain, found = max(tried, key=lambda one: one[1].log_likelihood)
            if found.log_likelihood - before < tolerance * _ROUNDS_AT_ONE_POWER:
                break
        return chain, found

    def improved(self, found: Expectations, steps: StepSeries) -> Chain:
        squared, product, before, weight = np.moveaxis(found.pairs, 2, 0)
        own = product.sum(axis=0) / (before.sum(axis=0) + 1e-9)
        prior = _PRIOR_STEPS * found.damped_squares[:, None]
        memory = (product + prior * own) / (before + prior)
        if self.form == "continuum":
            memory = np.tile(_on_a_line(own, weight.sum(axis=0)), (len(own), 1))
        alone = found.alone[:, SQUARED] + _PRIOR_STEPS * found.damped_squares
        spread = (alone / (found.alone[:, WEIGHT] + _PRIOR_STEPS) / steps.ndim).clip(steps.least_variance)
        missed = (squared - 2 * memory * product + memory**2 * before).sum(axis=0) / steps.ndim
        noise = ((missed + _PRIOR_STEPS * spread) / (weight.sum(axis=0) + _PRIOR_STEPS)).clip(steps.least_variance)
        if self.form == "continuum":
            noise, spread = (np.exp(_on_a_line(np.log(one), weight.sum(axis=0))) for one in (noise, spread))
            return replace(self, memory=memory, noise=noise, spread=spread)
        first, switch = _shares(found.first + 0.1), self.switch
        if self.form == "states":
            switch = _shares(found.switches + 0.01)
        elif self.form == "shuffled":
            first = _shares(found.switches.sum(axis=0) + found.first + 0.01)
            switch = np.tile(first, (len(first), 1))
        return Chain(self.form, first, switch, memory, noise, spread, self.power)


def slices(count: int) -> np.ndarray:
    """The middles of equally likely parts of a standard normal distribution."""
    from scipy.special import ndtri

    return np.asarray(ndtri((np.arange(count) + 0.5) / count))


def _on_a_line(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    place = slices(len(values))
    return np.polyval(np.polyfit(place, values, 1, w=np.sqrt(weights + 1e-6)), place)


def _shares(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))

"""A hidden Markov model of steps, fitted by Baum and Welch's method (Rabiner 1989).

In state k, after a step in state j, a step is memory[j, k] times the recent one, plus noise of squared scale noise[k]
on each axis. So a persistent cell's runs of long steps are not mistaken for a fast state. A step with none before it
has the squared scale spread[k]. The noise is Student's t, so that a lone jump or slip is no state either.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.inference.states.steps import (
    BOTH,
    CAPPED,
    COUNTS,
    FOLLOWS,
    PRODUCT,
    SQUARED,
    SQUARED_BEFORE,
    WITH_LAST,
    Steps,
)

Form = Literal["states", "shuffled", "kinds", "continuum"]
"""Cells switch; they draw a state anew for each step; they never switch; or they never switch, and the states are
equally common slices of one lognormal spread of speeds."""

_PRIOR_STEPS = 2.0  # keep an empty state or switch defined
_WEIGHT = 3  # the place of the weight in a row of sums, after the three terms of a step
_FREEDOMS = (2.0, 2.5, 3.2, 4.0, 5.0, 7.0, 10.0, 16.0, 40.0)
_ROUNDS_AT_ONE_FREEDOM = 4


@dataclass(frozen=True)
class Expectations:
    log_likelihood: float
    probability: np.ndarray
    """[step, state]"""
    first: np.ndarray
    switches: np.ndarray
    pairs: np.ndarray
    """[state before, state, sum]: of the terms and the weights of steps that follow another. Outliers count less."""
    alone: np.ndarray
    """[state, sum]: the same for the other steps."""

    def speeds(self, steps: Steps) -> np.ndarray:
        """The root mean square step in each state."""
        return np.asarray(np.sqrt(self._ratios(steps, CAPPED, COUNTS)))

    def correlations(self, steps: Steps) -> np.ndarray:
        """Of successive steps, in each state."""
        return self._ratios(steps, WITH_LAST, BOTH)

    def _ratios(self, steps: Steps, top: int, bottom: int) -> np.ndarray:
        return np.asarray(
            (steps.terms[:, top] @ self.probability + 1e-9) / (steps.terms[:, bottom] @ self.probability + 1e-6)
        )

    @property
    def damped_squares(self) -> np.ndarray:
        sums = self.pairs.sum(axis=0) + self.alone
        return np.asarray((sums[:, SQUARED] + 1e-9) / (sums[:, _WEIGHT] + 1e-9))


@dataclass(frozen=True)
class Chain:
    form: Form
    first: np.ndarray
    switch: np.ndarray
    """[from, to], for one step."""
    memory: np.ndarray
    noise: np.ndarray
    spread: np.ndarray
    freedom: float = 7.0

    @classmethod
    def begun(cls, form: Form, spread: np.ndarray, memory: np.ndarray | float, stay: float = 0.9) -> Chain:
        count = len(spread)
        stay = {"states": stay, "shuffled": 0.0}.get(form, 1.0)
        memories = np.broadcast_to(memory, (count, count))
        switch = stay * np.eye(count) + (1 - stay) / count
        return cls(form, np.full(count, 1 / count), switch, memories, spread * (1 - memories[0] ** 2), spread)

    @property
    def parameters(self) -> int:
        count = len(self.first)
        switching = {"states": 2 * count * (count - 1), "shuffled": count * (count - 1)}.get(self.form, 0)
        return 4 if self.form == "continuum" else 3 * count - 1 + switching

    def expectations(self, steps: Steps) -> Expectations:
        arrays = (np.array(one, float) for one in (self.first, self.switch, self.memory, self.noise, self.spread))
        return Expectations(*_forward_backward(steps.terms, steps.starts, steps.ndim, self.freedom, *arrays))

    def fitted(self, steps: Steps, most_rounds: int, tolerance: float) -> tuple[Chain, Expectations]:
        """Until a few rounds add less than `tolerance` each to the log-likelihood."""
        chain, found = self, self.expectations(steps)
        for _ in range(-(-most_rounds // _ROUNDS_AT_ONE_FREEDOM)):
            before = found.log_likelihood
            for _ in range(_ROUNDS_AT_ONE_FREEDOM):
                chain = chain.improved(found, steps)
                found = chain.expectations(steps)
            place = _FREEDOMS.index(chain.freedom)
            others = [
                replace(chain, freedom=one) for one in _FREEDOMS[max(place - 1, 0) : place + 2] if one != chain.freedom
            ]
            tried = [(chain, found), *((one, one.expectations(steps)) for one in others)]
            chain, found = max(tried, key=lambda one: one[1].log_likelihood)
            if found.log_likelihood - before < tolerance * _ROUNDS_AT_ONE_FREEDOM:
                break
        return chain, found

    def improved(self, found: Expectations, steps: Steps) -> Chain:
        squared, product, before, weight = np.moveaxis(found.pairs, 2, 0)
        own = product.sum(axis=0) / (before.sum(axis=0) + 1e-9)
        prior = _PRIOR_STEPS * found.damped_squares[:, None]
        memory = (product + prior * own) / (before + prior)
        if self.form == "continuum":
            memory = np.tile(_on_a_line(own, weight.sum(axis=0)), (len(own), 1))
        alone = found.alone[:, SQUARED] + _PRIOR_STEPS * found.damped_squares
        spread = (alone / (found.alone[:, _WEIGHT] + _PRIOR_STEPS) / steps.ndim).clip(steps.least_variance)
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
        return Chain(self.form, first, switch, memory, noise, spread, self.freedom)


def slices(count: int) -> np.ndarray:
    """The middles of equally likely parts of a standard normal distribution."""
    from scipy.special import ndtri

    return np.asarray(ndtri((np.arange(count) + 0.5) / count))


def _on_a_line(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    place = slices(len(values))
    return np.polyval(np.polyfit(place, values, 1, w=np.sqrt(weights + 1e-6)), place)


def _shares(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


@kernel(fastmath=True)
def _forward_backward(
    terms: np.ndarray,
    starts: np.ndarray,
    ndim: int,
    freedom: float,
    first: np.ndarray,
    switch: np.ndarray,
    memory: np.ndarray,
    noise: np.ndarray,
    spread: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The forward probabilities are scaled to sum to 1 at each step, and then overwritten by the posterior ones."""
    count, longest = len(first), 0
    for track in range(len(starts) - 1):
        longest = max(longest, starts[track + 1] - starts[track])
    source, target = np.nonzero(switch)  # cells that never switch need only the diagonal
    probability, density, scale = np.zeros((len(terms), count)), np.empty((longest, len(source))), np.empty(longest)
    firsts, switches = np.zeros(count), np.zeros((count, count))
    pairs, alone, later, now = np.zeros((count, count, 4)), np.zeros((count, 4)), np.empty(count), np.empty(count)
    heights, rates, total = np.empty((2, count)), np.empty((2, count)), 0.0
    power, damping = (freedom + ndim) / 2, np.empty_like(density)
    peak = np.exp(math.lgamma(power) - math.lgamma(freedom / 2)) / (np.pi * freedom) ** (ndim / 2)
    for k in range(count):
        heights[0, k], heights[1, k] = peak * spread[k] ** (-ndim / 2), peak * noise[k] ** (-ndim / 2)
        rates[0, k], rates[1, k] = 1 / (freedom * spread[k]), 1 / (freedom * noise[k])
    for track in range(len(starts) - 1):
        begin, end = starts[track], starts[track + 1]
        for t in range(begin, end):
            follows, summed = int(terms[t, FOLLOWS]), 0.0
            for way in range(len(source)):
                j, k = source[way], target[way]
                missed = terms[t, SQUARED] + memory[j, k] * (
                    memory[j, k] * terms[t, SQUARED_BEFORE] - 2 * terms[t, PRODUCT]
                )
                damping[t - begin, way] = damped = 1 / (1 + rates[follows, k] * missed)
                density[t - begin, way] = heights[follows, k] * damped**power + 1e-150 if terms[t, COUNTS] else 1.0
                arriving = probability[t - 1, j] * switch[j, k] if t > begin else first[k] * (j == k)
                probability[t, k] += arriving * density[t - begin, way]
                summed += arriving * density[t - begin, way]
            for k in range(count):
                probability[t, k] = probability[t, k] / summed + 1e-200  # never a slow denormal
            scale[t - begin] = 1 / summed
            total += np.log(summed)
        for k in range(count):
            later[k] = 1.0
        for t in range(end - 1, begin - 1, -1):
            for k in range(count):
                now[k] = 1e-100
            for way in range(len(source)):
                j, k, both = source[way], target[way], density[t - begin, way]
                ahead = later[k] * scale[t - begin]
                arriving = probability[t - 1, j] * switch[j, k] if t > begin else first[k] * (j == k)
                now[j] += switch[j, k] * both * ahead
                if t > begin:
                    switches[j, k] += arriving * both * ahead
                weight = arriving * both * ahead * terms[t, COUNTS]
                damped = weight * damping[t - begin, way] * (1 + ndim / freedom)
                if terms[t, FOLLOWS]:
                    for term in range(_WEIGHT):
                        pairs[j, k, term] += damped * terms[t, term]
                    pairs[j, k, _WEIGHT] += weight
                else:
                    alone[k, SQUARED] += damped * terms[t, SQUARED]
                    alone[k, _WEIGHT] += weight
            for k in range(count):
                probability[t, k] *= later[k]
                later[k] = now[k]
        for k in range(count):
            firsts[k] += probability[begin, k]
    return total, probability, firsts, switches, pairs, alone

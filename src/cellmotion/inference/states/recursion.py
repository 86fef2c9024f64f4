"""The forward and backward recursions of the hidden Markov model, over many tracks at once.

Every inner loop runs along a contiguous array, which the compiler turns into vector instructions. A "way" is a pair of
successive states that can occur.
"""

import math

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.inference.states.steps import COUNTS, FOLLOWS, PRODUCT, SQUARED, SQUARED_BEFORE

WEIGHT = 3
"""The place of the weight in a row of sums, after the first three terms of a step."""

_TINY = 1e-100  # keeps probabilities from becoming denormal numbers, which are slow


@kernel(fastmath=True)
def forward_backward(
    terms: np.ndarray,
    width: int,
    ends: np.ndarray,
    ndim: int,
    power: int,
    first: np.ndarray,
    switch: np.ndarray,
    memory: np.ndarray,
    noise: np.ndarray,
    spread: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Expectations`, for those of `Lanes` and of `Chain`."""
    count, room, (source, target) = len(first), ends[1], np.nonzero(switch)
    probability, firsts, switches = np.empty((count, ends[-1])), np.zeros(count), np.zeros((count, count))
    pairs, alone, total = np.zeros((count, count, 4)), np.zeros((count, 4)), 0.0
    density, damping = np.empty((len(source), room)), np.empty((len(source), room))
    forward, scale = np.empty((count, width + room)), np.empty(room)
    for block in range(len(ends) - 1):
        low, high = ends[block], ends[block + 1]
        for way in range(len(source)):
            j, k = source[way], target[way]
            _densities(terms, low, high, ndim, power, memory[j, k], noise[k], spread[k], density[way], damping[way])
        total += _forward(high - low, width, source, target, first, switch, density, forward, scale)
        _backward(high - low, width, source, target, switch, density, forward, scale)
        for k in range(count):
            for slot in range(high - low):
                probability[k, np.uint64(low + slot)] = forward[k, np.uint64(width + slot)]
            for lane in range(width):
                firsts[k] += forward[k, width + lane] * terms[-1, low + lane]
        for way in range(len(source)):
            j, k = source[way], target[way]
            switches[j, k] += _add_sums(terms, low, high, width, density[way], damping[way], pairs[j, k], alone[k])
    return total, probability, firsts, switches, pairs, alone


@kernel(fastmath=True)
def _densities(
    terms: np.ndarray,
    low: int,
    high: int,
    ndim: int,
    power: int,
    memory: float,
    noise: float,
    spread: float,
    density: np.ndarray,
    damping: np.ndarray,
) -> None:
    """Student's t of each step, and the weight with which the step then counts toward the estimates."""
    squared, product, before = terms[SQUARED, low:high], terms[PRODUCT, low:high], terms[SQUARED_BEFORE, low:high]
    counts, follows, freedom = terms[COUNTS, low:high], terms[FOLLOWS, low:high], 2 * power - ndim
    peak = np.exp(math.lgamma(power) - math.lgamma(freedom / 2)) / (np.pi * freedom) ** (ndim / 2)
    peak_after, peak_alone = peak * noise ** (-ndim / 2), peak * spread ** (-ndim / 2)
    for slot in range(len(squared)):
        width = freedom * (noise if follows[slot] else spread)
        base = width / (width + squared[slot] + memory * (memory * before[slot] - 2 * product[slot]))
        damping[slot] = base * (1 + ndim / freedom)
        value = peak_after if follows[slot] else peak_alone
        for bit in range(6):  # base ** power, by squaring
            value *= base if power >> bit & 1 else 1.0
            base = max(base * base, _TINY)
        density[slot] = value + _TINY if counts[slot] else 1.0


@kernel(fastmath=True)
def _forward(
    size: int,
    width: int,
    source: np.ndarray,
    target: np.ndarray,
    first: np.ndarray,
    switch: np.ndarray,
    density: np.ndarray,
    forward: np.ndarray,
    scale: np.ndarray,
) -> float:
    """Each state's probability given the steps so far, after a row for the start; and the log-likelihood."""
    total, product, lanes = 0.0, np.ones(width), np.uint64(width)
    for k in range(len(first)):
        for slot in range(width + size):
            forward[k, slot] = first[k] if slot < width else 0.0
    for begin in range(0, size, width):
        at = np.uint64(begin)
        for way in range(len(source)):
            j, k = source[way], target[way]
            chance = switch[j, k] if begin else 1.0 * (j == k)
            before, now, own = forward[j, at:], forward[k, at + lanes :], density[way, at:]
            for lane in range(width):
                now[lane] += before[lane] * chance * own[lane]
        factor = scale[at:]
        for lane in range(width):
            factor[lane] = 0.0
        for k in range(len(first)):
            now = forward[k, at + lanes :]
            for lane in range(width):
                factor[lane] += now[lane]
        is_extreme = False
        for lane in range(width):  # logarithms are slow, so they are taken of long products
            product[lane] *= factor[lane]
            is_extreme |= (product[lane] < 1e-150) | (product[lane] > 1e150)
            factor[lane] = 1 / factor[lane]
        for k in range(len(first)):
            now = forward[k, at + lanes :]
            for lane in range(width):
                now[lane] = now[lane] * factor[lane] + _TINY
        if is_extreme or begin + width == size:
            for lane in range(width):
                total, product[lane] = total + np.log(product[lane]), 1.0
    return total


@kernel(fastmath=True)
def _backward(
    size: int,
    width: int,
    source: np.ndarray,
    target: np.ndarray,
    switch: np.ndarray,
    density: np.ndarray,
    forward: np.ndarray,
    scale: np.ndarray,
) -> None:
    """Overwrites `forward` with each state's probability given all steps, and `density` with each way's."""
    later, earlier = np.ones((len(switch), width)), np.empty((len(switch), width))
    for begin in range(size - width, -1, -width):
        factor = scale[begin:]
        for k in range(len(switch)):
            now = forward[k, begin + width :]
            for lane in range(width):
                now[lane] *= later[k, lane]
                later[k, lane] *= factor[lane]
                earlier[k, lane] = _TINY
        for way in range(len(source)):
            j, k = source[way], target[way]
            chance = switch[j, k] if begin else 1.0 * (j == k)
            before, own, ahead, behind = forward[j, begin:], density[way, begin:], later[k], earlier[j]
            for lane in range(width):
                onward = chance * own[lane] * ahead[lane]
                behind[lane] += onward
                own[lane] = before[lane] * onward
        later, earlier = earlier, later


@kernel(fastmath=True)
def _add_sums(
    terms: np.ndarray,
    low: int,
    high: int,
    width: int,
    chance: np.ndarray,
    damping: np.ndarray,
    pair: np.ndarray,
    alone: np.ndarray,
) -> float:
    """Adds one way's part to both rows of sums, and returns how often it was taken."""
    squared, product, before = terms[SQUARED, low:high], terms[PRODUCT, low:high], terms[SQUARED_BEFORE, low:high]
    counts, follows, is_a_step = terms[COUNTS, low:high], terms[FOLLOWS, low:high], terms[-1, low:high]
    squares = products = befores = weights = lone_squares = lone_weights = taken = 0.0
    for slot in range(len(squared)):
        weight, lone = chance[slot] * follows[slot], chance[slot] * (counts[slot] - follows[slot])
        squares += weight * damping[slot] * squared[slot]
        products += weight * damping[slot] * product[slot]
        befores += weight * damping[slot] * before[slot]
        lone_squares += lone * damping[slot] * squared[slot]
        weights, lone_weights = weights + weight, lone_weights + lone
        taken += chance[slot] * is_a_step[slot] * (slot >= width)
    for place, value in enumerate((squares, products, befores, weights)):
        pair[place] += value
    alone[SQUARED] += lone_squares
    alone[WEIGHT] += lone_weights
    return taken

"""How many states there are, and whether cells keep theirs.

The Bayesian information criterion (Schwarz 1978) ranks the candidates. Alone, it would add states to mimic any steps
that are not Gaussian. So the states of a candidate must also differ plainly, and last.
"""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.executor import Workers, ordered_map
from cellmotion.inference.states.markov import Chain, Expectations, Form, slices
from cellmotion.inference.states.steps import PRODUCT, SQUARED, SQUARED_BEFORE, StepSeries

BRIEF = "its states do not last"
_SAMPLE = 20_000  # steps, on which candidates are compared
_SLICES = 9
_FASTER, _STRAIGHTER = 1.25, 0.3  # states differ by this ratio of speeds, or this much in the correlation of steps
_SHORTEST_STAY, _SHORTEST_TURNING = 3.0, 7.0  # steps
_SLIP_LENGTH = 1.5  # root mean square steps
_OVER_CHANCE = 2.5
_RAREST = 0.02  # of all steps
_SPREAD_OF_A_CONTINUUM = 0.05  # the least standard deviation of the logarithm of speed
_ROUNDS, _TOLERANCE = 100, 0.15


@dataclass(frozen=True)
class Candidate:
    chain: Chain
    log_likelihood: float
    bic: float
    flaw: str
    """Why it cannot be chosen; empty if it can."""

    @property
    def rank(self) -> tuple[bool, float]:
        """The least is chosen."""
        return bool(self.flaw), self.bic


def candidates(
    steps: StepSeries, most: int, forms: tuple[Form, ...], workers: Workers, count: int | None
) -> list[Candidate]:
    """One state, and then each form with each number. With `count`, only that number."""
    sample = steps.sample(_SAMPLE)
    numbers = range(2, most + 1) if count is None else [count] * (count > 1)
    tasks: list[tuple[Form, int]] = [("kinds", 1)] * (count in (None, 1))
    tasks += [(form, number) for number in numbers for form in forms if form != "continuum"]
    tasks += [("continuum", _SLICES)] * ("continuum" in forms and count is None)
    found = list(ordered_map(lambda task: _candidate(sample, *task), tasks, workers))
    return found if count else _beyond_chance(found, sample)


def _beyond_chance(found: list[Candidate], steps: StepSeries) -> list[Candidate]:
    """With much noise, a step is foretold by more steps than the model looks back on, and states can mimic those.

    So the winner must gain clearly more over one state than it does on cells that are known to be all alike.
    """
    found, twin = list(found), steps.uniform_twin()
    baseline = _candidate(twin, "kinds", 1).log_likelihood
    while place := min(range(len(found)), key=lambda k: found[k].rank):  # until the first, of one state, is best
        best = found[place]
        by_chance = _candidate(twin, best.chain.form, len(best.chain.first)).log_likelihood - baseline
        if best.log_likelihood - found[0].log_likelihood > _OVER_CHANCE * by_chance:
            break
        found[place] = replace(best, flaw="cells that are all alike would show it too")
    return found


def slips(found: list[Candidate], steps: StepSeries) -> np.ndarray | None:
    """The steps of a brief state of long jumps to and fro, if the likeliest candidate has one.

    That is how a tracker slips between cells. Left in, such steps would hide the states of the cells themselves.
    """
    best = min(found, key=lambda one: one.bic)
    if best.flaw != BRIEF:
        return None
    expected = best.chain.expectations(steps)
    is_brief = 1 - np.diag(best.chain.switch) > 1 / _SHORTEST_STAY
    of_slips = is_brief & (expected.speeds(steps) > _SLIP_LENGTH) & (expected.correlations(steps) < 0)
    return expected.probability[:, of_slips].sum(axis=1) > 0.5 if of_slips.any() else None


def best_of(found: list[Candidate], steps: StepSeries) -> tuple[Chain, Expectations]:
    """Fitted again to all steps, with its states from slow to fast."""
    chain = min(found, key=lambda one: one.rank).chain
    chain, expected = chain.fitted(steps, _ROUNDS // 5, _TOLERANCE * max(len(steps.rows) / _SAMPLE, 1))
    order = np.argsort(expected.speeds(steps))
    both = np.ix_(order, order)
    own = {name: getattr(chain, name)[order] for name in ("first", "noise", "spread")}
    chain = replace(chain, switch=chain.switch[both], memory=chain.memory[both], **own)
    return chain, chain.expectations(steps)


def _candidate(steps: StepSeries, form: Form, count: int) -> Candidate:
    # A few rounds tell the better start: states that differ in speed, or in persistence.
    tried = [start.fitted(steps, _ROUNDS // 12, _TOLERANCE) for start in _starts(steps, form, count)]
    chain, found = max(tried, key=lambda one: one[1].log_likelihood)[0].fitted(steps, _ROUNDS, _TOLERANCE)
    bic = _bic(chain, found, steps)
    flaw = _flaw(chain, found, steps)
    if not flaw and form == "states":
        shares = found.probability.mean(axis=0)
        shuffled = replace(chain, form="shuffled", switch=np.tile(shares, (count, 1)))
        flaw = BRIEF * (_bic(*shuffled.fitted(steps, _ROUNDS // 3, _TOLERANCE), steps) < bic)
    return Candidate(chain, found.log_likelihood, bic, flaw)


def _bic(chain: Chain, found: Expectations, steps: StepSeries) -> float:
    return float(chain.parameters * np.log(len(steps.rows)) - 2 * found.log_likelihood)


def _starts(steps: StepSeries, form: Form, count: int) -> list[Chain]:
    sums = steps.terms.sum(axis=0)
    memory, window = float(np.clip(sums[PRODUCT] / (sums[SQUARED_BEFORE] + 1e-9), -0.9, 0.9)), 5
    local = np.convolve(steps.terms[:, SQUARED], np.ones(window) / window, "same") / steps.ndim
    spread = np.quantile(local, (np.arange(count) + 0.5) / count).clip(steps.least_variance)
    if form == "continuum":
        return [Chain.begun(form, np.exp(0.5 * slices(count)) * np.median(spread), memory)]
    starts = [Chain.begun(form, spread * np.geomspace(0.9, 1.1, count), memory)]
    return starts + [Chain.begun(form, np.full(count, spread.mean()), np.linspace(0, 0.9, count))] * (count > 1)


def _flaw(chain: Chain, found: Expectations, steps: StepSeries) -> str:
    if chain.form == "continuum":
        return "its cells hardly differ" * bool(np.std(np.log(found.speeds(steps))) < _SPREAD_OF_A_CONTINUUM)
    speed, correlation, leaving = np.log(found.speeds(steps)), found.correlations(steps), 1 - np.diag(chain.switch)
    first, second = np.triu_indices(len(speed), 1)
    is_as_fast = np.abs(speed[first] - speed[second]) < np.log(_FASTER)
    if (is_as_fast & (np.abs(correlation[first] - correlation[second]) < _STRAIGHTER)).any():
        return "two of its states are alike"
    if found.probability.mean(axis=0).min() < _RAREST:
        return "a state is very rare"
    # One sharp turn upsets several steps, so states that differ only in their turning must last longer.
    turning = np.r_[first[is_as_fast], second[is_as_fast]]
    return BRIEF * bool(leaving.max() > 1 / _SHORTEST_STAY or leaving[turning].max(initial=0) > 1 / _SHORTEST_TURNING)

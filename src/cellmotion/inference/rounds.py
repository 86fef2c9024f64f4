"""Fitting by simulation, in rounds that narrow the box around the posterior.

Parameters are drawn evenly from each round's box. Within it the prior is unchanged, so the posterior needs no
correction, and earlier simulations that lie inside still count (as in Miller et al. 2021).
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.inference.bank import Bank, BankFile, Simulator
from cellmotion.inference.observer import Observer, Optics, most_noise
from cellmotion.inference.posterior import FEWEST_SIMULATIONS, posterior
from cellmotion.inference.problem import Estimate, FitProblem
from cellmotion.inference.summaries import summarise

_FEWEST_IN_A_ROUND = 150
_LAST_ROUND = 0.5  # of the simulations
_MARGIN, _LEAST_MARGIN = 0.25, 0.02  # of the posterior's width and of the box's, on each side
_BLUR_SPAN = 0.5  # of the range of the noise

Posterior = Callable[[Bank, bool], np.ndarray]
"""Samples from a bank without failures. If it is not the last one, they may be rough."""


def refined(
    problem: FitProblem, bank: Bank, simulate: Simulator, infer: Posterior, simulations: int, rounds: int
) -> Estimate:
    """The samples have a column for each of the box's. Simulations that are in the bank count among those to make."""
    made, whole = len(bank.parameters), bank.box
    failures, early = int(np.isnan(bank.summaries[:, 0]).sum()), (1 - _LAST_ROUND) * (simulations - made)
    rounds = min(rounds, int(early // _FEWEST_IN_A_ROUND) + 1)
    for end in [*(made + np.linspace(0, early, rounds)[1:]).astype(int), simulations]:
        known = len(bank.parameters)
        bank = bank.grown(problem, simulate, range(made, end))
        good = np.isfinite(bank.summaries[:, 0])
        made, failures = made + len(good) - known, failures + int((~good[known:]).sum())
        is_last = end == simulations or made < end
        if good.sum() < FEWEST_SIMULATIONS:
            if is_last:
                raise InputError(f"{failures} of {made} simulations blew up, leaving too few. Narrow the ranges.")
            continue
        samples = infer(Bank(bank.parameters[good], bank.summaries[good], bank.box), is_last).clip(*whole)
        if is_last:
            break
        ends = np.quantile(samples, [0.005, 0.995], axis=0)
        margin = np.maximum(_MARGIN * np.ptp(ends, axis=0), _LEAST_MARGIN * np.ptp(bank.box, axis=0))
        box = (ends + margin * [[-1], [1]]).clip(*whole)
        # If the posterior has left the box, the box follows it. Earlier simulations would then cover only a part.
        has_left = ((middle := np.median(samples, axis=0)) != middle.clip(*bank.box)).any()
        bank = Bank.empty(box, bank.summaries.shape[1]) if has_left else bank.within(box.clip(*bank.box))
    return Estimate(np.median(samples, axis=0), samples, made - failures, failures, made >= simulations)


def fit_by_simulation(
    problem: FitProblem, observer: Observer, kinds: tuple[str, ...], simulations: int, rounds: int, path: Path | None
) -> Estimate:
    """A last parameter stands for the optics: the noise if it is positive, and if not the blur, which offsets noise."""
    observed = summarise(observer.of_data(problem.tracks), kinds)
    # A walk's ranges span decades. Searched evenly, few simulations would come near a low value.
    by_ratios = path is None and not problem.model.interacts and bool((problem.box > 0).all())
    natural, box = (np.exp, np.log(problem.box)) if by_ratios else (np.asarray, problem.box)
    bank = Bank.empty(np.c_[box, _optics_range(problem, is_shared=path is not None)], len(observed))
    if path is not None:
        file = BankFile.of(bank, problem, observer, kinds)
        if saved := BankFile.read(path):
            saved.require_like(file, path)
            bank = saved.bank
    full_blur = bank.box[0, -1]

    def optics(value: float) -> Optics:
        return Optics(value, problem.exposure or 0.0) if value >= 0 else Optics(0.0, value / full_blur)

    def simulate(values: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        seen = observer.of_model(problem.at(natural(values[:-1])), optics(values[-1]), rng)
        return None if seen is None else summarise(seen, kinds)

    if path is not None:  # one round over the whole box, which serves other data too
        for bank in bank.growing(problem, simulate, range(len(bank.parameters), simulations)):  # noqa: B020
            replace(file, bank=bank).write(path)
    wanted = simulations if path is None else len(bank.parameters)
    found = refined(problem, bank, simulate, lambda one, is_last: posterior(one, observed, is_last), wanted, rounds)
    samples, finished = natural(found.samples[:, :-1]), found.simulations + found.failures >= simulations
    draws, best = np.c_[samples, [optics(value) for value in found.samples[:, -1]]], natural(found.best[:-1])
    return replace(found, best=best, samples=samples, draws=draws, finished=finished, is_logarithmic=by_ratios)


def _optics_range(problem: FitProblem, is_shared: bool) -> tuple[float, float]:
    if problem.noise is not None:
        return problem.noise, problem.noise
    if (most := most_noise(problem.tracks)) and is_shared:
        most = float(2 ** np.ceil(np.log2(most)))
    return -_BLUR_SPAN * most if problem.exposure is None else 0.0, most

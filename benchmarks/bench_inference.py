"""Checks, intervals, states and interactions, on data from the independent simulators of tests/walkers.py."""

import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import data, figure, figures, seconds, versus

import cellmotion as cm
from cellmotion.inference.states.markov import Chain
from cellmotion.inference.states.steps import COUNTS, SQUARED, StepSeries

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import walkers

_FIRST_SEED = 7000  # none of these data sets was used in development


def _generators(count):
    return [np.random.default_rng(_FIRST_SEED + k) for k in range(count)]


def _whole(simulate, rng):
    return walkers.seen(simulate(rng), rng, noise=0.1)


def _in_a_window(simulate, rng):
    """About 150 cells in view, with noise, gaps and broken tracks."""
    return walkers.seen(simulate(rng, cells=600, side=140), rng, 0.1, (35, 105), 140, missed=0.03, breaks=0.01)


def verdicts(sets=40):
    """the share of data sets in which the check rejects `persistent`"""
    sources = {
        "persistent": walkers.persistent,
        "persistent, blurred": partial(walkers.persistent, exposure=1.0),
        "two speeds": walkers.two_speeds,
        "stop and go": walkers.stop_and_go,
        "run and tumble": walkers.run_and_tumble,
    }
    for name, simulate in sources.items():
        rejected = {
            view: np.mean([not cm.fit(seen(simulate, rng), "persistent").check.fits for rng in _generators(sets)])
            for view, seen in (("whole", _whole), ("in a window", _in_a_window))
        }
        figures(name, rejected)


def _coverage(model, draw, sets):
    """`draw` gives true values and their tracks."""
    hits, rejected, times = [], [], []
    for rng in _generators(sets):
        true, tracks = draw(rng)
        start = time.perf_counter()
        fit = cm.fit(tracks, model)
        times.append(time.perf_counter() - start)
        hits.append({name: fit.interval[name][0] <= value <= fit.interval[name][1] for name, value in true.items()})
        rejected.append(not fit.check.fits)
    covered = {name: np.mean([one[name] for one in hits]) for name in hits[0]}
    rest = {"all": np.mean(list(covered.values())), "rejected": np.mean(rejected), "median s": np.median(times)}
    figures(f"{model}, {sets} sets", covered | rest)


def persistent_in_a_window(sets=100):
    """coverage of 95% intervals; true values vary, and so do noise and exposure"""

    def draw(rng):
        true = {"speed": rng.uniform(0.5, 2), "persistence": rng.uniform(1.5, 10)}
        path = walkers.persistent(rng, 600, side=140, exposure=rng.choice([0, 0.5, 1]), **true)
        return true, walkers.seen(path, rng, rng.choice([0, 0.1, 0.3]), (35, 105), 140, 0.03, 0.01)

    _coverage("persistent", draw, sets)


def vicsek_in_a_window(sets=30):
    """the same for about 100 of 900 agents in their steady state"""

    def draw(rng):
        true = {"speed": 0.6, "radius": rng.uniform(3, 7), "eta": rng.uniform(1, 4)}
        return true, walkers.seen(walkers.vicsek(rng, **true), rng, 0.05, (50, 100), 150, 0.02)

    _coverage("vicsek", draw, sets)


def cells_in_a_window(sets=20):
    """the same for about 100 of 600 crawling cells"""

    def draw(rng):
        true = {"speed": 0.6, "persistence": rng.uniform(2, 10), "diameter": rng.uniform(2.5, 5)}
        true |= {"repulsion": rng.uniform(0.4, 1.6), "inhibition": rng.uniform(0.1, 0.8)}
        return true, walkers.seen(walkers.crawling(rng, **true), rng, 0.05, (35, 85), 120, 0.02)

    _coverage("cells", draw, sets)


def real_verdicts(seeds=5):
    """the p-value of each seed"""
    studies = data() / "studies"
    files = [
        *sorted(studies.glob("immune/*.csv")),
        *sorted(studies.glob("fibroblasts/*")),
        *sorted(studies.glob("rpe1/*_01.csv")),
    ]
    for file, model, options in [(file, "persistent", {}) for file in files] + [
        (studies / "fibroblasts/position09.csv.gz", "cells", {"most_frames": 20})
    ]:
        checks = [cm.fit(file, model, rng=seed, **options).check for seed in range(seeds)]
        print(
            f"  {file.name:<26} {model:<11}",
            *(f"{one.p:.3f}" for one in checks),
            {one.fits for one in checks},
            {one.worst for one in checks},
            flush=True,
        )


def likelihood_speed():
    """`persistent`, with its check; and the width of the interval of P, over that of the MSD's fit"""
    for cells, frames in (400, 21), (2300, 100):
        tracks = cm.read_tracks(walkers.seen(walkers.persistent(_generators(1)[0], cells, frames, 10 * cells**0.5)))
        figure(f"{cells * frames:,} rows", seconds(partial(cm.fit, tracks, "persistent")), "s")
        ends = cm.fit(tracks, "persistent", check=False).interval["persistence"], cm.fit_msd(tracks).interval["P"]
        figure("  width", np.ptp(ends[0]) / np.ptp(ends[1]))


def finding_states(sets=10):
    """the share of uniform populations that get one state, and of rows that are labelled right"""
    uniform = {
        "persistent": walkers.persistent,
        "very persistent": partial(walkers.persistent, persistence=15),
        "brownian": walkers.brownian,
        "run and tumble": walkers.run_and_tumble,
        "gamma steps": partial(walkers.veering, shape=2),
    }
    for name, simulate in uniform.items():
        tables = (walkers.seen(simulate(rng, 100, 60), rng, rng.uniform(0, 0.3)) for rng in _generators(sets))
        figure(f"one state: {name}", np.mean([cm.states(one).structure == "uniform" for one in tables]))
    for stay in 10, 20, np.inf:
        right = []
        for rng in _generators(sets):
            path, state = walkers.switching(rng, 100, 60, speeds=(0.5, 1.5), stay=stay, persistence=rng.uniform(0.3, 5))
            right.append(np.mean(cm.states(walkers.seen(path, rng, 0.1)).tracks.measured["state"] == state.T.ravel()))
        figures(f"labels, stays of {stay} frames", {"mean": np.mean(right), "least": min(right)})


def states_speed(rounds=20):
    """230,000 rows. Then both make the same rounds with two states of Gaussian steps (ours t, with 124 degrees)."""
    from hmmlearn.hmm import GaussianHMM

    tracks = cm.read_tracks(walkers.seen(walkers.switching(_generators(1)[0], 2300, 100, speeds=(0.5, 1.5))[0]))
    figure("all of `states`, one thread", seconds(lambda: cm.states(tracks, workers=1), 1), "s")
    moves = np.diff(tracks.position, axis=0)[tracks.steps]

    plain = StepSeries.of(tracks)
    plain.terms[:, [k for k in range(plain.terms.shape[1]) if k not in (SQUARED, COUNTS)]] = 0  # no step has a memory

    def ours():
        steps = replace(plain)
        chain = Chain("states", np.full(2, 0.5), 0.1 + 0.8 * np.eye(2), np.zeros((2, 2)), np.ones(2), np.r_[0.2, 1], 63)
        for _ in range(rounds):
            chain = chain.improved(chain.expectations(steps), steps)

    def theirs():
        peer = GaussianHMM(
            2, "spherical", n_iter=rounds, tol=-np.inf, params="stc", init_params="", implementation="scaling"
        )
        peer.startprob_, peer.transmat_ = np.full(2, 0.5), 0.1 + 0.8 * np.eye(2)
        peer.means_, peer.covars_ = np.zeros((2, 2)), np.r_[0.2, 1]
        peer.fit(moves, np.diff(tracks.starts) - 1)

    versus(f"{rounds} rounds", seconds(ours), "hmmlearn", seconds(theirs, 1))


def measuring_forces(sets=5, independent=40):
    """the root mean square error of a Morse force over its size, from 400 cells in 400 frames; and false findings"""
    for name, interval, has_inertia in ("with inertia", 0.1, True), ("overdamped", 0.05, False):
        errors = {0.02: [], 0.05: []}
        for rng in _generators(sets):
            path = walkers.in_morse(rng, frames=400, side=70, interval=interval, has_inertia=has_inertia)
            for noise, own in errors.items():
                tracks = walkers.seen(path, rng, noise, period=70).assign(time=lambda t, dt=interval: t.frame * dt)
                table = cm.interactions(tracks).table.dropna(subset="force")
                true = walkers.morse(table["distance"])
                own.append(np.linalg.norm(table["force"] - true) / np.linalg.norm(true))
        figures(
            name,
            {f"noise {noise} {how.__name__}": how(own) for noise, own in errors.items() for how in (np.median, max)},
        )
    for name, simulate in ("persistent", walkers.persistent), ("brownian", walkers.brownian):
        found = [len(cm.interactions(_in_a_window(simulate, rng)).findings) > 0 for rng in _generators(independent)]
        figure(f"any finding between independent cells: {name}", np.mean(found))

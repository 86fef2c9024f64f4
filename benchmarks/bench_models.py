import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import figure, figures, seconds, versus
from scipy.spatial import cKDTree

import cellmotion as cm

TRUE, BOX = {"alpha": 0.3, "C": 1.8, "ell": 0.4}, {"alpha": (0.01, 0.9), "C": (1, 5), "ell": (0.1, 1)}
KNOWN = {"free": BOX, "fixed": {"sigma": 0.05}, "box": (100, 100), "check": False}


def _near_pairs(x, push):
    i, j = cKDTree(x).query_pairs(12, output_type="ndarray").T
    force = (offset := x[i] - x[j]) * push(np.hypot(*offset.T))[:, None]
    return np.column_stack([np.bincount(i, f, len(x)) - np.bincount(j, f, len(x)) for f in force.T])


def _all_pairs(x, push):
    dy, dx = x[:, :1] - x[:, 0], x[:, 1:] - x[:, 1]
    size = push(np.sqrt(dy * dy + dx * dx) + np.eye(len(x)))
    return np.c_[(size * dy).sum(axis=1), (size * dx).sum(axis=1)]


def _independent(rng, sigma, steps, forces=_near_pairs, frames=21, *, alpha, C, ell):
    """Semi-implicit Euler-Maruyama, which shares no code with the package."""
    x, v, dt, rows = rng.uniform(0, 100, (400, 2)), rng.normal(0, 0.2**0.5, (400, 2)), 1 / steps, []
    for step in range((frames - 1) * steps + 1):
        if step % steps == 0:
            rows.append(np.c_[np.arange(400), np.full(400, step // steps), x, v])
        force = forces(x, lambda r: (C / ell * np.exp(-r / ell) - np.exp(-r)) / r)
        v = v + dt * ((alpha - (v * v).sum(axis=1, keepdims=True)) * v + force)
        x = x + dt * v + sigma * dt**0.5 * rng.normal(size=x.shape)
        x, v = 100 - np.abs(100 - np.abs(x)), np.where(x < 0, np.abs(v), np.where(x > 100, -np.abs(v), v))
    return pd.DataFrame(np.concatenate(rows), columns=["track", "frame", "y", "x", "vy", "vx"])


def simulator():
    """one thread, beside NumPy on all pairs at 100 steps a frame; errors are after 5 frames, against 2,000 steps"""
    coarse, fine = (_independent(np.random.default_rng(0), 0, n, frames=6, **TRUE) for n in (100, 2000))
    ours = cm.simulate("dorsogna", start=fine, frames=6, box=(100, 100)).to_dataframe()
    last = [t[t["frame"] == 5][["y", "x"]].to_numpy() for t in (ours, coarse, fine)]
    figures("mean error", {"ours": np.abs(last[0] - last[2]).mean(), "NumPy": np.abs(last[1] - last[2]).mean()})
    theirs = seconds(lambda: _independent(np.random.default_rng(0), 0.05, 100, _all_pairs, **TRUE), 1)
    versus("400 agents, 21 frames", seconds(lambda: cm.simulate("dorsogna", sigma=0.05)), "NumPy", theirs)
    for n in 1000, 10_000, 100_000:
        took = seconds(lambda n=n: cm.simulate("dorsogna", agents=n, box=(5 * n**0.5,) * 2, sigma=0.05), 0)
        figure(f"{n:,} agents, an agent", 1e6 * took / n, "µs")


def nelder_mead():
    """the thesis's method on one parameter of the deterministic model"""
    tracks = cm.simulate("dorsogna")
    for summary in "crocker", "density":
        for name, true in TRUE.items():
            start = time.perf_counter()
            fit = cm.fit(tracks, free=name, method="nelder-mead", summaries=summary, check=False)
            error = 100 * (fit.estimate[name] / true - 1)
            figures(f"{name}, {summary}", {"error %": error, "seconds": time.perf_counter() - start})


def table_4_4():
    """two parameters of the deterministic model at once, from the thesis's simplexes and from ours"""
    tracks = cm.simulate("dorsogna")
    for summary in "crocker", "density":
        for free in ("alpha", "ell"), ("C", "ell"):
            start = time.perf_counter()
            fit = cm.fit(tracks, free=free, method="nelder-mead", summaries=summary, check=False)
            errors = {f"{name} error %": 100 * (fit.estimate[name] / TRUE[name] - 1) for name in free}
            covered = all(fit.interval[name][0] <= TRUE[name] <= fit.interval[name][1] for name in free)
            figures(summary, errors | {"covered": covered, "seconds": time.perf_counter() - start})


def mean_homology(sets=5):
    """alpha and ell by the likelihood of section 4.6.2, with sigma 0.05"""
    options = {"free": "alpha,ell", "fixed": {"sigma": 0.05}, "simulations": 400, "check": False}
    for k in range(sets):
        fit = cm.fit(cm.simulate("dorsogna", sigma=0.05, rng=k + 1), method="mean-homology", **options)
        print(
            " ",
            *(
                f"{row['parameter']} {row['estimate']:.3f} ({row['low']:.3f} to {row['high']:.3f})"
                for row in fit.rows()
            ),
        )


def _timed_fits(tables, **options):
    fits, times = [], []
    for table in tables:
        start = time.perf_counter()
        fits.append(cm.fit(table, noise=0, **KNOWN | options))
        times.append(time.perf_counter() - start)
    return fits, times


def _both_modes(tables, bank):
    for mode, columns in ("velocities", []), ("positions", ["vy", "vx"]):
        yield mode, *_timed_fits([table.drop(columns=columns) for table in tables], bank=bank, begin="random")


def in_rounds(sets=6):
    """three parameters from positions as a user gets them, without a bank and with the check"""
    tables = [_independent(np.random.default_rng(k), 0.05, 100, **TRUE).drop(columns=["vy", "vx"]) for k in range(sets)]
    fits, times = _timed_fits(tables, check=True)
    errors = {n: 100 * np.median([abs(f.estimate[n] / v - 1) for f in fits]) for n, v in TRUE.items()}
    covered = np.mean([f.interval[n][0] <= v <= f.interval[n][1] for f in fits for n, v in TRUE.items()])
    rejected = np.mean([not f.check.fits for f in fits])
    figures("error %", errors | {"covered": covered, "rejected": rejected, "median s": np.median(times)})


def recovery(sets=20, covered=200):
    """three parameters at once; the first fit from positions makes the bank that serves the rest"""
    with tempfile.TemporaryDirectory() as folder:
        bank = Path(folder) / "bank.npz"
        for true in TRUE, {"alpha": 0.6, "C": 3.5, "ell": 0.7}:
            tables = [_independent(np.random.default_rng(k), 0.05, 100, **true) for k in range(sets)]
            for mode, fits, times in _both_modes(tables, bank):
                errors = {n: 100 * np.median([abs(f.estimate[n] / v - 1) for f in fits]) for n, v in true.items()}
                took = {"first s": times[0], "median s": np.median(times)}
                figures(f"error %, {mode}, C {true['C']}", errors | took)
        rng = np.random.default_rng(2027)
        truths = [{name: rng.uniform(*ends) for name, ends in BOX.items()} for _ in range(covered)]
        tables = [cm.simulate("dorsogna", sigma=0.05, rng=rng, **true).to_dataframe() for true in truths]
        for mode, fits, _ in _both_modes(tables, bank):
            hits = [
                [f.interval[n][0] <= t[n] <= f.interval[n][1] for n in BOX] for f, t in zip(fits, truths, strict=True)
            ]
            figures(f"coverage, {mode}", dict(zip(BOX, np.mean(hits, axis=0), strict=True)))


def model_choice(sets=4):
    """the share of data sets whose own model ranks first, and fits, at a speed of 0.55"""
    models = {"dorsogna": {"sigma": 0.05}, "vicsek": {}, "persistent": {}}
    for name, parameters in models.items():
        made = (cm.simulate(name, rng=k + 1, **parameters) for k in range(sets))
        rankings = [cm.rank_models(tracks, list(models)) for tracks in made]
        first, fits = np.mean([(one.best == name, one.fits[name].check.fits) for one in rankings], axis=0)
        figures(name, {"first": first, "fits": fits})


def populations():
    """Bhaskar et al.'s five phenotypes, 20 runs of 200 agents each"""
    kinds = {
        "single mill": (0.5, 0.1),
        "double mill": (0.9, 0.5),
        "double ring": (0.5, 0.5),
        "swarm": (0.5, 0.9),
        "escape": (2, 2),
    }
    shared = {"alpha": 1.5, "beta": 0.5, "C_a": 1, "l_a": 1, "sigma": 0, "agents": 200, "box": (2, 2), "walls": "open"}
    movies = [
        cm.simulate("dorsogna-dimensional", C_r=strength, l_r=reach, frames=41, rng=k, **shared)
        for strength, reach in kinds.values()
        for k in range(20)
    ]
    print(cm.classify_populations(movies, np.repeat(list(kinds), 20), np.geomspace(1e-4, 2, 100)).to_string())

"""Simulators and a microscope that share no code with the package. Paths are [frame, cell, axis]."""

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

SUBSTEPS = 20


def _headings(rng, count, ndim=2):
    vectors = rng.normal(size=(count, ndim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _filmed(rng, velocities, start, frames, exposure=0.0):
    """`velocities` yields one for each substep. A frame is the mean over the first `exposure` of its interval."""
    fine = start + np.cumsum([next(velocities) for _ in range(frames * SUBSTEPS)], axis=0) / SUBSTEPS
    return fine.reshape(frames, SUBSTEPS, *start.shape)[:, : max(round(exposure * SUBSTEPS), 1)].mean(axis=1)


def _polarities(rng, shape, persistence):
    """An Ornstein-Uhlenbeck vector whose mean square is 1."""
    kept, value = np.exp(-1 / SUBSTEPS / persistence), rng.normal(size=shape)
    while True:
        value = kept * value + np.sqrt(1 - kept**2) * rng.normal(size=shape)
        yield value / np.sqrt(shape[1])


def persistent(rng, cells=200, frames=30, side=200, speed=1.0, persistence=4.0, exposure=0.0, ndim=2):
    """`speed` may have a row for each cell."""
    velocities = (speed * one for one in _polarities(rng, (cells, ndim), persistence))
    return _filmed(rng, velocities, rng.uniform(0, side, (cells, ndim)), frames, exposure)


def brownian(rng, cells=200, frames=30, side=200, D=0.5, exposure=0.0):
    velocities = (rng.normal(0, np.sqrt(2 * D * SUBSTEPS), (cells, 2)) for _ in range(frames * SUBSTEPS))
    return _filmed(rng, velocities, rng.uniform(0, side, (cells, 2)), frames, exposure)


def two_speeds(rng, cells=200, speeds=(0.7, 1.4), **options):
    return persistent(rng, cells, speed=np.resize(speeds, cells)[:, None], **options)


def switching(rng, cells=200, frames=30, side=200, speeds=(0.2, 1.4), stay=8.0, persistence=4.0):
    """The path, and the state of the step that leaves each frame."""
    state = np.cumsum(rng.random((frames + 1, cells)) < 1 / stay, axis=0) + rng.integers(2, size=cells)
    speed = np.repeat(np.array(speeds)[state % 2], SUBSTEPS, axis=0)[SUBSTEPS - 1 :, :, None]
    velocities = (now * one for now, one in zip(speed, _polarities(rng, (cells, 2), persistence), strict=False))
    return _filmed(rng, velocities, rng.uniform(0, side, (cells, 2)), frames), state[1:] % 2


def stop_and_go(rng, **options):
    return switching(rng, **options)[0]


def run_and_tumble(rng, cells=200, frames=30, side=200, speed=1.0, persistence=4.0):
    def velocities():
        heading = _headings(rng, cells)
        while True:
            tumbles = rng.random((cells, 1)) < -np.expm1(-1 / SUBSTEPS / persistence)
            yield speed * (heading := np.where(tumbles, _headings(rng, cells), heading))

    return _filmed(rng, velocities(), rng.uniform(0, side, (cells, 2)), frames)


def veering(rng, cells=200, frames=30, side=200, turn=0.6, shape=None):
    """A heading that wanders, at one speed or with step lengths from a gamma distribution."""
    angle = rng.uniform(0, 2 * np.pi, cells) + np.cumsum(rng.normal(0, turn, (frames, cells)), axis=0)
    length = 1.0 if shape is None else rng.gamma(shape, 1 / shape, (frames, cells, 1))
    return rng.uniform(0, side, (cells, 2)) + np.cumsum(length * np.dstack([np.sin(angle), np.cos(angle)]), axis=0)


def _pairs(x, side, reach):
    i, j = cKDTree(x % side % side, boxsize=side).query_pairs(reach, output_type="ndarray").T
    return i, j, (x[i] - x[j] + side / 2) % side - side / 2


def _pushes(x, side, reach, force):
    i, j, offset = _pairs(x, side, reach)
    distance = np.linalg.norm(offset, axis=1, keepdims=True)
    push = offset / distance * force(distance)
    return np.column_stack([np.bincount(i, one, len(x)) - np.bincount(j, one, len(x)) for one in push.T])


def vicsek(rng, cells=900, frames=20, side=150, speed=0.6, radius=5.0, eta=1.5, settle=400):
    x, angle, path = rng.uniform(0, side, (cells, 2)), rng.uniform(0, 2 * np.pi, cells), []
    for _ in range(settle + frames):
        (i, j, _), own = _pairs(x, side, radius), np.exp(1j * angle)
        total = own.copy()
        np.add.at(total, np.r_[i, j], own[np.r_[j, i]])
        angle = np.angle(total) + rng.uniform(-eta / 2, eta / 2, cells)
        path.append(x := x + speed * np.c_[np.sin(angle), np.cos(angle)])
    return np.array(path[settle:])


def crawling(
    rng, cells=600, frames=20, side=120, speed=0.6, persistence=5.0, diameter=4.0, repulsion=1.0, inhibition=0.4
):
    substeps, settle = 8, 60
    x, polarity, path = rng.uniform(0, side, (cells, 2)), rng.normal(0, speed / 2**0.5, (cells, 2)), []
    for _ in range((settle + frames) * substeps):
        contact, dt = _pushes(x, side, diameter, lambda r: 1 - r / diameter), 1 / substeps
        path.append(x := x + dt * (polarity + repulsion * contact))
        polarity = polarity + dt * (inhibition * speed * contact - polarity / persistence)
        polarity += speed * np.sqrt(dt / persistence) * rng.normal(size=x.shape)
    return np.array(path[settle * substeps :: substeps])


def morse(distance):
    """D'Orsogna's outward force, with C 1.8 and ell 0.4."""
    return 1.8 / 0.4 * np.exp(-distance / 0.4) - np.exp(-distance)


def in_morse(rng, cells=400, frames=200, side=50, interval=0.2, has_inertia=True):
    """Self-propelled and jostled; or else Brownian, with the force as a velocity."""
    x, v, path, dt = rng.uniform(0, side, (cells, 2)), rng.normal(0, 0.4, (cells, 2)), [], interval / 10
    for _ in range((frames + 20) * 10):
        force = _pushes(x, side, 8, morse)
        v = v + dt * ((0.3 - (v * v).sum(axis=1, keepdims=True)) * v + force) + 0.2 * dt**0.5 * rng.normal(size=x.shape)
        path.append(x := x + (dt * v if has_inertia else dt * force + 0.5 * dt**0.5 * rng.normal(size=x.shape)))
    return np.array(path[200::10])


def seen(path, rng=None, noise=0.0, window=None, period=None, missed=0.0, breaks=0.0):
    """As a table. Only cells within `window`, a low and a high end, are seen; one that comes back is a new track."""
    path = path if period is None else path % period
    path = path + rng.normal(0, noise, path.shape) if noise else path
    inside = np.ones(path.shape[:2], bool) if window is None else ((path > window[0]) & (path < window[1])).all(axis=2)
    begins = np.r_[inside[:1], inside[1:] & ~inside[:-1]]
    if period is not None:
        begins[1:] |= (np.abs(np.diff(path, axis=0)) > period / 2).any(axis=2)
    if breaks:
        begins |= rng.random(begins.shape) < breaks
    track = np.cumsum(begins.T).reshape(begins.T.shape).T
    frame, cell = np.nonzero(inside & (rng.random(inside.shape) >= missed if missed else True))
    axes = dict(zip("zyx"[-path.shape[2] :], path[frame, cell].T, strict=True))
    return pd.DataFrame({"track": track[frame, cell], "frame": frame, **axes})

"""Walks, colonies and scratched sheets with a known truth, made without any of cellmotion's own simulators."""

import numpy as np
import pandas as pd
from scipy import ndimage

FINE = 10  # steps of the simulation in a frame


def walks(
    D=1.5, P=3.0, noise=0.3, cells=60, frames=60, interval=1.0, seed=0,
    world=1000.0, field=None, walls=False, drift=0.0, blur=False, cycle=None, missing=0.0, spread=0.0,
):  # fmt: skip
    """Ornstein-Uhlenbeck velocities, or Brownian motion if P is 0.

    A `field` is a window on a periodic world; a cell that comes back gets a new track. With a `cycle`, a cell hands on
    to one daughter at that age, so their number stays. `spread` is that of the logarithms of the cells' speeds.
    """
    rng, step = np.random.default_rng(seed), interval / FINE
    place, pace, path = rng.uniform(0, world, (cells, 2)), rng.lognormal(0, spread, (cells, 1)), []
    velocity, keep = rng.normal(0, np.sqrt(D / (P or 1)), (cells, 2)), np.exp(-step / (P or 1))
    for kick in rng.normal(size=(frames * FINE, cells, 2)):
        before, velocity = velocity, keep * velocity + kick * np.sqrt(D / (P or 1) * (1 - keep**2))
        place = (
            place + pace * ((before + velocity) / 2 * step if P else kick * np.sqrt(2 * D * step)) + [0, drift * step]
        )
        if walls:
            velocity = np.where((place < 0) | (place > world), -velocity, velocity)
            place = world - np.abs(world - np.abs(place))
        path.append(place)
    path = np.reshape(path, (frames, FINE, cells, 2))
    seen = (path.mean(axis=1) if blur else path[:, 0]) + rng.normal(0, noise, (frames, cells, 2))
    frame, track = np.indices((frames, cells))
    is_in = np.ones((frames, cells), bool) if field is None else ((seen := seen % world) < field).all(axis=2)
    track = track + cells * np.cumsum(~is_in, axis=0)
    if cycle:
        track = track + cells * ((frame * interval + rng.uniform(0, cycle, cells)) // cycle).astype(int)
    kept = is_in & (rng.random(is_in.shape) >= missing)
    table = pd.DataFrame({"track": track[kept], "frame": frame[kept], "y": seen[kept, 0], "x": seen[kept, 1]})
    return table.assign(time=table.frame * interval, time_unit="h", length_unit="um")


NUISANCES = {
    "movie length": ({"frames": 20}, {"frames": 80}),
    "division": ({}, {"cycle": 12}),
    "density": ({"cells": 25}, {"cells": 120}),
    "field size": ({"cells": 200, "world": 100.0, "field": 45.0}, {"cells": 300, "world": 122.0, "field": 110.0}),
    "gaps": ({}, {"missing": 0.15}),
    "frame interval": ({}, {"interval": 0.5, "frames": 120}),
    "unequal replicates": ({}, {}),
}


def study(nuisance, seed, D=1.0, P=1.0, **shared):
    """Two conditions with unpaired replicates that vary. In the second, D and P are multiplied by those factors."""
    rng, rows = np.random.default_rng(seed), []
    for k, (own, factors) in enumerate(zip(NUISANCES[nuisance], ((1, 1), (D, P)), strict=True)):
        for replicate in range((3, 8)[k] if nuisance == "unequal replicates" else 4):
            day = np.multiply((1.5, 3.0), factors) * rng.lognormal(0, 0.03, 2)
            rows.append((walks(*day, seed=rng.integers(2**32), **shared | own), "ab"[k], f"{k}-{replicate}"))
    return pd.DataFrame(rows, columns=["file", "condition", "replicate"])


def unscratched(kind, seed):
    """Positions in a field that has no wound, and the field's size."""
    rng = np.random.default_rng(seed)
    size = rng.uniform(500, 1100, 2)
    if kind in ("colonies", "loose colonies"):
        count, spacing, parts = rng.integers(2, 16), rng.uniform(12, 25), []
        for radius in rng.uniform(30, 110) * rng.uniform(0.7, 1.3, count):
            arm = rng.normal(0, radius / 2, (int(np.pi * (radius / spacing) ** 2) + 5, 2))
            if kind == "colonies":
                arm *= radius * np.sqrt(rng.random((len(arm), 1))) / np.linalg.norm(arm, axis=1, keepdims=True)
            parts.append(rng.uniform(0.05, 0.95, 2) * size + arm)
        cells = np.concatenate(parts)
    elif kind == "sparse":
        cells = rng.random((rng.integers(15, 200), 2)) * size
    elif kind == "round field":
        arm = rng.uniform(-1, 1, (rng.integers(200, 2000), 2))
        cells = size / 2 + arm[np.hypot(*arm.T) < 1] * size.min() / 2 * rng.uniform(0.9, 1.2)
    else:
        cells, angle = rng.random((rng.integers(300, 6000), 2)), rng.choice([0, rng.uniform(0, 2 * np.pi)])
        along = cells @ [np.sin(angle), np.cos(angle)]
        along = (along - along.min()) / np.ptp(along)
        density = [along, along**2, np.exp(-along * rng.uniform(2, 6))][rng.integers(3)]
        cells = cells[rng.random(len(cells)) < density] * size
    return cells[((cells > 0) & (cells < size)).all(axis=1)], size


def scratched_film(
    shape=(400, 520), frames=10, width=220.0, speed=5.0, lag=0, angle=90.0, grain=1.5, noise=2.0, seed=0
):
    """Two textured sheets with ragged fronts that slide toward each other, over ground with debris and uneven light.

    Returns the frames, and the true open area of each.
    """
    rng, margin = np.random.default_rng(seed), int(speed * frames) + 2
    normal = np.array([-np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    grid = np.indices(np.add(shape, 2 * margin)).transpose(1, 2, 0) - np.add(shape, 2 * margin) / 2
    across, along = grid @ normal, grid @ [normal[1], -normal[0]]
    texture = ndimage.gaussian_filter(rng.normal(size=across.shape), grain)
    texture *= 22 / texture.std()
    fronts = [
        width / 2 + 6 * np.sin(along / 23 + phase) + 4 * np.sin(along / 9 - phase) for phase in rng.uniform(0, 6, 2)
    ]
    debris = ndimage.gaussian_filter(1.0 * (rng.random(shape) < 8e-5), 1.5) * 900
    inner, images, areas = (slice(margin, -margin),) * 2, [], []
    for frame in range(frames):
        image, is_open = np.zeros(shape), np.ones(shape, bool)
        for side, front in zip((-1, 1), fronts, strict=True):
            move = -side * normal * speed * max(frame - lag, 0)
            covered = ndimage.shift(1.0 * (side * across > front), move, order=1)[inner] > 0.5
            image, is_open = np.where(covered, ndimage.shift(texture, move, order=1)[inner], image), is_open & ~covered
        light = np.linspace(0.85, 1.15, shape[1])
        images.append((120 + image + debris) * light + rng.normal(0, noise, shape))
        areas.append(is_open.sum())
    return np.clip(images, 0, 255).astype(np.uint8), np.array(areas, float)

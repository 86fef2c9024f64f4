"""Inputs and comparisons that several test files use."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial import KDTree

ODD = "Zoë <b>&amp; co"
BLOB = {"detector": "blob", "diameter": 11}


def points(rows, **columns):
    """A table from (frame, y, x) rows."""
    return pd.DataFrame(rows, columns=["frame", "y", "x"]).assign(**columns)


def walkers(cells=40, frames=12, step=1.0, side=200.0, missing=0.0, ndim=2, seed=0):
    """Random walks, with the true cell in `cell_number`."""
    rng = np.random.default_rng(seed)
    position = rng.uniform(0, side, (cells, ndim)) + np.cumsum(rng.normal(0, step, (frames, cells, ndim)), axis=0)
    table = pd.DataFrame(position.reshape(-1, ndim), columns=["z", "y", "x"][-ndim:])
    table = table.assign(frame=np.repeat(np.arange(frames), cells), cell_number=np.tile(np.arange(cells), frames))
    return table[rng.random(len(table)) >= missing].reset_index(drop=True).assign(id=lambda t: t.index)


def links_of(tracks):
    """Pairs of detection ids, from `Tracks` or from a table with `track`, `frame` and `id`."""
    if isinstance(tracks, pd.DataFrame):
        table = tracks.sort_values(["track", "frame"])
        same = table.track.to_numpy()[1:] == table.track.to_numpy()[:-1]
        return set(zip(table.id.to_numpy()[:-1][same], table.id.to_numpy()[1:][same], strict=True))
    seen = tracks.observed()
    return set(zip(*(seen.detection[end].tolist() for end in seen.links), strict=True))


def spots(shape, centres, sigma=2.5, height=100.0, background=20.0, noise=2.0, seed=0):
    """Gaussian spots on a noisy background."""
    grid = np.indices(shape)
    image = np.random.default_rng(seed).normal(background, noise, shape)
    for centre in centres:
        scaled = (grid.T - np.array(centre)) / sigma
        image += height * np.exp(-0.5 * (scaled**2).sum(axis=-1)).T
    return image.astype(np.float32)


def misses(found, true):
    """The distance from each true point to the nearest found one."""
    return KDTree(found).query(true)[0]


def yardstick(data):
    """The independent scorer that lies beside the reference data."""
    spec = importlib.util.spec_from_file_location("score", data.parent / "yardstick" / "score.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def persistent_walks(D, P, noise, cells=40, frames=60, seed=0):
    """An Ornstein-Uhlenbeck velocity, integrated in fine steps, seen with localisation noise."""
    rng, fine = np.random.default_rng(seed), 20
    keep, spread = np.exp(-1 / (fine * P)), np.sqrt(D / P)
    kicks = rng.normal(0, spread * np.sqrt(1 - keep**2), (frames * fine, cells, 2))
    kicks[0] = rng.normal(0, spread, (cells, 2))
    position = np.cumsum(lfilter([1], [1, -keep], kicks, axis=0), axis=0)[::fine] / fine
    position = (position + rng.normal(0, noise, position.shape) + rng.uniform(0, 500, (cells, 2))).reshape(-1, 2)
    return points(np.c_[np.repeat(np.arange(frames), cells), position], track=np.tile(np.arange(cells), frames))


def tracks_in(folder):
    return {path.parent.name: path.read_bytes() for path in folder.glob("*/tracks.csv")}


def outline_f1(found, true, overlap=0.5):
    """Outlines match if their intersection over union exceeds `overlap`. Slivers of cells count neither way."""
    both = pd.crosstab(found.ravel(), true.ravel())
    union = both.sum(axis=1).to_numpy()[:, None] + both.sum().to_numpy() - both
    hits = (both / union > overlap).drop(index=0, columns=0)
    areas = both.sum(axis=1).drop(0), both.sum().drop(0)
    ours, theirs = (area > 0.3 * areas[1].median() for area in areas)
    return (hits.any(axis=1)[ours].sum() + hits.any()[theirs].sum()) / (ours.sum() + theirs.sum())


def undefined_columns(folder):
    """Those of the tables in a folder that the manual does not define. It writes NAME for a part that varies."""
    defined = re.findall(r"`(\w+)`", (Path(__file__).parents[1] / "docs" / "columns.md").read_text("utf-8"))
    pattern = "(mean_)?({})".format("|".join(name.replace("NAME", ".+") for name in defined if name != "mean_NAME"))
    tables = (
        path
        for path in folder.rglob("*.csv")
        if path.stem not in ("samples", "prism") and path.parent.name != "figures"
    )
    columns = {name for path in tables for name in path.read_text("utf-8").split("\n")[0].split(",")}
    return {name for name in columns if not re.fullmatch(pattern, name)}

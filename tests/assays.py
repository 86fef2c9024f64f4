"""Chemotaxis, dividing cultures with reporters, and designs, each with a known truth."""

import numpy as np
import pandas as pd
from cultures import walks


def biased_walks(degrees=90.0, bias=0.4, cells=60, frames=30, seed=0):
    """Steps of length 1 whose directions on the screen follow von Mises's law. The FMI is I1(bias) / I0(bias)."""
    rng = np.random.default_rng(seed)
    angle = rng.vonmises(np.radians(degrees), bias, (frames, cells))
    place = rng.uniform(0, 500, (cells, 2)) + np.cumsum(np.stack([-np.sin(angle), np.cos(angle)], axis=-1), axis=0)
    frame, track = np.indices(angle.shape).reshape(2, -1)
    return pd.DataFrame({"track": track, "frame": frame, "y": place[..., 0].ravel(), "x": place[..., 1].ravel()})


def with_dead_cells(share=0.4, seed=0, **options):
    """The first tracks only jitter."""
    table = walks(seed=seed, **options)
    is_dead = table.track < share * options.get("cells", 60)
    home = table.groupby("track")[["y", "x"]].transform("first")
    table.loc[is_dead, ["y", "x"]] = (home + np.random.default_rng(seed).normal(0, 0.3, home.shape))[is_dead]
    return table


def culture(cells=40, frames=70, cycle=24.0, spread=0.2, likeness=0.6, loss=0.0, bleaching=0.0, seed=0):
    """Cells with log-normal cycles of a median, whose logarithms correlate between sisters. They carry FUCCI, are
    twice as fast in G1, and are longer the faster they move, along their heading. `loss` ends tracks at random."""
    rng, parts = np.random.default_rng(seed), []

    def cycles():
        return cycle * np.exp(spread * (np.sqrt(likeness) * rng.normal() + np.sqrt(1 - likeness) * rng.normal(size=2)))

    # In a culture that doubles, young cells are twice as many as old ones.
    ages = -np.log2(1 - rng.random(cells) / 2)
    waiting = [(-age * (own := cycles()[0]), own, rng.uniform(0, 1000, 2), np.nan) for age in ages]
    while waiting:
        (born, length, place, parent), track = waiting.pop(), len(parts)
        lost = max(born, 0) + 1 + rng.exponential(1 / loss) if loss else np.inf
        frame = np.arange(max(np.ceil(born), 0), min(born + length, lost, frames)).astype(int)
        if not len(frame):
            continue
        phase = np.digitize((frame - born) / length, [0.15, 0.45, 0.6])
        move = rng.normal(size=(len(frame), 2)) * np.where(phase == 1, 2, 1)[:, None]
        path, light = place + np.cumsum(move, axis=0) - move, rng.lognormal(0, 0.2) * np.exp(-bleaching * frame)
        glow = {"red": 200 * np.isin(phase, [1, 2]), "green": 90 * (phase >= 2), "blue": 50}
        own = {f"cell_mean_{name}": light * level + rng.normal(0, 2, len(frame)) for name, level in glow.items()}
        heading = np.gradient(path, axis=0) if len(frame) > 1 else move
        own |= {
            "elongation": 1.2 + np.hypot(*heading.T) / 4,
            "area": 100.0,
            "touches_border": 0,
            "ring_mean_blue": light * 10,
        }
        own["orientation"] = (
            np.degrees(np.arctan2(-heading[:, 0], heading[:, 1])) + rng.normal(0, 10, len(frame))
        ) % 180
        parts.append(
            pd.DataFrame(
                {
                    "track": track,
                    "frame": frame,
                    "y": path[:, 0],
                    "x": path[:, 1],
                    "parent": parent,
                    "true_phase": phase,
                }
                | own
            )
        )
        if born + length < min(lost, frames - 1):
            waiting += [(born + length, one, path[-1] + move[-1], track) for one in cycles()]
    return pd.concat(parts, ignore_index=True).assign(time=lambda table: table.frame, time_unit="h", length_unit="um")


def design_of(rows, seed=0, days=0.1, **options):
    """Each row has its columns and `pace`, a factor on the speed. Replicates of one name share a factor too."""
    rng, table = np.random.default_rng(seed), pd.DataFrame(rows)
    day = {name: rng.lognormal(0, days) for name in table.replicate.unique()}
    paces = table.pop("pace") * table.replicate.map(day) * rng.lognormal(0, 0.03, len(table))
    options = {"cells": 25, "frames": 20, "noise": 0.05} | options
    return table.assign(file=[walks(D=1.5 * pace**2, seed=rng.integers(2**32), **options) for pace in paces])

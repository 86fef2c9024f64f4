"""Jameson's (2021) tools for planning a fit (4.4.2), and for judging its errors (4.5.2)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.executor import Workers, distributed_map
from cellmotion.inference.thesis import summary_matrix
from cellmotion.models.base import Dynamics
from cellmotion.models.simulation import Setup

if TYPE_CHECKING:
    import pandas as pd

CHANGES = (-0.1, -0.05, -0.01, 0.0, 0.01, 0.05, 0.1)


@dataclass(frozen=True, repr=False)
class Sensitivity(Displayed):
    """How long a small change of each parameter shows."""

    trenches: pd.DataFrame
    """For each parameter, relative change and frame: how far positions and velocities lie from the unchanged run."""
    pearson: pd.DataFrame
    """The correlation of those distances with the size of the change. Frames where it is low tell a fit little."""

    def _headline(self) -> str:
        return "to " + ", ".join(self.pearson["parameter"].unique())

    def _preview(self) -> pd.DataFrame:
        return self.pearson


def sensitivity(model: Dynamics, setup: Setup, names: list[str], seed: int, workers: Workers) -> Sensitivity:
    """All runs share their start, and each has noise of its own."""
    import pandas as pd

    truth = setup.run(model, np.random.default_rng(seed))
    shared, tasks = replace(setup, start=truth[0]), [(name, change) for name in names for change in CHANGES]

    def distances(number: int) -> pd.DataFrame:
        name, change = tasks[number]
        run = shared.run(
            model.replace(**{name: getattr(model, name) * (1 + change)}), np.random.default_rng([seed, number + 1])
        )
        apart = {
            part: [
                np.sqrt(((getattr(a, part)[: setup.agents] - getattr(b, part)[: setup.agents]) ** 2).sum(axis=1).mean())
                for a, b in zip(run, truth, strict=True)
            ]
            for part in ("position", "velocity")
        }
        return pd.DataFrame({"parameter": name, "change": change, "frame": range(setup.frames), **apart})[1:]

    trenches = pd.concat(distributed_map(distances, range(len(tasks)), workers), ignore_index=True)
    grouped = trenches.assign(size=trenches["change"].abs()).groupby(["parameter", "frame"])[
        ["size", "position", "velocity"]
    ]
    return Sensitivity(trenches, grouped.corr().xs("size", level=2).drop(columns="size").reset_index())


@dataclass(frozen=True, repr=False)
class SummaryErrors(Displayed):
    """How a summary matrix varies between runs."""

    errors: np.ndarray
    """[replicate, frame, column]: a true run's summary matrix less each replicate's."""

    def _headline(self) -> str:
        return f"{len(self.errors)} replicates, autocorrelation {self.autocorrelation:.2f}"

    @property
    def bias(self) -> np.ndarray:
        return np.asarray(self.errors.mean(axis=0))

    @property
    def over_time(self) -> np.ndarray:
        """[replicate, frame]: the mean over columns, which for a CROCKER is the error of the mean homology."""
        return np.asarray(self.errors.mean(axis=2))

    @property
    def autocorrelation(self) -> float:
        """Of that mean, from one frame to the next. Least squares assumes 0."""
        centred = self.over_time - self.over_time.mean(axis=0)
        return float((centred[:, 1:] * centred[:, :-1]).mean() / (centred.var() or np.nan))


def summary_errors(
    model: Dynamics, setup: Setup, kind: str, replicates: int, seed: int, workers: Workers
) -> SummaryErrors:
    shared = replace(setup, start=replace(setup, frames=1).run(model, np.random.default_rng(seed))[0])
    frames = setup.first_frame + np.arange(1, setup.frames)

    def matrix(number: int) -> np.ndarray:
        return summary_matrix(shared.tracks(model, np.random.default_rng([seed, number + 1])), shared, kind, frames)

    truth, *others = distributed_map(matrix, range(replicates + 1), workers)
    return SummaryErrors(truth - np.array(others))

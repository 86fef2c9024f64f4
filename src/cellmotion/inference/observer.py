"""Seeing a simulation as the data were seen: with their gaps, their broken tracks and localisation noise."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.inference.summaries import ObservedPositions, laid_out, summarise
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.simulation import Setup


@dataclass(frozen=True)
class Observer:
    setup: Setup
    kinds: tuple[str, ...]
    missing: float
    """The share of rows that are dropped, which stands for gaps and for tracks that break."""

    @classmethod
    def like(cls, tracks: Tracks, setup: Setup, kinds: tuple[str, ...]) -> Observer:
        gaps = (np.diff(tracks.frame)[tracks.steps] - 1).sum()
        return cls(setup, kinds, round(float(gaps / (gaps + len(tracks))), 2))

    def of_data(self, tracks: Tracks) -> dict[str, np.ndarray]:
        return self._summarised(laid_out(tracks, self.setup.frames))

    def _summarised(self, position: np.ndarray) -> dict[str, np.ndarray]:
        return summarise(ObservedPositions.of(position, self.setup.world, self.setup.spacing), self.kinds)

    def of_model(self, model: Dynamics, noise: float, rng: np.random.Generator) -> np.ndarray | None:
        """The summaries of one simulation, end to end; None if it blew up."""
        setup = self.setup
        try:
            if dict(model).get("division") or setup.world.period.any():
                position = laid_out(setup.tracks(model, rng), setup.frames)
            else:
                position = np.array([agents.position for agents in setup.run(model, rng)])
        except BlowUpError:
            return None
        if noise:
            position += noise * rng.standard_normal(position.shape, np.float32)
        if self.missing:
            position[rng.random(position.shape[:2]) < self.missing] = np.nan
        values = np.concatenate(list(self._summarised(position).values()))
        return values if np.isfinite(values).all() else None


def most_noise(tracks: Tracks) -> float:
    """The localisation noise that would alone explain the data's accelerations, rounded up to a power of 2."""
    rows = tracks.steps
    rows = rows[:-1][np.diff(rows) == 1]
    change = tracks.position[rows + 2] - 2 * tracks.position[rows + 1] + tracks.position[rows]
    usual = 1.48 * float(np.median(np.abs(change))) / np.sqrt(6) if len(rows) else 0.0
    return float(2 ** np.ceil(np.log2(1.05 * usual))) if usual else 0.0

"""How likely a cell is to appear, end, be missed, divide, merge or part, at each detection."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cellmotion.linking.auto.appearance import AppearanceModel
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.fitting import Rate

BIRTH, END, LONE, MISS, DIVIDE, MERGE, PART = "birth", "end", "lone", "miss", "divide", "merge", "part"
_AT_THE_BORDER = [2.0, 1.5]
_PRIORS = {
    BIRTH: (0.01, _AT_THE_BORDER),
    END: (0.01, _AT_THE_BORDER),
    LONE: (0.1, [1.0, 0.5]),
    MISS: (0.01, []),
    DIVIDE: (0.01, [-2.0]),
    MERGE: (0.002, []),
    PART: (0.0005, [5.0]),
}
_LEAST_PARTING = 0.15
_BY_FRAME = {BIRTH, END, MISS}


@dataclass(frozen=True)
class Covariates:
    """For each event, what its probability may depend on. Events share columns, which are stacked only when needed."""

    columns: dict[str, list[np.ndarray]]

    def __getitem__(self, event: str) -> np.ndarray:
        return np.column_stack(self.columns[event])


def covariates(cells: Cells, context: Context, appearance: AppearanceModel) -> Covariates:
    level = (cells.features / appearance.spread).clip(-3, 3)
    change = ((cells.features - context.mean_features) / appearance.spread).clip(-3, 3)
    crowding = cells.crowding
    nearness = np.log((cells.nearest + 0.1) / (np.median(cells.nearest) + 0.1)).clip(-2, 2)
    packing = [5 * cells.log_spacing.clip(-0.6, 0.6), 3 * np.tanh(context.expansion)]
    ones = np.ones(len(cells))

    def border(room: np.ndarray) -> list[np.ndarray]:
        inside = np.maximum(room, 0)
        return [np.exp(-inside), np.exp(-inside / 4), np.tanh(np.maximum(-room, 0)), 3 * cells.one_sidedness**2]

    before, after = border(cells.margin_before), border(cells.margin_after)
    columns = {
        BIRTH: [*before, crowding, level],
        END: [*after, crowding, level, change, context.known, *packing],
        LONE: [*after, crowding, level],
        MISS: [after[1], nearness, level, context.known],
        DIVIDE: [context.recent_fork, context.known, crowding, context.pace, level, change, *packing],
        MERGE: [crowding, level],
        PART: [context.recent_merge, crowding, level],
    }
    return Covariates({event: [ones, *parts] for event, parts in columns.items()})


def _exposure(event: str, cells: Cells) -> np.ndarray:
    """For each frame, what its interval adds to the event's log-odds: twice the time gives twice the chance."""
    if event in (BIRTH, MERGE):  # these happen on the way into a frame
        return np.roll(cells.log_interval, 1)
    return cells.log_interval * (event in (END, DIVIDE, PART))


@dataclass(frozen=True)
class Events:
    rates: dict[str, Rate]
    gap_ratio: float = 0.35
    """The chance that a cell, once missed, is missed again."""

    @classmethod
    def start(cls, inputs: Covariates) -> Events:
        return cls({event: Rate.start(*prior, inputs[event].shape[1]) for event, prior in _PRIORS.items()})

    def chances(self, inputs: Covariates, cells: Cells) -> dict[str, np.ndarray]:
        chances = {
            event: rate(inputs[event], cells.layer, _exposure(event, cells)) if rate.mean > 0 else np.zeros(len(cells))
            for event, rate in self.rates.items()
        }
        # Cells that merged must be able to part, or an early round that saw no parting would settle the matter.
        chances[PART] = np.maximum(chances[PART], _LEAST_PARTING * inputs.columns[PART][1])
        return {event: chance * (self.rates[event].mean > 0) for event, chance in chances.items()}

    def refit(
        self,
        inputs: Covariates,
        cells: Cells,
        seen: dict[str, tuple[np.ndarray, np.ndarray]],
        gap_ratio: float,
    ) -> Events:
        """`seen` has each event's expected count at each detection, and the expected chances for it."""
        rates = {
            event: rate.refit(inputs[event], cells.layer, _exposure(event, cells), *seen[event], event in _BY_FRAME)
            if rate.mean > 0
            else rate
            for event, rate in self.rates.items()
        }
        return Events(rates, gap_ratio)

    def held_at(self, means: dict[str, float], inputs: Covariates) -> Events:
        held = {event: self.rates[event].held_at(mean, inputs[event]) for event, mean in means.items()}
        return Events(self.rates | held, self.gap_ratio)

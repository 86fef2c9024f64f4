"""How likely a cell is to appear, end, be missed, divide, merge or part, at each detection."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.linking.auto import priors
from cellmotion.linking.auto.appearance import AppearanceModel
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.fitting import Rate
from cellmotion.linking.auto.priors import BIRTH, DIVIDE, END, LONE, MERGE, MISS, PART

Covariates = dict[str, dict[str, np.ndarray]]
"""For each event, the columns that its log-odds depend on, by name."""
Counts = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each event, its expected count at each detection, and the expected chances for it."""

_BY_FRAME = (BIRTH, END, MISS)


def covariates(cells: Cells, context: Context, appearance: AppearanceModel) -> Covariates:
    """Each is scaled to vary by about 1, since all slopes have one prior precision."""

    def of_features(what: str, values: np.ndarray) -> dict[str, np.ndarray]:
        columns = zip(cells.feature_set.names, values.T, appearance.spread, strict=False)
        return {f"{what} {name}": (column / spread).clip(-3, 3) for name, column, spread in columns}

    def border(room: np.ndarray) -> dict[str, np.ndarray]:
        inside = np.maximum(room, 0)
        return cut | {
            "at the border": np.exp(-inside),
            "near the border": np.exp(-inside / 4),
            "beyond the border": np.tanh(np.maximum(-room, 0)),
            "at the rim of a sheet": 3 * cells.one_sidedness**2,
        }

    cut = {} if cells.is_cut is None else {"cut by the border": cells.is_cut}
    looks = of_features("level of", cells.features)
    looks |= {} if cells.doubt is None else {"doubt of the detector": cells.doubt / 2}
    local = looks | {"density": cells.crowding}
    known = {"has a past": context.known}
    changing = known | of_features("change of", cells.features - context.mean_features)
    changing["spacing"] = 5 * cells.log_spacing.clip(-0.6, 0.6)
    changing["neighbours move away"] = 3 * np.tanh(context.expansion)
    nearness = np.log((cells.nearest + 0.1) / (np.median(cells.nearest) + 0.1)).clip(-2, 2)
    after = border(cells.margin_after)
    return {
        BIRTH: border(cells.margin_before) | local,
        END: after | local | changing,
        LONE: after | local,
        MISS: looks | known | {"near the border": after["near the border"], "distance to the nearest": nearness},
        DIVIDE: cut | local | changing | {"forked lately": context.recent_fork, "pace": context.pace},
        MERGE: local,
        PART: local | {"began in a merge": context.recent_merge},
    }


@dataclass(frozen=True)
class Events:
    """logit p(event at a detection) = coefficients · covariates + log(interval) + the frame's own offset"""

    rates: dict[str, Rate]
    gap_ratio: float = priors.GAP_RATIO
    """The chance that a cell, once missed, is missed again."""
    frame_offsets: dict[str, np.ndarray] | None = None
    """A blurred frame, say, has more misses. They belong to one window, and are not saved."""

    @classmethod
    def start(cls) -> Events:
        return cls({event: Rate.start(*prior) for event, prior in priors.EVENTS.items()})

    def happens(self, event: str) -> bool:
        return self.rates[event].mean > 0

    def _offsets(self, event: str, cells: Cells) -> np.ndarray:
        """For each frame. Twice the time gives twice the chance."""
        if event in (BIRTH, MERGE):  # these happen on the way into a frame
            exposure = np.roll(cells.log_interval, 1)
        else:
            exposure = cells.log_interval * (event in (END, DIVIDE, PART))
        return np.asarray(exposure + (self.frame_offsets or {}).get(event, 0))

    def _chance(self, event: str, inputs: Covariates, cells: Cells) -> np.ndarray:
        if not self.happens(event):
            return np.zeros(len(cells))
        chance = self.rates[event](inputs[event], self._offsets(event, cells)[cells.layer])
        return np.maximum(chance, priors.LEAST_PARTING * inputs[PART]["began in a merge"]) if event == PART else chance

    def chances(self, inputs: Covariates, cells: Cells) -> dict[str, np.ndarray]:
        return {event: self._chance(event, inputs, cells) for event in self.rates}

    def refit(self, inputs: Covariates, cells: Cells, seen: Counts, gap_ratio: float) -> Events:
        rates = {
            event: rate.refit(inputs[event], *seen[event], self._offsets(event, cells)[cells.layer])
            for event, rate in self.rates.items()
            if self.happens(event)
        }
        return replace(self, rates=self.rates | rates, gap_ratio=gap_ratio)

    def adapted(self, inputs: Covariates, cells: Cells, seen: Counts) -> Events:
        """With frame offsets that suit what was seen, by two Newton steps."""
        fit, precision = self, priors.FRAME_OFFSET_PRECISION
        for _ in range(2):
            offsets = {}
            for event in filter(self.happens, _BY_FRAME):
                (events, chances), p = seen[event], fit._chance(event, inputs, cells)
                before = (fit.frame_offsets or {}).get(event, 0)
                slope = np.bincount(cells.layer, events - chances * p) - precision * before
                curvature = np.bincount(cells.layer, chances * p * (1 - p)) + precision
                offsets[event] = before + np.clip(slope / curvature, -1.5, 1.5)
            fit = replace(fit, frame_offsets=offsets)
        return fit

    def held_at(self, means: dict[str, float], inputs: Covariates) -> Events:
        held = {event: self.rates[event].held_at(mean, inputs[event]) for event, mean in means.items()}
        free = {event: offsets for event, offsets in (self.frame_offsets or {}).items() if event not in held}
        return replace(self, rates=self.rates | held, frame_offsets=free)

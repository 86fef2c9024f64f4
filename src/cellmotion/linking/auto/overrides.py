"""The learned values in a user's terms: to read them, and to put others in their place."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.parsing import Sizes
from cellmotion.core.settings import Settings, setting
from cellmotion.linking.auto import events as event
from cellmotion.linking.auto.events import Covariates

if TYPE_CHECKING:
    from cellmotion.linking.auto.cells import Cells
    from cellmotion.linking.auto.model import TrackingModel


def _rate(what: str) -> Any:
    return setting(None, f"Chance, per cell and frame, of {what}. Default: learned.", ge=0, le=0.9)


class Overrides(Settings):
    step: float | None = setting(None, "Median step, in the points' length unit. Default: learned.", gt=0)
    persistence: float | None = setting(
        None, "Share of its last steps that a cell repeats. Default: learned.", ge=-1, le=1.2, search=(0, 1)
    )
    flow: float | None = setting(
        None, "Share of its neighbours' step that a cell takes. Default: learned.", ge=-1, le=1.5, search=(0, 1)
    )
    entry_rate: float | None = _rate("entering")
    exit_rate: float | None = _rate("leaving or dying")
    division_rate: float | None = _rate("dividing; 0 forbids it")
    miss_rate: float | None = _rate("being missed")
    false_rate: float | None = _rate("a false detection")
    overlap_rate: float | None = _rate("joining another in one detection; 0 forbids it")
    changes: Sizes | None = setting(None, "Relative change in a frame of each of `features`. Default: learned.")

    def describe(self, model: TrackingModel, cells: Cells) -> dict[str, Any]:
        """Every learned value, under the name of the setting that overrides it."""
        rates = {name: rate.mean for name, rate in model.events.rates.items()}
        numbers = {
            "step": model.steps.typical * cells.unit,
            "persistence": model.steps.persistence,
            "flow": model.steps.flow,
            "entry_rate": rates[event.BIRTH] * (1 - rates[event.LONE]),
            "exit_rate": rates[event.END],
            "division_rate": rates[event.DIVIDE],
            "miss_rate": rates[event.MISS],
            "false_rate": rates[event.BIRTH] * rates[event.LONE],
            "overlap_rate": rates[event.MERGE],
        }
        changes = np.sqrt(np.diag(model.appearance.change.scatter)).round(4).tolist()
        return {name: float(f"{value:.4g}") for name, value in numbers.items()} | {
            "changes": dict(zip(cells.feature_names, changes, strict=True)),
            "jumps": {frame: shift.round(3).tolist() for frame, shift in cells.jumps.items()},
        }

    def imposed(self, model: TrackingModel, cells: Cells, inputs: Covariates) -> TrackingModel:
        steps, appearance, learned = model.steps, model.appearance, self.describe(model, cells)
        mean_weights, scale_weights = steps.mean_weights.copy(), steps.scale_weights.copy()
        if self.persistence is not None:
            mean_weights[:3] = self.persistence, 0, 0
        if self.flow is not None:
            mean_weights[3:] = self.flow / 2, self.flow / 2, -self.flow * mean_weights[0], 0
        typical = steps.typical if self.step is None else self.step / cells.unit
        scale_weights[0] += np.log(max(typical, 1e-9) / max(steps.typical, 1e-9))
        if self.changes is not None:
            if len(self.changes) != len(cells.feature_names):
                raise InputError(
                    f"`changes` needs a number for each of: {', '.join(cells.feature_names) or 'no features'}."
                )
            appearance = replace(
                appearance, change=replace(appearance.change, scatter=np.diag(np.square(self.changes)))
            )
        means = {
            event.END: self.exit_rate,
            event.DIVIDE: self.division_rate,
            event.MISS: self.miss_rate,
            event.MERGE: self.overlap_rate,
        }
        if self.overlap_rate == 0:
            means[event.PART] = 0
        if self.entry_rate is not None or self.false_rate is not None:
            entry, false = (
                learned[name] if getattr(self, name) is None else getattr(self, name)
                for name in ("entry_rate", "false_rate")
            )
            means |= {event.BIRTH: min(entry + false, 0.95), event.LONE: min(false / ((entry + false) or 1), 0.999)}
        events = model.events.held_at({name: mean for name, mean in means.items() if mean is not None}, inputs)
        return replace(
            model,
            steps=replace(steps, mean_weights=mean_weights, scale_weights=scale_weights, typical=typical),
            appearance=appearance,
            events=events,
        )

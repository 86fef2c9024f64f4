"""The learned values in a user's terms: to read them, and to put others in their place."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.parsing import Sizes
from cellmotion.core.settings import Settings, setting
from cellmotion.linking.auto import priors as event
from cellmotion.linking.auto.events import Covariates
from cellmotion.linking.auto.steps import OWN, SHARED, Steps

if TYPE_CHECKING:
    from cellmotion.linking.auto.cells import Cells
    from cellmotion.linking.auto.factors import Factors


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

    @property
    def overrides_any(self) -> bool:
        return any(getattr(self, name) is not None for name in Overrides.model_fields)

    def describe(self, model: Factors, cells: Cells) -> dict[str, Any]:
        """Every learned value, under the name of any setting that overrides it."""
        rates = {name: rate.mean for name, rate in model.events.rates.items()}
        numbers = {
            "step": model.motion.typical * cells.unit,
            "persistence": model.motion.resting.persistence,
            "flow": model.motion.resting.flow,
            "entry_rate": rates[event.BIRTH] * (1 - rates[event.LONE]),
            "exit_rate": rates[event.END],
            "division_rate": rates[event.DIVIDE],
            "miss_rate": rates[event.MISS],
            "false_rate": rates[event.BIRTH] * rates[event.LONE],
            "overlap_rate": rates[event.MERGE],
        }
        if model.motion.moving and model.motion.switching:
            numbers |= {"moving_step": model.motion.longest * cells.unit, "moving_share": model.motion.switching.mean}
        changes = np.sqrt(np.diag(model.appearance.change.scatter)).round(4).tolist()
        return {name: float(f"{value:.4g}") for name, value in numbers.items()} | {
            "changes": dict(zip(cells.feature_set.names, changes, strict=False)),
            "jumps": {frame: shift.round(3).tolist() for frame, shift in cells.jumps.items()},
        }

    def _imposed_on_steps(self, steps: Steps, stretch: float) -> Steps:
        means, scales = dict(steps.mean_weights), dict(steps.scale_weights)
        if self.persistence is not None:
            means |= {OWN[0]: self.persistence, OWN[1]: 0, "last step, if long": 0}
        if self.flow is not None:
            means |= dict.fromkeys(SHARED, self.flow / 2) | {
                "last step of the closest neighbours": -self.flow * means[OWN[0]],
                "next step of a wider ring, for a cell without a past": 0,
            }
        scales["intercept"] += np.log(stretch)
        return replace(steps, mean_weights=means, scale_weights=scales, typical=steps.typical * stretch)

    def imposed(self, model: Factors, cells: Cells, inputs: Covariates) -> Factors:
        if not self.overrides_any:
            return model
        motion, appearance, learned = model.motion, model.appearance, self.describe(model, cells)
        stretch = 1.0 if self.step is None else self.step / cells.unit / max(motion.typical, 1e-9)
        motion = replace(
            motion,
            resting=self._imposed_on_steps(motion.resting, stretch),
            moving=motion.moving and self._imposed_on_steps(motion.moving, stretch),
            typical=motion.typical * stretch,
        )
        if self.changes is not None:
            if len(self.changes) != len(names := cells.feature_set.names):
                raise InputError(f"`changes` needs a number for each of: {', '.join(names) or 'no features'}.")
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
        return replace(model, motion=motion, appearance=appearance, events=events)

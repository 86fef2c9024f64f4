"""Searching for the settings that score best."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np

from cellmotion.core.errors import InputError, require
from cellmotion.core.executor import Workers, distributed_map
from cellmotion.core.parsing import NamedRanges
from cellmotion.core.progress import progress
from cellmotion.core.settings import Settings, setting

MOST_TRIALS = 100_000
_POPULATION = 8  # fixed, so that the result does not depend on the number of workers
Trial = tuple[dict[str, Any], float]


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    whole: bool = False

    def levels(self, count: int) -> list[Any]:
        return list(dict.fromkeys(map(self.rounded, np.linspace(self.low, self.high, count))))

    def rounded(self, value: float) -> float:
        return round(value) if self.whole else float(f"{value:.4g}")


class Search(Settings):
    """Which settings to try."""

    method: Literal["grid", "cmaes"] = setting("grid", "grid, or cmaes (needs the tune extra).")
    search: NamedRanges | None = setting(
        None, "What to vary, as max_distance=10:40,memory. Default: every setting with a usual range."
    )
    trials: int = setting(100, "About how many settings to try.", ge=2, le=MOST_TRIALS)
    seed: int = setting(0, "Seed of CMA-ES.", ge=0)

    def minimise(
        self, loss: Callable[[dict[str, Any]], float], space: Mapping[str, Span], workers: Workers
    ) -> list[Trial]:
        """Every trial with its loss. The first, with no changes, is the starting point."""
        trials: list[Trial] = [({}, loss({}))]
        explore = self._grid if self.method == "grid" else self._evolve
        return trials + list(progress(explore(loss, space, workers), "Tuning", self.trials))

    def _grid(
        self, loss: Callable[[dict[str, Any]], float], space: Mapping[str, Span], workers: Workers
    ) -> Iterator[Trial]:
        def size(count: int) -> float:
            return float(np.prod([len(span.levels(count)) for span in space.values()], dtype=float))

        count = 2
        while count < self.trials and size(count + 1) <= self.trials:
            count += 1
        if size(count) > max(4 * self.trials, 256):
            raise InputError(
                f"A grid over {len(space)} settings is too large. Give `method='cmaes'`, or a shorter `search`."
            )
        grid = [dict(zip(space, values, strict=True)) for values in product(*(s.levels(count) for s in space.values()))]
        yield from zip(grid, distributed_map(loss, grid, workers), strict=True)

    def _evolve(
        self, loss: Callable[[dict[str, Any]], float], space: Mapping[str, Span], workers: Workers
    ) -> Iterator[Trial]:
        require("cmaes", "tune")
        with _quiet_optuna() as optuna:
            study = optuna.create_study(sampler=optuna.samplers.CmaEsSampler(seed=self.seed, popsize=_POPULATION))
            ranges = {name: optuna.distributions.FloatDistribution(s.low, s.high) for name, s in space.items()}
            for done in range(0, self.trials, _POPULATION):
                asked = [study.ask(ranges) for _ in range(min(_POPULATION, self.trials - done))]
                tried = [{name: space[name].rounded(value) for name, value in a.params.items()} for a in asked]
                for trial, values, result in zip(asked, tried, distributed_map(loss, tried, workers), strict=True):
                    study.tell(trial, min(result, 1e300))
                    yield values, result


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    optuna = require("optuna", "tune")
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(before)


def space_of(algorithms: list[Settings], asked: Mapping[str, Any] | None, usual: Mapping[str, Any]) -> dict[str, Span]:
    """The range of each setting to vary. By default, those with a usual range that the user did not fix."""
    fields = {name: (field, a) for a in algorithms for name, field in type(a).model_fields.items()}
    ranges = {
        name: f.json_schema_extra["search"] for name, (f, _) in fields.items() if isinstance(f.json_schema_extra, dict)
    }
    ranges |= usual
    if asked is None:
        asked = {name: None for name in ranges if name in fields and name not in fields[name][1].model_fields_set}
    space = {}
    for name, given in asked.items():
        if name not in fields:
            raise InputError(f"`search` names '{name}', which is no setting here. Choose from: {', '.join(fields)}.")
        if not (ends := given or ranges.get(name)):
            raise InputError(f"'{name}' has no usual range. Give one, as `search='{name}=LOW:HIGH'`.")
        low, high = sorted(np.array(ends, float).tolist())
        space[name] = Span(low, high, whole=fields[name][0].annotation in (int, int | None, bool, bool | None))
    if not space:
        raise InputError("Every setting is fixed, so there is nothing to tune. Leave some out, or give `search`.")
    return space

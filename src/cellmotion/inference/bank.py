"""A bank of simulations: parameters drawn from a box, with their summaries. It can be saved, resumed and reused."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError, reading
from cellmotion.core.executor import distributed_map
from cellmotion.core.files import to_json, written_whole
from cellmotion.core.progress import progress
from cellmotion.core.version import FORMAT_VERSION
from cellmotion.inference.observer import Observer
from cellmotion.inference.problem import FitProblem
from cellmotion.inference.view import View
from cellmotion.models.base import BlowUpError

_CHUNK = 20
_SAVE_EVERY = 25  # chunks
_PARTS = ("format", "model", "fixed values", "ranges", "box", "walls", "number of cells", "frames", "interval", "start")
"""The first entries of a file's key."""
_NEAR_COUNT, _NEAR_GAPS = 0.2, 0.021

Simulator = Callable[[np.ndarray, np.random.Generator], np.ndarray | None]
"""The summaries of one simulation at those parameters; None if it blew up."""


@dataclass(frozen=True)
class Bank:
    parameters: np.ndarray
    """Spread evenly over the box."""
    summaries: np.ndarray
    """NaN for a simulation that blew up."""
    box: np.ndarray

    @classmethod
    def of_rows(cls, rows: np.ndarray, box: np.ndarray) -> Bank:
        return cls(rows[:, : box.shape[1]], rows[:, box.shape[1] :], box)

    @classmethod
    def empty(cls, box: np.ndarray, summaries: int) -> Bank:
        return cls.of_rows(np.zeros((0, box.shape[1] + summaries)), box)

    def within(self, box: np.ndarray) -> Bank:
        kept = ((self.parameters >= box[0]) & (self.parameters <= box[1])).all(axis=1)
        return Bank(self.parameters[kept], self.summaries[kept], box)

    def growing(self, problem: FitProblem, simulate: Simulator, numbers: range) -> Iterator[Bank]:
        """Now and then, and at the end or when time is up. A simulation's number is its seed."""
        box, width = self.box, self.box.shape[1] + self.summaries.shape[1]

        def chunk(first: int) -> np.ndarray:
            made = np.full((min(_CHUNK, numbers.stop - first), width), np.nan)
            for k, row in enumerate(made, first):
                row[: box.shape[1]] = values = (rng := problem.rng(1, k)).uniform(box[0], box[1])
                if (summaries := simulate(values, rng)) is not None and np.isfinite(summaries).all():
                    row[box.shape[1] :] = summaries
            return made

        firsts, parts = numbers[::_CHUNK], [np.c_[self.parameters, self.summaries]]
        for made in progress(distributed_map(chunk, firsts, problem.simulators), "Simulating", len(firsts)):
            parts.append(made)
            must_stop = problem.out_of_time and sum(map(len, parts)) >= 5 * _CHUNK
            if must_stop or len(parts) > len(firsts) or len(parts) % _SAVE_EVERY == 0:
                yield Bank.of_rows(np.concatenate(parts), box)
            if must_stop:
                return


@dataclass(frozen=True)
class BankFile:
    """Its `key` lists all that the simulations depend on. It ends with their summaries, gaps and view."""

    bank: Bank
    key: list[Any]
    probe: np.ndarray

    @classmethod
    def read(cls, path: Path | None) -> BankFile | None:
        """None if there is none yet."""
        if path is None or not path.exists():
            return None
        with (
            reading(path, "Give a bank that a fit saved, or a new file name."),
            np.load(path, allow_pickle=False) as saved,
        ):
            key, box = json.loads(str(saved["key"])), saved["box"]
            if not isinstance(key[-1], dict):  # 0.1.0 knew only boxes, and averaged its CROCKERs over time
                key[-2] = ["mean-crocker" if kind == "crocker" else kind for kind in key[-2]]
                key.append({"view": "box", "breaks": 0.0, "exposure": None})
            return cls(Bank.of_rows(saved["rows"], box), key, saved["probe"])

    @classmethod
    def of(cls, bank: Bank, problem: FitProblem, observer: Observer, kinds: tuple[str, ...]) -> BankFile:
        model, setup = problem.model, observer.setup
        fixed = {name: value for name, value in model if name not in problem.free}
        begin = setup.start and hashlib.sha256(setup.start.position.tobytes() + setup.start.velocity.tobytes())
        world = [setup.world.bounds, setup.world.walls, setup.agents, setup.frames, setup.interval]
        world += [begin and begin.hexdigest(), *([] if setup.times is None else [np.diff(setup.times).round(9)])]
        seen: dict[str, Any] = {"view": observer.view, "breaks": observer.breaks, "exposure": problem.exposure}
        seen |= {"steadied": True} if observer.is_steadied else {}
        key = [FORMAT_VERSION, model.name, fixed, problem.free, *world, kinds, observer.missing, seen]
        return cls(bank, json.loads(to_json(key, None)), _probe(problem))

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(self.key[-3])

    @property
    def view(self) -> View:
        view: View = self.key[-1]["view"]
        return view

    def suited(self, observer: Observer) -> Observer:
        """With the bank's rate of breaks, and in a window its count and gaps if they are near the data's."""
        count, missing = self.key[_PARTS.index("number of cells")], self.key[-2]
        is_near = (
            abs(count / observer.setup.agents - 1) <= _NEAR_COUNT and abs(missing - observer.missing) <= _NEAR_GAPS
        )
        if self.view == "window" and is_near:
            observer = replace(observer, setup=replace(observer.setup, agents=count), missing=missing)
        return replace(observer, breaks=self.key[-1]["breaks"], is_steadied="steadied" in self.key[-1])

    def require_like(self, wanted: BankFile, path: Path) -> None:
        (least, most), (low, high) = self.bank.box[:, -1], wanted.bank.box[:, -1]
        pairs = [
            *zip(_PARTS, self.key, wanted.key, strict=False),
            ("times", self.key[len(_PARTS) : -3], wanted.key[len(_PARTS) : -3]),
        ]
        pairs += zip(("summaries", "gaps", "view or exposure"), self.key[-3:], wanted.key[-3:], strict=True)
        differ = [name for name, ours, theirs in pairs if to_json(ours) != to_json(theirs)]
        differ += ["noise"] * (not ((least, most) == (low, high) if low == high else least <= 0 and high <= most))
        differ = differ or ["model's code"] * (not np.allclose(self.probe, wanted.probe, 1e-4, 0, True))
        if differ:
            raise InputError(
                f"{path} was simulated for another model or kind of data: they differ in {', '.join(differ)}. "
                "Give the same `free` and `box` each time, or a new file name."
            )

    def write(self, path: Path) -> None:
        rows = np.c_[self.bank.parameters, self.bank.summaries]
        with written_whole(path) as partial, partial.open("wb") as file:
            np.savez(file, key=to_json(self.key, None), probe=self.probe, rows=rows, box=self.bank.box)


def _probe(problem: FitProblem) -> np.ndarray:
    """The mean squared step along each axis in a short, seeded run. It tells an edited function from its namesake."""
    try:
        model = problem.at(problem.box.mean(axis=0))
        first, _, last = replace(problem.setup, frames=3, speed=None).run(model, np.random.default_rng(0))
    except BlowUpError:
        return np.full(problem.tracks.ndim, np.nan)
    return np.asarray(np.mean((last.position[: len(first.position)] - first.position) ** 2, axis=0))

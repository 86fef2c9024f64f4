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
from cellmotion.core.version import FORMAT_VERSION, refuse_newer
from cellmotion.inference.observer import Observer
from cellmotion.inference.problem import FitProblem
from cellmotion.models.base import BlowUpError

_CHUNK = 20
_SAVE_EVERY = 25  # chunks
_NEAR_COUNT, _NEAR_RATE = 0.2, 0.021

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

    def grown(self, problem: FitProblem, simulate: Simulator, numbers: range) -> Bank:
        return [self, *self.growing(problem, simulate, numbers)][-1]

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
    bank: Bank
    key: dict[str, Any]
    """All that the simulations depend on, under names that a message can use."""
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
            key = json.loads(str(saved["key"]))
            key = _from_list(key) if isinstance(key, list) else key
            refuse_newer(key["format"], path)
            return cls(Bank.of_rows(saved["rows"], saved["box"]), key, saved["probe"])

    @classmethod
    def of(cls, bank: Bank, problem: FitProblem, observer: Observer, kinds: tuple[str, ...]) -> BankFile:
        model, setup = problem.model, observer.setup
        begin = setup.start and hashlib.sha256(setup.start.position.tobytes() + setup.start.velocity.tobytes())
        key = {
            "format": FORMAT_VERSION,
            "model": model.name,
            "fixed values": {name: value for name, value in model if name not in problem.free},
            "ranges": problem.free,
            "box": setup.world.bounds,
            "walls": setup.world.walls,
            "number of cells": setup.agents,
            "frames": setup.frames,
            "interval": setup.interval,
            "start": begin and begin.hexdigest(),
            "times": None if setup.times is None else np.diff(setup.times).round(9),
            "summaries": kinds,
            "gaps": observer.missing,
            "view": observer.view,
            "breaks": observer.breaks,
            "removal of drift": observer.is_steadied,
            "exposure": problem.exposure,
        }
        return cls(bank, json.loads(to_json(key, None)), _probe(problem))

    def suited(self, observer: Observer) -> Observer:
        """With the bank's rates where they are near the data's, and in a window its count too."""
        key, setup = self.key, observer.setup
        if key["view"] == "window" and abs(key["number of cells"] / setup.agents - 1) <= _NEAR_COUNT:
            observer = replace(observer, setup=replace(setup, agents=key["number of cells"]))
        if abs(key["gaps"] - observer.missing) <= _NEAR_RATE:
            observer = replace(observer, missing=key["gaps"])
        if "breaks" not in key:  # its simulations have none, and keep their drift
            return replace(observer, breaks=0.0, is_steadied=False)
        return (
            replace(observer, breaks=key["breaks"]) if abs(key["breaks"] - observer.breaks) <= _NEAR_RATE else observer
        )

    def require_like(self, wanted: BankFile, path: Path) -> None:
        (least, most), (low, high) = self.bank.box[:, -1], wanted.bank.box[:, -1]
        differ = [name for name, value in self.key.items() if to_json(value) != to_json(wanted.key[name])]
        differ += ["noise"] * (not ((least, most) == (low, high) if low == high else least <= 0 and high <= most))
        differ = differ or ["model's code"] * (not np.allclose(self.probe, wanted.probe, 1e-4, 0, True))
        if differ:
            raise InputError(
                f"{path} was simulated for another model or kind of data: they differ in {', '.join(differ)}. "
                "Give the same `free` and `box` each time, with `begin='random'`; or give a new file name."
            )

    def write(self, path: Path) -> None:
        rows = np.c_[self.bank.parameters, self.bank.summaries]
        with written_whole(path) as partial, partial.open("wb") as file:
            np.savez(file, key=to_json(self.key, None), probe=self.probe, rows=rows, box=self.bank.box)


def _from_list(key: list[Any]) -> dict[str, Any]:
    """That of 0.1.0, which knew only boxes, and averaged its CROCKERs over time."""
    names = (
        "format",
        "model",
        "fixed values",
        "ranges",
        "box",
        "walls",
        "number of cells",
        "frames",
        "interval",
        "start",
    )
    *times, kinds, gaps = key[len(names) :]
    kinds = ["mean-crocker" if kind == "crocker" else kind for kind in kinds]
    named = {"times": times[0] if times else None, "summaries": kinds, "gaps": gaps, "view": "box", "exposure": None}
    return dict(zip(names, key, strict=False)) | named


def _probe(problem: FitProblem) -> np.ndarray:
    """The mean squared step along each axis in a short, seeded run. It tells an edited function from its namesake."""
    try:
        model = problem.at(problem.box.mean(axis=0))
        first, _, last = replace(problem.setup, frames=3, speed=None).run(model, np.random.default_rng(0))
    except BlowUpError:
        return np.full(problem.tracks.ndim, np.nan)
    return np.asarray(np.mean((last.position[: len(first.position)] - first.position) ** 2, axis=0))

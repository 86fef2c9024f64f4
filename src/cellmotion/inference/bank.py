"""A bank of simulations: parameters drawn from the box, with their summaries. It can be saved, resumed and reused."""

import hashlib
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
from cellmotion.models.base import BlowUpError

_CHUNK = 20
_SAVE_EVERY = 25  # chunks


@dataclass(frozen=True)
class Bank:
    parameters: np.ndarray
    """The free ones, and then the localisation noise."""
    summaries: np.ndarray
    """NaN for a simulation that blew up."""
    box: np.ndarray


def fill_bank(
    problem: FitProblem, observer: Observer, noise: tuple[float, float], size: int, path: Path | None
) -> Bank:
    """Up to `size` simulations, or as many as the time allows. Those already in the file are not made again."""
    box = np.c_[problem.box, noise]
    identity: dict[str, Any] = {} if path is None else {"key": _key(problem, observer), "probe": _probe(problem)}
    rows = np.zeros((0, box.shape[1] + sum(map(len, observer.of_data(problem.tracks).values()))))
    if path is not None and path.exists():
        with (
            reading(path, "Give a bank that a fit saved, or a new file name."),
            np.load(path, allow_pickle=False) as saved,
        ):
            same = str(saved["key"]) == identity["key"]
            same = same and np.allclose(saved["probe"], identity["probe"], 1e-4, 0, equal_nan=True)
            rows, box = saved["rows"], saved["box"]
        (least, most), is_known = box[:, -1], noise[0] == noise[1]
        if not same or not ((least, most) == noise if is_known else least <= noise[0] and noise[1] <= most):
            raise InputError(
                f"{path} was simulated for another model, ranges, noise or kind of data. Give a new file name."
            )

    def chunk(first: int) -> np.ndarray:
        made = np.full((min(_CHUNK, size - first), rows.shape[1]), np.nan)
        for k, row in enumerate(made, first):
            row[: box.shape[1]] = values = (rng := problem.rng(1, k)).uniform(box[0], box[1])
            if (summaries := observer.of_model(problem.at(values), values[-1], rng)) is not None:
                row[box.shape[1] :] = summaries
        return made

    def save(rows: np.ndarray) -> None:
        if path is not None:
            with written_whole(path) as partial, partial.open("wb") as file:
                np.savez(file, **identity, rows=rows, box=box)

    firsts, parts = range(len(rows), size, _CHUNK), [rows]
    for made in progress(distributed_map(chunk, firsts, problem.workers), "Simulating", len(firsts)):
        parts.append(made)
        if problem.out_of_time and sum(map(len, parts)) >= 5 * _CHUNK:
            break
        if len(parts) % _SAVE_EVERY == 0:
            save(np.concatenate(parts))
    whole = np.concatenate(parts)
    if firsts:
        save(whole)
    return Bank(whole[:, : box.shape[1]], whole[:, box.shape[1] :], box)


def _key(problem: FitProblem, observer: Observer) -> str:
    model, setup = problem.model, observer.setup
    fixed = {name: value for name, value in model if name not in problem.free}
    start = setup.start and hashlib.sha256(setup.start.position.tobytes() + setup.start.velocity.tobytes()).hexdigest()
    world = [setup.world.bounds, setup.world.walls, setup.agents, setup.frames, setup.interval, start]
    if setup.times is not None:
        world.append(np.diff(setup.times).round(9))
    return to_json([FORMAT_VERSION, model.name, fixed, problem.free, *world, observer.kinds, observer.missing], None)


def _probe(problem: FitProblem) -> np.ndarray:
    """The mean squared step along each axis in a short, seeded run. It tells an edited function from its namesake."""
    try:
        model = problem.at(problem.box.mean(axis=0))
        first, _, last = replace(problem.setup, frames=3).run(model, np.random.default_rng(0))
    except BlowUpError:
        return np.full(problem.tracks.ndim, np.nan)
    return np.asarray(np.mean((last.position[: len(first.position)] - first.position) ** 2, axis=0))

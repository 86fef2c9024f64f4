"""What the links believed so far say about each detection: its own past, and how its neighbours move."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.vectors import dots, norms
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.propagation import FORK, MERGE, MOVE, Beliefs

_VELOCITY_MEMORY, _PACE_MEMORY, _APPEARANCE_MEMORY, _EVENT_MEMORY = 0.6, 0.8, 0.7, 0.93
_CLOSE_NEIGHBOURS = 5
_PRIOR_LINKS = 0.3  # averages start from this much of the movie's mean


@dataclass(frozen=True)
class Context:
    """A row for each detection. Histories are running means over the links that lead up to it."""

    velocity: np.ndarray
    pace: np.ndarray
    """The logarithm of its recent steps' length."""
    axis: np.ndarray
    """The mean outer product of its recent directions, less that of no preference."""
    known: np.ndarray
    """From 0 to 1: how much history there is."""
    mean_features: np.ndarray
    recent_fork: np.ndarray
    """Near 1 soon after a fork."""
    recent_merge: np.ndarray
    """The probability that its track last began in a merge."""
    flows: np.ndarray
    """The next step of the closest neighbours, that of a wider ring, and the last step of the closest."""
    local_pace: np.ndarray
    frame_pace: np.ndarray
    expansion: np.ndarray
    """How fast its closest neighbours move away from it, as they do from a division and not from a death."""

    @classmethod
    def blank(cls, cells: Cells) -> Context:
        size, ndim = len(cells), cells.ndim
        zeros = np.zeros(size)
        vectors, tensors = np.zeros((size, ndim)), np.zeros((size, ndim * ndim))
        return cls(
            vectors, zeros, tensors, zeros, cells.features, zeros, zeros, np.zeros((size, 3, ndim)), zeros, zeros, zeros
        )

    @classmethod
    def of(cls, links: CandidateLinks, beliefs: Beliefs) -> Context:
        cells, size, ndim = links.cells, len(links.cells), links.cells.ndim
        likely = np.flatnonzero(beliefs.link.sum(axis=1) > 0.003)
        source, target, role = links.source[likely], links.target[likely], beliefs.link[likely]
        moves, velocity = role[:, MOVE], links.step[likely] / links.span[likely, None]
        pace = log_length(velocity)
        pace -= np.sum(moves * pace) / max(moves.sum(), 1e-9)
        direction = velocity / np.sqrt(norms(velocity) ** 2 + 0.3)[:, None]
        outer = direction[:, :, None] * direction[:, None]
        outer -= np.eye(ndim) * (direction**2).sum(axis=1)[:, None, None] / ndim

        def history(values: np.ndarray, memory: float) -> tuple[np.ndarray, np.ndarray]:
            """Sums of values over the past, and of their weights."""
            sums = np.zeros((size, values.shape[1] + 1))
            _accumulate(
                sums, source, target, moves * memory, (1 - memory) * moves[:, None] * np.c_[values, np.ones(len(moves))]
            )
            return sums[:, :-1], sums[:, -1:]

        drift, weight = history(velocity, _VELOCITY_MEMORY)
        slow, known = history(np.c_[pace, outer.reshape(len(pace), ndim * ndim)], _PACE_MEMORY)
        slow = slow / (known + _PRIOR_LINKS * (1 - _PACE_MEMORY))
        appearance, seen = history(cells.features[source], _APPEARANCE_MEMORY)
        recent_fork, recent_merge = np.zeros((2, size, 1))
        _accumulate(recent_fork, source, target, moves * _EVENT_MEMORY, role[:, FORK, None].copy())
        _accumulate(recent_merge, source, target, moves.copy(), role[:, MERGE, None] / 2)

        def totals(end: np.ndarray) -> np.ndarray:
            values = np.c_[velocity, pace, np.ones(len(pace))] * (moves + 0.3 * role[:, FORK])[:, None]
            return np.column_stack([np.bincount(end, column, size) for column in values.T]).astype(float)

        onward = totals(source)
        close, wide, earlier = _around(cells.neighbours, np.array([onward, onward, totals(target)]))
        in_frame = [np.bincount(cells.layer, onward[:, k])[cells.layer] - onward[:, k] for k in (-2, -1)]
        return cls(
            velocity=drift / (weight + _PRIOR_LINKS),
            pace=slow[:, 0],
            axis=slow[:, 1:],
            known=known[:, 0],
            mean_features=(appearance + 0.05 * cells.features) / (seen + 0.05),
            recent_fork=recent_fork[:, 0],
            recent_merge=recent_merge[:, 0].clip(0, 1),
            flows=np.stack([close[:, :ndim], wide[:, :ndim], earlier[:, :ndim]], axis=1),
            expansion=_expansion(cells.position, cells.neighbours, onward, close),
            local_pace=wide[:, ndim],
            frame_pace=in_frame[0] / (in_frame[1] + 5),
        )


def log_length(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 * np.log(dots(vectors, vectors) + 0.1))


@kernel
def _accumulate(sums: np.ndarray, source: np.ndarray, target: np.ndarray, kept: np.ndarray, added: np.ndarray) -> None:
    """Links are in order of time, so each source is complete before it is handed on."""
    for link in range(len(source)):
        for k in range(sums.shape[1]):
            sums[target[link], k] += kept[link] * sums[source[link], k] + added[link, k]


@kernel
def _around(neighbours: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Means over neighbours, the nearer counting more. The last column of `totals` is the weight."""
    means = np.zeros(totals.shape)
    for kind in range(3):
        count = neighbours.shape[1] if kind == 1 else _CLOSE_NEIGHBOURS
        for cell in range(len(neighbours)):
            for rank in range(count):
                if neighbours[cell, rank] >= 0:
                    for k in range(totals.shape[2]):
                        means[kind, cell, k] += (1 - 0.7 * rank / count) * totals[kind, neighbours[cell, rank], k]
            for k in range(totals.shape[2]):
                means[kind, cell, k] /= means[kind, cell, -1] + _PRIOR_LINKS
    return means


@kernel
def _expansion(position: np.ndarray, neighbours: np.ndarray, totals: np.ndarray, flow: np.ndarray) -> np.ndarray:
    expansion = np.zeros(len(position))
    for cell in range(len(position)):
        weight = 1.0
        for other in neighbours[cell, :_CLOSE_NEIGHBOURS]:
            if other < 0:
                break
            outward = squared = 0.0
            for k in range(position.shape[1]):
                offset = position[other, k] - position[cell, k]
                outward += offset * (totals[other, k] - totals[other, -1] * flow[cell, k])
                squared += offset * offset
            expansion[cell] += outward / np.sqrt(squared + 1e-12)
            weight += totals[other, -1]
        expansion[cell] /= weight
    return expansion

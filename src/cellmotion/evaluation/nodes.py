"""FrameDetections and true tracks on common ground: rows that are the same object get the same node."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.rows import groups, run_starts
from cellmotion.core.tracks import Tracks

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class NodeLinks:
    """Each link's nodes and rows, and whether it is part of a division, or of any division or merge."""

    source: np.ndarray
    target: np.ndarray
    earlier: np.ndarray
    later: np.ndarray
    divides: np.ndarray
    branches: np.ndarray

    def keys(self, nodes: int, copies: int) -> np.ndarray:
        """A number for each. Where cells travel together, the copies of their link are numbered in turn."""
        pair = self.source * nodes + self.target
        order = np.argsort(pair, kind="stable")
        starts, copy = run_starts(pair[order]), np.empty(len(pair), np.int64)
        copy[order] = np.arange(len(pair)) - np.repeat(starts[:-1], np.diff(starts))
        return np.asarray(pair * copies + copy)


@dataclass(frozen=True)
class Side:
    """The found or the true tracks. A `moment` is a frame of a movie."""

    tracks: Tracks
    node: np.ndarray
    moment: np.ndarray

    @cached_property
    def rows(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({"track": self.tracks.index, "node": self.node, "moment": self.moment})

    @cached_property
    def links(self) -> NodeLinks:
        earlier, later = self.tracks.links
        children, parents = (np.bincount(end, minlength=len(self.node))[end] for end in (earlier, later))
        return NodeLinks(
            self.node[earlier], self.node[later], earlier, later, children > 1, (children > 1) | (parents > 1)
        )

    @cached_property
    def divisions(self) -> dict[tuple[int, frozenset[int]], int]:
        """The mother's and the daughters' nodes, and the mother's last row."""
        mother, daughter = self.links.earlier[self.links.divides], self.links.target[self.links.divides]
        pairs = zip(*groups(mother), strict=True)
        return {(int(self.node[row]), frozenset(daughter[own].tolist())): int(row) for row, own in pairs}


@dataclass(frozen=True)
class Verdicts:
    """Indices into each side's links. `right` of the found ones pairs with `met` of the true ones."""

    right: np.ndarray
    met: np.ndarray
    wrong: np.ndarray
    missed: np.ndarray


@dataclass(frozen=True)
class Matched:
    found: Side
    true: Side
    radius: float | None
    """None if matched by detection id."""
    partial: bool

    @cached_property
    def meetings(self) -> pd.DataFrame:
        """A row for each true and found track that are at one node."""
        return self.true.rows.merge(self.found.rows[["track", "node"]], on="node", suffixes=("_true", "_found"))

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """How many found, and how many true rows are at each node."""
        size = max(self.found.node.max(initial=0), self.true.node.max(initial=0)) + 1
        return np.bincount(self.found.node, minlength=size), np.bincount(self.true.node, minlength=size)

    @cached_property
    def verdicts(self) -> Verdicts:
        """On every link that can be judged."""
        found, true = self.found.links, self.true.links
        keys = [side.keys(len(self.counts[0]), int(np.max(self.counts)) ** 2 + 1) for side in (found, true)]
        _, right, met = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
        wrong, missed = np.delete(np.arange(len(keys[0])), right), np.delete(np.arange(len(keys[1])), met)
        if self.partial:  # a link beside a right one may be that of an unannotated cell in the same detection
            rivals = np.isin(found.source[wrong], true.source[missed])
            wrong = wrong[rivals | np.isin(found.target[wrong], true.target[missed])]
        return Verdicts(right, met, wrong, missed)

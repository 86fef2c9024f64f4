"""The decoded links cut down to one into and one out of each detection, and what it costs to depart from them.

Every cost is minus the logarithm of a likelihood ratio against a detection of random looks at a random place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.matching import best_matching
from cellmotion.core.rows import groups
from cellmotion.core.vectors import norms
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.counting import Tracklets
from cellmotion.linking.auto.decoding import Decoded
from cellmotion.linking.auto.factors import Factors
from cellmotion.linking.auto.fitting import Student, student_constant
from cellmotion.linking.auto.inference import Outlook
from cellmotion.linking.auto.rounds import LinkingProblem
from cellmotion.linking.pixels.portraits import Portraits

_FREEDOM = 4.0
_MEDIAN_STEP = 1.25  # scales of a Student-t step in the plane
_CELLS_FOR_A_TREND = 10
_SURE_BRIDGE, _COVERED = 0.95, 0.5
_WORTH_KEEPING = 2.0  # a decoded link is cheaper by at least this than an end and a birth
_LEAST_CHANCE, _LEAST_CHANCE_IF_CUT, _MOST_CHANCE = 1e-3, 0.1, 0.6


@dataclass(frozen=True)
class Backbone:
    problem: LinkingProblem
    factors: Factors
    outlook: Outlook
    decoded: Decoded
    portraits: Portraits

    @cached_property
    def radius(self) -> np.ndarray:
        """In typical steps."""
        return np.asarray(self.portraits.radius / self.problem.cells.unit, float)

    @cached_property
    def looks(self) -> np.ndarray:
        """The columns of a `Signature`, less what focus and light do to all cells of a frame alike."""
        portraits, layer, links = self.portraits, self.problem.cells.layer, self.links
        mass = [portraits.log_mass] if portraits.glows else [*portraits.log_brightness.T[:1]]
        looks = np.column_stack([np.log(portraits.size), portraits.log_elongation / 2, *mass])
        source, target, shift = (
            self.decoded.source[links],
            self.decoded.target[links],
            np.zeros((layer[-1] + 1, looks.shape[1])),
        )
        for into, own in zip(*groups(layer[target]), strict=True):
            if len(own) >= _CELLS_FOR_A_TREND:
                shift[into] = np.median(looks[target[own]] - looks[source[own]], axis=0)
        return np.asarray(looks - np.cumsum(shift, axis=0)[layer])

    @cached_property
    def mass_change(self) -> float:
        """The spread of the logarithm of a cell's mass over its mass in the frame before."""
        change = np.diff(self.portraits.log_mass[[self.decoded.source, self.decoded.target]], axis=0)
        return float(np.hypot(priors.MASS_CHANGE, 1.48 * np.median(np.abs(change)) if change.size else 0))

    @cached_property
    def birth(self) -> np.ndarray:
        """The cost of a track's starting at each detection."""
        return self._cost_of(self.outlook.birth_chance, self.problem.cells.is_first)

    @cached_property
    def end(self) -> np.ndarray:
        return self._cost_of(self.outlook.end_chance, self.problem.cells.is_last)

    def _cost_of(self, chance: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        least = np.where(self.portraits.is_cut, _LEAST_CHANCE_IF_CUT, _LEAST_CHANCE)
        return np.asarray(-np.log(np.where(is_free, _MOST_CHANCE, chance.clip(least, _MOST_CHANCE))))

    @cached_property
    def is_bridge(self) -> np.ndarray:
        """Which decoded links lead over a gap that is long, doubtful, or may be a clump. They must compete."""
        decoded, layer = self.decoded, self.problem.cells.layer
        misses = layer[decoded.target] - layer[decoded.source] - 1
        overlaps = self.problem.cells.overlaps
        assert overlaps is not None
        is_covered = np.isin(decoded.source, overlaps.source[overlaps.share > _COVERED])
        return np.asarray(misses > ((decoded.confidence > _SURE_BRIDGE) & ~is_covered))

    @cached_property
    def _main(self) -> tuple[np.ndarray, np.ndarray]:
        """Which of the decoded links are kept, and their costs."""
        source, target = self.decoded.source, self.decoded.target
        cost = np.minimum(self.move_cost(source, target), self.end[source] + self.birth[target] - _WORTH_KEEPING)
        kept = best_matching(source, target, np.where(self.is_bridge, -1, cost.max(initial=0) + 100 - cost))
        return kept, cost[kept]

    @property
    def links(self) -> np.ndarray:
        """Their places among the decoded links."""
        return self._main[0]

    def _along(self, ends: np.ndarray, values: np.ndarray, otherwise: np.ndarray | int) -> np.ndarray:
        result = np.broadcast_to(otherwise, len(self.radius)).astype(values.dtype)
        result[ends[self.links]] = values
        return result

    @cached_property
    def successor(self) -> np.ndarray:
        """For each detection, or -1."""
        return self._along(self.decoded.source, self.decoded.target[self.links], -1)

    @cached_property
    def predecessor(self) -> np.ndarray:
        return self._along(self.decoded.target, self.decoded.source[self.links], -1)

    @cached_property
    def onward(self) -> np.ndarray:
        """The cost of each detection's link to its successor, or of its end."""
        return self._along(self.decoded.source, self._main[1], self.end)

    @cached_property
    def chains(self) -> Tracklets:
        links, decoded = self.links, self.decoded
        return Tracklets.along(
            len(self.radius), decoded.source[links], decoded.target[links], decoded.confidence[links]
        )

    @cached_property
    def loose_ends(self) -> np.ndarray:
        return np.flatnonzero((self.successor < 0) & ~self.problem.cells.is_last)

    @cached_property
    def loose_starts(self) -> np.ndarray:
        return np.flatnonzero((self.predecessor < 0) & ~self.problem.cells.is_first)

    @cached_property
    def no_cell(self) -> np.ndarray:
        """What each detection adds to the cost of its chain's being no cell: the detector's log-odds, and more for
        lasting. A small one that touches another may be a piece of it, however sure the detector is."""
        cells, portraits = self.problem.cells, self.portraits
        log_odds = priors.SURE_DETECTION - (0 if cells.doubt is None else cells.doubt)
        is_small = portraits.size < priors.SPECK * np.median(portraits.size)
        is_suspect = is_small & ~portraits.is_cut | (portraits.contact > priors.PIECE_CONTACT)
        return np.asarray(np.minimum(log_odds, np.where(is_suspect, priors.PIECE, np.inf)) + priors.LASTING)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """For the first detection of a chain, the cost of its having no origin: it is born, or its chain is no cell."""
        chains = self.chains
        as_debris = chains.total(self.no_cell) + priors.DEBRIS - self.end[chains.last]
        return np.asarray(np.minimum(self.birth, as_debris[chains.of]))

    def walked(self, rows: np.ndarray, frames: int, forward: bool) -> np.ndarray:
        """(frames + 1, rows): each row and those that follow or precede it. A chain's last one repeats."""
        step, path = self.successor if forward else self.predecessor, [rows]
        for _ in range(frames):
            path.append(np.where(step[path[-1]] < 0, path[-1], step[path[-1]]))
        return np.array(path)

    def span(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.asarray(self.problem.cells.time[target] - self.problem.cells.time[source])

    def wander(self, span: np.ndarray) -> np.ndarray:
        """The scale of a cell's departure from its expected course, over a time."""
        motion = self.factors.motion
        return np.asarray(max(motion.typical / _MEDIAN_STEP, 0.3) * span**motion.resting.growth)

    def off_course(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        position, travel = self.problem.cells.position, np.sqrt(self.span(source, target))[:, None]
        return np.asarray(position[target] - position[source] - travel * self.outlook.expected_step[source])

    def _log_peak(self, target: np.ndarray, scale: np.ndarray) -> np.ndarray:
        cells = self.problem.cells
        return np.asarray(student_constant(_FREEDOM, cells.ndim) - np.log(scale**cells.ndim * cells.density[target]))

    def _log_place(self, source: np.ndarray, target: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Of a Student-t density around the expected place, over the density of detections."""
        off = norms(self.off_course(source, target)) / scale
        return self._log_peak(target, scale) - (_FREEDOM + self.problem.cells.ndim) / 2 * np.log1p(off**2 / _FREEDOM)

    def gap_cost(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        layer, events = self.problem.cells.layer, self.factors.events
        misses, ratio = layer[target] - layer[source] - 1, max(events.gap_ratio, priors.GAP_RATIO)
        chance = max(events.rates[priors.MISS].mean, _LEAST_CHANCE * events.happens(priors.MISS), 1e-30) * (1 - ratio)
        return np.asarray(np.where(misses > 0, -np.log(chance) - (misses - 1) * np.log(ratio), 0))

    def move_cost(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Of one cell's going from one detection to another. A cell that changes its shape may seem to jump."""
        cells, appearance, wander = self.problem.cells, self.factors.appearance, self.wander(self.span(source, target))
        usual, jump = wander + 0.1 * self.radius[source], 2 * wander + self.radius[source]
        place = np.logaddexp(
            self._log_place(source, target, usual), np.log(priors.JUMP) + self._log_place(source, target, jump)
        )
        expected = (
            appearance.blend[:, 0] * cells.features[source]
            + appearance.blend[:, 1] * self.outlook.mean_features[source]
        )
        # Over a gap, appearance drifts, though more slowly than a random walk.
        drift = np.log(self.span(source, target).clip(1)) / 4
        looks = appearance.log_ratio(cells, source, target, cells.features[target] - expected, drift)
        return np.asarray(self.gap_cost(source, target) - place - looks)

    def mass_evidence(self, seen: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For one expected mass against another, given that which was seen. All are logarithms."""
        change = Student.round(np.zeros(1), self.mass_change)
        ratio = change.log_density((seen - one)[:, None]) - change.log_density((seen - other)[:, None])
        return np.asarray(ratio.clip(-priors.MOST_MASS_EVIDENCE, priors.MOST_MASS_EVIDENCE))

    def overlap_cost(self, lone: np.ndarray, host: np.ndarray, emerges: bool) -> np.ndarray:
        """Of a cell's coming out of a `host` detection that also goes on, or of its going into one that has a past.

        The host's mass should then fall or rise by that cell's.
        """
        source, target = (host, lone) if emerges else (lone, host)
        scale = np.hypot(self.wander(self.span(source, target)), 0.6 * np.maximum(self.radius[host], self.radius[lone]))
        mass, other = self.portraits.log_mass, (self.successor if emerges else self.predecessor)[host]
        is_known = ~self.portraits.is_cut[[lone, host, np.where(other < 0, host, other)]].any(axis=0)
        # A host that no link leads to, or from, is a clump only if it holds a second cell of about the first's mass.
        others = mass[np.where(other < 0, lone, other)]
        peak, overlaps = self._log_peak(target, scale), self.problem.cells.overlaps
        assert overlaps is not None
        # In a large clump, centres say little, and a cell that the clump covers lies in the best of places.
        place = np.maximum(self._log_place(source, target, scale), peak + np.log(overlaps.of(source, target) + 1e-30))
        if not emerges:  # the host is there anyway, so its place is no evidence, and only limits the chance
            place -= peak
        chance = priors.EMERGING if emerges else priors.HIDING
        evidence = is_known * self.mass_evidence(mass[host], np.logaddexp(others, mass[lone]), others)
        return np.asarray(self.gap_cost(source, target) - place - np.log(chance) - evidence)

    def nearest(
        self, rows: np.ndarray, among: np.ndarray, layers: range, count: int, reach: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each of `rows`, the `count` nearest of `among` that lie some `layers` later, or earlier if negative.

        Distances are in units of a cell's radius and its wandering over that time, and at most `reach`.
        """
        from scipy.spatial import KDTree

        cells, found = self.problem.cells, [np.zeros((3, 0))]
        trees = {
            k: (among[own], KDTree(cells.position[among[own]]))
            for k, own in zip(*groups(cells.layer[among]), strict=True)
        }
        for layer, own in zip(*groups(cells.layer[rows]), strict=True):
            for others, tree in (trees[layer + step] for step in layers if layer + step in trees):
                distance, index = tree.query(cells.position[rows[own]], list(range(1, min(count, len(others)) + 1)))
                scale = self.radius[rows[own]] + self.wander(abs(cells.time[others[0]] - cells.time[rows[own[0]]]))
                i, j = np.nonzero(distance < reach * scale[:, None])
                found.append(np.array([rows[own[i]], others[index[i, j]], distance[i, j] / scale[i]]))
        row, other, relative = np.concatenate(found, axis=1)
        order = np.lexsort((relative, row))
        row, other = row[order].astype(np.int64), other[order].astype(np.int64)
        is_near = np.arange(len(row)) - np.searchsorted(row, row) < count
        row, other = row[is_near], other[is_near]
        is_allowed = self.problem.allows(*((row, other) if layers.start > 0 else (other, row)))
        return row[is_allowed], other[is_allowed]

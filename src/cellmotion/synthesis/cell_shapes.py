"""The outlines of whole cells, and how neighbours share the space between them."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from cellmotion.core.kernel import kernel

CellShape = Literal["round", "spread", "spindle", "sheet", "rod"]

_DIRECTIONS = np.linspace(0, 2 * np.pi, 192, endpoint=False)
_SHEET_REACH = 1.55  # a cell in a sheet spreads this many radii, unless it meets a neighbour
_ELONGATION = {"round": (1, 1.2), "spread": (1, 2.4), "spindle": (2.5, 7), "sheet": (1, 1.6), "rod": (2, 5.5)}
_BEND = {"round": 0.0, "spread": 0.12, "spindle": 0.5, "sheet": 0.05, "rod": 0.15}


@dataclass(frozen=True)
class CellShapes:
    """The lasting shapes of some cells, a row each."""

    radius: np.ndarray
    """Of a disk with the cell's area."""
    elongation: np.ndarray
    angle: np.ndarray
    bend: np.ndarray
    """How far the tips lie from the long axis, in half widths."""
    rim: np.ndarray
    """The distance to the outline in evenly spaced directions, in radii, before the cell is stretched."""
    is_rounded: np.ndarray
    """Whether it is as tall as it is wide, and not flat on the glass."""

    @classmethod
    def random(cls, shapes: list[CellShape], diameter: float, variety: float, rng: np.random.Generator) -> CellShapes:
        """`variety` scales the differences between cells; 1 is a typical culture."""
        count = len(shapes)
        return cls(
            radius=diameter / 2 * rng.lognormal(0, 0.15 * variety, count),
            elongation=np.exp([rng.uniform(*np.log(_ELONGATION[shape])) for shape in shapes]),
            angle=rng.uniform(0, 2 * np.pi, count),
            bend=rng.normal(0, 1, count).clip(-2, 2) * [_BEND[shape] for shape in shapes],
            rim=np.reshape([_rim(shape, variety, rng) for shape in shapes], (count, len(_DIRECTIONS))),
            is_rounded=np.isin(shapes, ("round", "rod")),
        )

    def take(self, rows: np.ndarray) -> CellShapes:
        return CellShapes(*(getattr(self, column.name)[rows] for column in fields(self)))

    def round_up(self, chosen: np.ndarray, width: np.ndarray | float) -> None:
        """Turn the cells in a mask into balls, in place, at a share of their width."""
        self.is_rounded[chosen], self.rim[chosen], self.bend[chosen], self.elongation[chosen] = True, 1, 0, 1.1
        self.radius[chosen] *= width

    def labels(self, shape: tuple[int, ...], centres: np.ndarray) -> np.ndarray:
        """Label k + 1 is row k. A pixel that two cells reach goes to the one whose middle is nearer."""
        labels = np.zeros(shape, np.int32)
        _outline(labels, np.c_[centres, self.radius, np.sqrt(self.elongation), self.angle, self.bend], self.rim)
        return labels


def _rim(shape: CellShape, variety: float, rng: np.random.Generator) -> np.ndarray:
    along, across = np.abs(np.cos(_DIRECTIONS)), np.abs(np.sin(_DIRECTIONS))
    roughness = {"round": 0.02, "rod": 0.005, "sheet": 0.08}.get(shape, 0.05) * variety * rng.lognormal(0, 0.4)
    if shape == "spread":
        rim = _polygon(rng) if rng.random() < 0.75 else 1 + 0.25 * np.cos(2 * _DIRECTIONS + rng.uniform(0, 7))
    else:  # a superellipse: pointed below a power of 2, and blunt above it
        power = {"spindle": rng.uniform(1, 1.7), "rod": rng.uniform(2.8, 4)}.get(shape, 2)
        rim = (along**power + across ** max(power, 1.6)) ** (-1 / power)
    orders = np.arange(2, 16)[:, None]
    waves = (
        rng.normal(size=orders.shape)
        * (2 / orders) ** 1.25
        * np.cos(orders * _DIRECTIONS + rng.uniform(0, 7, orders.shape))
    )
    rim = rim * np.exp(roughness * waves.sum(0))
    for _ in range(rng.poisson(0.8 * variety) if shape in ("spread", "spindle") else 0):  # thin arms
        toward = rng.uniform(0, 2 * np.pi) if shape == "spread" else np.pi * rng.integers(2) + rng.normal(0, 0.1)
        length, half_width, off = rng.uniform(1.3, 2.4), rng.uniform(0.1, 0.25), _DIRECTIONS - toward
        arm = 1 / (np.abs(np.sin(off)) / half_width + 1 / length)
        rim = np.maximum(rim, np.where(np.cos(off) > 0, np.minimum(1.6 * arm, length), 0))
    return np.asarray(rim / np.sqrt(np.mean(rim**2)) * (_SHEET_REACH if shape == "sheet" else 1))


def _polygon(rng: np.random.Generator) -> np.ndarray:
    """Corners where the cell holds on to the glass, and sides that sag or bulge between them."""
    corners = rng.integers(3, 7)
    angles = (np.arange(corners + 1) + np.r_[0, rng.uniform(-0.2, 0.2, corners - 1), 0]) * 2 * np.pi / corners
    radii = np.resize(rng.lognormal(0, 0.2, corners), corners + 1)
    side = np.searchsorted(angles, _DIRECTIONS, "right") - 1
    since, until = _DIRECTIONS - angles[side], angles[side + 1] - _DIRECTIONS
    straight = np.sin(since + until) / (np.sin(until) / radii[side] + np.sin(since) / radii[side + 1])
    bulge = rng.uniform(-0.22, 0.35, corners)[side] * np.sin(np.pi * since / (since + until))
    return np.roll(straight * (1 + bulge), rng.integers(len(_DIRECTIONS)))


@kernel(fastmath=True)
def _outline(labels: np.ndarray, poses: np.ndarray, rims: np.ndarray) -> None:
    height, width = labels.shape
    nearest = np.full(labels.shape, np.inf, np.float32)
    for n in range(len(poses)):
        cy, cx, radius, stretch, angle, bend = poses[n]
        cos, sin, furthest = np.cos(angle), np.sin(angle), rims[n].max()
        reach = radius * (stretch * furthest + abs(bend)) + 1
        for y in range(max(int(cy - reach), 0), min(int(cy + reach) + 2, height)):
            for x in range(max(int(cx - reach), 0), min(int(cx + reach) + 2, width)):
                u = ((x - cx) * cos + (y - cy) * sin) / (radius * stretch)
                v = ((y - cy) * cos - (x - cx) * sin) * stretch / radius - bend * u * u
                distance = np.sqrt(u * u + v * v)
                if distance < furthest:
                    rim = rims[
                        n, int(np.arctan2(v, u) / (2 * np.pi) * rims.shape[1] + rims.shape[1] + 0.5) % rims.shape[1]
                    ]
                    claim = distance * (1 + 1 / rim)
                    if distance < rim and claim < nearest[y, x]:
                        nearest[y, x], labels[y, x] = claim, n + 1

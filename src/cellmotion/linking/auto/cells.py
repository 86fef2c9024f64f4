"""What is known of each detection before any linking."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.linkgraph import widening
from cellmotion.core.rows import expand_ranges, run_starts
from cellmotion.linking.auto import scales
from cellmotion.linking.auto.features import FeatureSet
from cellmotion.linking.auto.priors import SURE_DETECTION
from cellmotion.linking.auto.stage import stage_jump
from cellmotion.linking.pixels.overlaps import Overlaps
from cellmotion.linking.pixels.portraits import Portraits

NEIGHBOURS = 14
_CLOSEST = 4
_SHORTEST_INTERVAL = 0.1  # of the usual one; within a burst of frames, a step is all noise and shrinks no further
_CELLS_FOR_AN_OUTLINE = 50
_SMALLEST_FIELD = 30.0
_LEAST_SPREAD = 0.03
_ROUNDING_SPREAD = 0.41  # the difference of two rounding errors has a standard deviation of 1 / sqrt(6)
_OF_EACH_FRAME = ("widening", "log_interval", "opens", "closes")


@dataclass(frozen=True)
class Cells:
    """A row for each detection. Lengths are in units of `unit`, a typical step, so the model has no scale."""

    unit: float
    least_spread: float
    """No step can be predicted more exactly, if only because coordinates are rounded."""
    movers: scales.Movers | None
    jumps: dict[int, np.ndarray]
    """The shift of the stage into some frames."""
    position: np.ndarray
    """With the stage's jumps taken out."""
    tick: np.ndarray
    """Its frame, counted from the first in steps of those that were looked at."""
    time: np.ndarray
    """In usual intervals. On an even clock it equals `tick`."""
    layer: np.ndarray
    """The place of its frame among those that have detections."""
    starts: np.ndarray
    """Each layer's first row, followed by the number of rows."""
    widening: np.ndarray
    """For each layer: by how much the longest link to the next one grows."""
    log_interval: np.ndarray
    """For each layer, the logarithm of the time to the next, over the usual."""
    opens: np.ndarray
    """For each layer, whether the one before it is unknown, as at the start of the movie or of a window."""
    closes: np.ndarray
    neighbours: np.ndarray
    """The nearest others in its frame; -1 where there are too few."""
    nearest: np.ndarray
    log_spacing: np.ndarray
    """The logarithm of the distance to its four nearest, relative to the usual."""
    one_sidedness: np.ndarray
    """From 0 to 1: how much its neighbours all lie to one side, as at the rim of a sheet."""
    density: np.ndarray
    crowding: np.ndarray
    """The logarithm of the density around it, relative to the usual."""
    margin_before: np.ndarray
    """How far inside the previous frame's field it lies."""
    margin_after: np.ndarray
    feature_set: FeatureSet
    features: np.ndarray
    outlyingness: np.ndarray
    """From 0 up: the logarithm of how far its plain features lie from the usual ones."""
    overlaps: Overlaps | None = None
    is_cut: np.ndarray | None = None
    """Whether the border hides a part of its outline."""
    contact: np.ndarray | None = None
    """The share of its outline that touches others."""
    doubt: np.ndarray | None = None
    """From 0 up: how far the log-odds of the detector's score fall short of a sure cell's."""

    def __len__(self) -> int:
        return len(self.tick)

    @property
    def ndim(self) -> int:
        return int(self.position.shape[1])

    @property
    def has_size(self) -> bool:
        return self.feature_set.has_size

    @cached_property
    def plain_features(self) -> np.ndarray:
        return np.ascontiguousarray(self.features[:, : len(self.feature_set.names)])

    @cached_property
    def is_first(self) -> np.ndarray:
        return np.asarray(self.opens[self.layer])

    @cached_property
    def is_last(self) -> np.ndarray:
        return np.asarray(self.closes[self.layer])

    @classmethod
    def survey(cls, points: Detections, find_jumps: bool, tick: int, workers: Workers, unit: float = 0) -> Cells:
        """Without features. `unit` is that of a model that is to be used, or 0."""
        starts = run_starts(points.frame)
        layer = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
        clouds = np.split(points.position, starts[1:-1])

        index, distance, one_sidedness = (
            np.concatenate(part) for part in zip(*ordered_map(_surroundings, clouds, workers), strict=True)
        )
        apart = distance[(distance[:, 0] > 0) & (distance[:, 0] < np.inf), 0]
        spacing = float(np.median(apart)) if len(apart) else 0.0
        shifts = np.zeros((len(clouds), points.ndim))
        for k in range(1, len(clouds)) if find_jumps and spacing else ():
            jump = stage_jump(clouds[k - 1], clouds[k], spacing / 2)
            shifts[k] = 0 if jump is None else jump
        stage = np.cumsum(shifts, axis=0)
        position = points.position - stage[layer]
        frames = points.frame[starts[:-1]]
        ticks = (frames - frames[0]) // tick
        intervals = _relative_intervals(points, frames)
        blur = _ROUNDING_SPREAD * scales.rounding(points, spacing)
        unit = unit or max(
            scales.typical_step(Detections(frame=points.frame, position=position), spacing, intervals), blur
        )

        fields = _fields(points, clouds) - stage[:, None]
        extent = np.maximum(np.ptp(points.bounds, axis=0) / unit, _SMALLEST_FIELD)
        ball = np.pi if points.ndim == 2 else 4 / 3 * np.pi
        local = NEIGHBOURS / (ball * np.maximum(distance[:, -1] / unit, 1) ** points.ndim)
        density = np.where(local > 0, local, np.diff(starts)[layer] / extent.prod())
        log_spacing = np.log(np.minimum(distance[:, :_CLOSEST] / unit, extent.max()).mean(axis=1) + 0.1)
        return cls(
            unit=unit,
            least_spread=max(_LEAST_SPREAD, blur / unit),
            movers=scales.movers(Detections(frame=points.frame, position=position / unit), intervals * np.diff(ticks)),
            jumps={int(points.frame[starts[k]]): shifts[k] for k in np.flatnonzero(shifts.any(axis=1))},
            position=position / unit,
            tick=ticks[layer],
            time=np.r_[0, np.cumsum(np.diff(ticks) * intervals)][layer],
            layer=layer,
            starts=starts,
            widening=np.r_[widening(points, frames), 1],
            log_interval=np.r_[np.log(intervals), 0],
            opens=frames == frames[0],
            closes=frames == frames[-1],
            neighbours=np.where(index < 0, index, index + starts[layer, None].astype(np.int32)),
            nearest=np.minimum(distance[:, 0] / unit, extent.max()),
            log_spacing=log_spacing - np.median(log_spacing),
            one_sidedness=one_sidedness,
            density=density,
            crowding=np.log(density / np.median(density)).clip(-3, 3),
            margin_before=_margin(position, fields, layer, np.maximum(layer - 1, 0)) / unit,
            margin_after=_margin(position, fields, layer, np.minimum(layer + 1, len(clouds) - 1)) / unit,
            feature_set=FeatureSet((), False),
            features=np.zeros((len(layer), 0)),
            outlyingness=np.zeros(len(layer)),
        )

    def with_features(self, feature_set: FeatureSet, values: np.ndarray) -> Cells:
        plain = values[:, : len(feature_set.names)]
        spread = np.maximum(1.48 * np.median(np.abs(plain), axis=0), 0.3 * plain.std(axis=0) + 1e-9)
        outlyingness = np.log1p(((plain / spread) ** 2).sum(axis=1) / max(plain.shape[1], 1))
        return replace(self, feature_set=feature_set, features=values, outlyingness=outlyingness)

    def with_outlines(self, portraits: Portraits, overlaps: Overlaps, score: np.ndarray | None) -> Cells:
        """`score` is the detector's probability that each is a cell."""
        with np.errstate(divide="ignore"):
            doubt = (
                None
                if score is None
                else (SURE_DETECTION - np.log(score) + np.log1p(-score)).clip(0, 2 * SURE_DETECTION)
            )
        return replace(self, is_cut=portraits.is_cut, contact=portraits.contact, doubt=doubt, overlaps=overlaps)

    def in_layers(self, layers: np.ndarray) -> tuple[Cells, np.ndarray]:
        """Only those of some layers, and their rows. No link leads over a layer that is left out."""
        layer, rows = expand_ranges(self.starts[layers], self.starts[layers + 1])
        is_jump = np.diff(layers) > 1
        taken = {
            name: values[layers if name in _OF_EACH_FRAME else rows]
            for name in self.__dataclass_fields__
            if isinstance(values := getattr(self, name), np.ndarray) and name != "starts"
        }
        shift = (np.arange(len(rows)) - rows).astype(np.int32)[:, None]
        taken |= {
            "layer": layer,
            "starts": run_starts(layer),
            "neighbours": np.where(taken["neighbours"] < 0, -1, taken["neighbours"] + shift),
            "opens": np.r_[True, is_jump],
            "closes": np.r_[is_jump, True],
        }
        return replace(self, **taken, overlaps=self.overlaps and self.overlaps.among(rows)), rows


def _surroundings(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point of a frame: its neighbours, the distances to the closest and the last, and their one-sidedness."""
    from scipy.spatial import KDTree

    distance, index = KDTree(cloud).query(cloud, NEIGHBOURS + 1)
    # Coincident points may list each other first, and themselves second.
    index, distance = np.where(index == np.arange(len(cloud))[:, None], index[:, :1], index)[:, 1:], distance[:, 1:]
    index = np.where(index < len(cloud), index, -1).astype(np.int32)
    toward = (cloud[index] - cloud[:, None]) / np.maximum(distance, 1e-300)[:, :, None]
    return index, distance[:, [*range(_CLOSEST), -1]], np.linalg.norm(toward.mean(axis=1), axis=1)


def _relative_intervals(points: Detections, frames: np.ndarray) -> np.ndarray:
    """The time for one frame between each of `frames` and the next, over the usual one."""
    clock = points.clock
    if points.time is None or not clock.runs_forward:
        return np.ones(len(frames) - 1)
    return np.maximum(clock.intervals / clock.interval, _SHORTEST_INTERVAL).round(6)


def _fields(points: Detections, clouds: list[np.ndarray]) -> np.ndarray:
    """Each frame's low and high corner. Without a stated field, a crowded frame outlines its own."""
    if points.calibration.field is None and np.median([len(cloud) for cloud in clouds]) >= _CELLS_FOR_AN_OUTLINE:
        return np.array([[cloud.min(axis=0), cloud.max(axis=0)] for cloud in clouds])
    return np.broadcast_to(points.bounds, (len(clouds), 2, points.ndim))


def _margin(position: np.ndarray, fields: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The distance to the nearest wall of the fields of two layers; negative outside. A flat axis has no walls."""
    margin = np.full(len(position), np.inf)
    for layer in own, other:
        for along, (low, high) in zip(position.T, fields.T, strict=True):
            inside = np.minimum(along - low[layer], high[layer] - along)
            np.minimum(margin, inside, out=margin, where=(high > low)[layer])
    return margin

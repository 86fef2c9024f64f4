"""Making the outlines agree with the tracks.

A piece of a cell is joined to it, cells that share an outline each get their own, and a cell that was missed in some
frames is looked for there. What changed is measured again.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from cellmotion.core.columns import LABEL, SOURCE_LABEL
from cellmotion.core.executor import ordered_map
from cellmotion.core.labels import Labels, label_dtype
from cellmotion.core.progress import progress
from cellmotion.core.relabelling import expected_places
from cellmotion.core.rows import groups
from cellmotion.core.runs import Runs
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import ball_width
from cellmotion.linking.pixels.portraits import Portraits
from cellmotion.linking.pixels.scenes import Scene, Scenes, has_outlines
from cellmotion.linking.pixels.searching import Template
from cellmotion.linking.pixels.sharing import parted
from cellmotion.measure.frame import channel_suffixes, measure_frame

_PIECE_CONTACT = 0.1
_MOST_ABSENT = 0.2
_SEARCH_STEPS, _SEARCH_RADII = 1.5, 0.5


@dataclass
class _Revision:
    """Of one frame: the rows of the tracks that changed, and how."""

    centres: dict[int, np.ndarray] = field(default_factory=dict)
    """In pixels."""
    values: dict[int, int] = field(default_factory=dict)
    """Of their outlines."""
    joined: list[int] = field(default_factory=list)
    """The rows of pieces that became a part of another cell."""
    absent: list[int] = field(default_factory=list)
    """The rows of gaps in which the cell should have been in view, and was not."""
    measured: dict[str, np.ndarray] = field(default_factory=dict)
    """In the order of `centres`."""
    repainted: tuple[tuple[np.ndarray, ...], np.ndarray] | None = None
    """The pixels that have a new value, and that value."""


@dataclass(frozen=True)
class Revised:
    tracks: Tracks
    """Row for row as they came. A gap's row in which the cell was found is no longer `filled`."""
    is_joined: np.ndarray
    is_absent: np.ndarray


class Reviser:
    """`tracks` have their gaps filled. `is_no_cell` marks the rows that may be pieces of a neighbour."""

    def __init__(
        self, tracks: Tracks, is_no_cell: np.ndarray, scenes: Scenes, portraits: Portraits, step: float
    ) -> None:
        self.tracks, self.is_no_cell, self.scenes, self.portraits, self.step = (
            tracks,
            is_no_cell,
            scenes,
            portraits,
            step,
        )
        self.has_labels = tracks.labels is not None and scenes.evidence.masks is None
        self.point = np.full(len(tracks), -1)
        self.point[~tracks.filled] = scenes.points.rows_of(tracks.detection[~tracks.filled])
        self.is_shared = ~tracks.filled & (np.bincount(self.point + 1)[self.point + 1] > 1)
        self.is_piece = is_no_cell & (portraits.contact[self.point] > _PIECE_CONTACT) & self.has_labels
        self.expected = scenes.in_pixels(expected_places(tracks, self.is_shared))
        # For each row, the last and the next row of its track in which the cell has an outline to itself.
        rows, is_alone = np.arange(len(tracks)), ~tracks.filled & ~self.is_shared
        before = np.maximum.accumulate(np.where(is_alone, rows, -1))
        after = np.minimum.accumulate(np.where(is_alone, rows, len(rows))[::-1])[::-1]
        own = [np.where(np.r_[tracks.index, -1][end] == tracks.index, end, -1) for end in (before, after)]
        is_nearer = (own[1] >= 0) & ((own[0] < 0) | (own[1] - rows < rows - own[0]))
        self.alone = np.where(is_nearer, own[1], own[0])
        self.is_shared &= has_outlines(scenes.points, scenes.evidence)
        self.is_sought = tracks.filled & (self.alone >= 0) & (scenes.evidence.images is not None)
        self.rows_in, self.templates = tracks.frame_rows(), dict[int, Template]()

    def revised(self) -> Revised:
        tracks, workers = self.tracks, self.scenes.evidence.workers
        models = np.unique(self.alone[self.is_sought])
        for found in ordered_map(self._templates, [models[own] for own in groups(tracks.frame[models])[1]], workers):
            self.templates |= found
        frames = np.unique(tracks.frame[self.is_piece | self.is_shared | self.is_sought]).tolist()
        revisions = progress(ordered_map(self._in_frame, frames, workers), "Mending outlines", len(frames))
        return self._applied(dict(zip(frames, revisions, strict=True)))

    def _templates(self, rows: np.ndarray) -> dict[int, Template]:
        scene = self.scenes[int(self.tracks.frame[rows[0]])]
        points = zip(rows.tolist(), self.point[rows] - scene.first, strict=True)
        return {row: Template.of(scene, point) for row, point in points if scene.label[point]}

    def _in_frame(self, frame: int) -> _Revision:
        scene, rows, revision = self.scenes[frame], self.rows_in[frame], _Revision()
        labels, seen = scene.labels.copy(), rows[~self.tracks.filled[rows]]
        number = dict(zip(seen.tolist(), scene.label[self.point[seen] - scene.first].tolist(), strict=True))
        row_with = {value: row for row, value in number.items() if value and not self.is_no_cell[row]}
        for row in rows[self.is_piece[rows]].tolist():
            if number[row] and (host := self._join(scene, labels, number[row], row_with)) is not None:
                revision.joined.append(row)
                revision.centres[host] = np.argwhere(
                    labels[_box(scene, number[host], number[row])] == number[host]
                ).mean(axis=0)
                revision.centres[host] += [side.start for side in _box(scene, number[host], number[row])]
        shared, unused = rows[self.is_shared[rows]], len(scene.runs) + 1
        for sharing in (shared[own] for own in groups(self.point[shared])[1]):
            if value := number[sharing[0]]:
                values = np.r_[value, unused + np.arange(len(sharing) - 1)]
                revision.centres |= zip(sharing.tolist(), self._part(scene, labels, sharing, values), strict=True)
                number |= zip(sharing.tolist(), values.tolist(), strict=True)
                unused += len(sharing) - 1
        sought = [row for row in rows[self.is_sought[rows]].tolist() if self.alone[row] in self.templates]
        taken = labels > 0 if sought else labels
        for row in sought:
            radius = self.portraits.radius[self.point[self.alone[row]]]
            reach = (_SEARCH_STEPS * self.step + _SEARCH_RADII * radius) / self.scenes.pixel[-1]
            match = self.templates[self.alone[row]].find(scene.image, taken, self.expected[row], reach)
            if match.is_there:
                revision.centres[row], number[row] = match.centre, unused
                labels[*match.pixels.T], taken[*match.pixels.T], unused = unused, True, unused + 1
            elif match.is_absent:
                revision.absent.append(row)
        if len(revision.absent) > _MOST_ABSENT * len(rows):  # the frame is at fault: blurred, dark or torn
            revision.absent.clear()
        if self.has_labels and revision.centres:
            self._measure(scene, labels, np.array([number[row] for row in revision.centres]), revision)
        return revision

    def _join(self, scene: Scene, labels: np.ndarray, piece: int, row_with: dict[int, int]) -> int | None:
        """To the cell that it touches most, if that brings the cell nearer to its size in the frames around."""
        from scipy import ndimage

        box = _box(scene, piece)
        inside = labels[box] == piece
        touched = [value for value in labels[box][ndimage.binary_dilation(inside)].tolist() if value in row_with]
        if not touched:
            return None
        host = row_with[value := int(np.bincount(touched).argmax())]
        track = np.arange(*self.tracks.starts[self.tracks.index[host] : self.tracks.index[host] + 2])
        near = self.point[track[(np.abs(track - host) <= 3) & (track != host) & ~self.tracks.filled[track]]]
        own = scene.runs.counts[value - 1]
        if len(near) and np.median(self.portraits.size[near]) < np.sqrt(own * (own + inside.sum())):
            return None
        labels[box][inside] = value
        return host

    def _part(self, scene: Scene, labels: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        box = _box(scene, values[0])
        pixels = np.argwhere(labels[box] == values[0]) + [side.start for side in box]
        light, alone = np.ones(len(pixels)), self.alone[rows]
        if self.portraits.glows:
            light = scene.image[*pixels.T] - np.quantile(scene.image[box], 0.1)
            light = light.clip(0) + 0.05 * np.abs(light).mean() + 1e-30
        masses = np.exp(self.portraits.log_mass[self.point[alone]]) if (alone >= 0).all() else np.ones(len(rows))
        owner, centres = parted(pixels, light, self.expected[rows], masses)
        labels[*pixels.T] = values[owner]
        return centres

    def _measure(self, scene: Scene, labels: np.ndarray, changed: np.ndarray, revision: _Revision) -> None:
        """`changed` has the value in `labels` of each row in `revision.centres`."""
        evidence, runs = self.scenes.evidence, Runs.of(labels)
        channels: dict[str, np.ndarray] = {}
        if evidence.images is not None and scene.channels is not None:
            channels = dict(zip(channel_suffixes(evidence.images.channels), scene.channels, strict=True))
        own = runs.only(np.isin(runs.values, changed))
        measured = measure_frame(own, channels, self.scenes.pixel, evidence.ring_width, among=labels)
        size = measured["area" if labels.ndim == 2 else "volume"]
        measured["diameter"] = ball_width(size, labels.ndim)
        place = own.index_of(changed)
        revision.measured = {name: np.r_[values, np.nan][place] for name, values in measured.items() if name != LABEL}
        further = np.arange(max(changed.max() - len(scene.runs), 0)) + 1 + int(scene.runs.values.max(initial=0))
        values, pixels = np.r_[0, scene.runs.values, further], np.flatnonzero(labels != scene.labels)
        revision.values = dict(zip(revision.centres, values[changed].tolist(), strict=True))
        revision.repainted = np.unravel_index(pixels, labels.shape), values[labels.ravel()[pixels]]

    def _applied(self, revisions: dict[int, _Revision]) -> Revised:
        tracks, measured = self.tracks, dict(self.tracks.measured)
        position, filled, is_joined = tracks.position.copy(), tracks.filled.copy(), np.zeros(len(tracks), bool)
        is_absent = is_joined.copy()
        changed = {name for one in revisions.values() for name in one.measured} & set(tracks.numeric())
        if self.has_labels and any(one.repainted for one in revisions.values()):
            measured.setdefault(SOURCE_LABEL, measured[LABEL])
            changed.add(LABEL)
        measured |= {name: measured[name].astype(float) for name in changed}
        for revision in revisions.values():
            is_joined[revision.joined] = is_absent[revision.absent] = True
            if rows := list(revision.centres):
                position[rows] = self.scenes.in_length_unit(np.round(list(revision.centres.values()), 4))
                filled[rows] = False
            for name in changed if revision.repainted else ():
                values = list(revision.values.values()) if name == LABEL else revision.measured[name].round(6)
                measured[name][rows] = values
        labels = (
            _overlaid(self.scenes.points.labels, self.scenes.region, revisions) if LABEL in changed else tracks.labels
        )
        return Revised(
            replace(tracks, position=position, filled=filled, measured=measured, labels=labels), is_joined, is_absent
        )


def _box(scene: Scene, *values: int) -> tuple[slice, ...]:
    """Around some of the scene's outlines, with a margin for a piece that one of them may have gained."""
    low, high = (corner[np.array(values) - 1] for corner in scene.runs.boxes)
    margin = (high - low).max() // 2 + 1
    return tuple(map(slice, np.maximum(low.min(axis=0) - margin, 0), high.max(axis=0) + margin + 1, strict=True))


def _overlaid(labels: Labels | None, region: tuple[slice, ...], revisions: dict[int, _Revision]) -> Labels:
    assert labels is not None
    repainted = {frame: one.repainted for frame, one in revisions.items() if one.repainted}
    dtype = np.promote_types(labels.dtype, label_dtype(max(values.max(initial=0) for _, values in repainted.values())))

    def read(frame: int) -> np.ndarray:
        if frame not in repainted:
            return labels.read(frame)
        image, (pixels, values) = labels[frame].astype(dtype), repainted[frame]
        image[region][pixels] = values
        return image

    return Labels(read, labels.shape, dtype)

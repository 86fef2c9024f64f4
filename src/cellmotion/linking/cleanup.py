"""What may be done to tracks after linking."""

from dataclasses import replace

import numpy as np

from cellmotion.core.arrays import sealed
from cellmotion.core.clock import Clock
from cellmotion.core.columns import FATE_CONFIDENCE, Column
from cellmotion.core.errors import InputError
from cellmotion.core.lineage import row_order, tracks_from_links
from cellmotion.core.notices import inform, notify
from cellmotion.core.rows import frame_tick
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import NO_DETECTION, Tracks
from cellmotion.linking.fates import Reasons, with_fates


class Cleanup(Settings):
    """What is done to the tracks after any linker."""

    min_confidence: float = setting(0, "Cut tracks at links that are less likely to be right (auto).", ge=0, le=1)
    min_length: int = setting(
        1, "Leave out tracks with fewer detections, unless their lineage has that many frames.", ge=1
    )
    fill_gaps: bool | None = setting(None, "Bridge missed frames with rows marked as filled. Default: only with auto.")
    remove_drift: bool = setting(False, "Subtract the mean motion of all cells. That also erases a shared migration.")

    def apply(self, tracks: Tracks, clock: Clock | None = None) -> Tracks:
        """`clock` is the movie's, which also knows the times of frames without cells."""
        if self.min_confidence:
            tracks = cut_doubtful(tracks, self.min_confidence)
        if self.min_length > 1:
            long_enough = _frames_in_lineage(tracks) >= self.min_length
            inform(f"Left out {(~long_enough).sum()} tracks of under {self.min_length} detections.")
            tracks = tracks.take(long_enough[tracks.index])
        if self.fill_gaps:
            tracks = fill_gaps(tracks, clock or tracks.clock)
        if self.remove_drift:
            notify("The mean motion was subtracted, so any motion that all cells share is gone from these results.")
            tracks = remove_drift(tracks)
        return tracks


def _frames_in_lineage(tracks: Tracks) -> np.ndarray:
    """For each track, in how many frames it or a relative was seen."""
    founder, seen = tracks.families[1], ~tracks.filled
    family, frames = founder[tracks.index[seen]], int(tracks.frame.max(initial=0) - tracks.frame.min(initial=0)) + 1
    return np.asarray(
        np.bincount(np.unique(family * frames + tracks.frame[seen] % frames) // frames, minlength=len(founder))[founder]
    )


def cut_doubtful(tracks: Tracks, least: float) -> Tracks:
    target = tracks.links[1]
    if np.isnan(tracks.confidence[target]).any():
        raise InputError("Only the linker auto knows how sure a link is. Use it, or leave out `min_confidence`.")
    kept = tracks.confidence[target] >= least
    inform(f"Cut {(~kept).sum()} of {len(kept)} links, whose confidence is under {least:g}.")
    return with_only(tracks, kept)


def with_only(tracks: Tracks, kept: np.ndarray) -> Tracks:
    """Cut at each of `tracks.links` that the mask leaves out."""
    source, target = (end[kept] for end in tracks.links)
    confidence = np.full(len(tracks), np.nan)
    confidence[target] = tracks.confidence[target]
    cut = tracks_from_links(tracks, source, target, confidence=confidence)
    if FATE_CONFIDENCE not in tracks.measured:
        return cut
    return with_fates(cut, Reasons.of(tracks).at(row_order(tracks.frame, source, target)))


def fill_gaps(tracks: Tracks, clock: Clock, frames: np.ndarray | None = None) -> Tracks:
    """A row on the straight line for each frame that a track skips. It has no measurements.

    `frames` are those that were looked at, if the tracks may lack some.
    """
    copies = np.ones(len(tracks), np.int64)
    tick = frame_tick(tracks.frame if frames is None else frames)
    copies[tracks.steps + 1] = np.diff(tracks.frame)[tracks.steps] // tick
    if (copies == 1).all():
        return tracks
    after = np.repeat(np.arange(len(tracks)), copies)
    frames_early = np.cumsum(copies)[after] - 1 - np.arange(len(after))
    new, share, frame = frames_early > 0, frames_early / copies[after], tracks.frame[after] - frames_early * tick
    if tracks.time is not None and clock.runs_forward:
        before, now, then = (clock.at(one[new]) for one in (tracks.frame[after - 1], frame, tracks.frame[after]))
        share[new] = (then - now) / (then - before)

    def between(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[after] + ((values[after - 1] - values[after]).T * share).T)

    def unmeasured(values: np.ndarray) -> np.ndarray:
        return sealed(np.where(new, np.nan if values.dtype.kind in "fiub" else "", values[after]))

    return replace(
        tracks,
        track=tracks.track[after],
        frame=frame,
        position=between(tracks.position),
        time=None if tracks.time is None else between(tracks.time),
        movie=None if tracks.movie is None else tracks.movie[after],
        detection=np.where(new, NO_DETECTION, tracks.detection[after]),
        filled=new | tracks.filled[after],
        confidence=tracks.confidence[after],
        measured={name: unmeasured(values) for name, values in tracks.measured.items()},
    )


def remove_drift(tracks: Tracks) -> Tracks:
    """Subtract the running sum of each frame's mean step. The drift is kept in `drift_y` and so on."""
    frames, place = np.unique(tracks.frame, return_inverse=True)
    steps = tracks.steps
    steps = steps[(place[steps + 1] == place[steps] + 1) & ~tracks.filled[steps] & ~tracks.filled[steps + 1]]
    into, moves = place[steps + 1], tracks.position[steps + 1] - tracks.position[steps]
    count = np.maximum(np.bincount(into, minlength=len(frames)), 1)
    drift = np.column_stack([np.cumsum(np.bincount(into, axis, len(frames)) / count) for axis in moves.T])[place]
    removed = tracks.with_drift().position - tracks.position + drift  # with any that was removed before
    columns = {f"drift_{axis}": removed[:, k] for k, axis in enumerate(tracks.axes)}
    types = {f"drift_{axis}": Column("length", "drift", axis) for axis in tracks.axes}  # type: ignore[arg-type]
    return replace(
        tracks,
        position=tracks.position - drift,
        measured={**tracks.measured, **columns},
        column_types={**tracks.column_types, **types},
    )

"""A scratch in a sheet of cells, from the pixels alone."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.errors import some
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.core.rows import blocks
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms
from cellmotion.measure.flow import flow, nodes, pyramid
from cellmotion.measure.texture import Texture, binned, binning, grey, lit_part, unpadded
from cellmotion.motion.kinematics import stated_velocities
from cellmotion.motion.stage import Stage
from cellmotion.motion.wound.evidence import find_band, telling
from cellmotion.motion.wound.healing import Wound, follow_wound
from cellmotion.motion.wound.outline import Outliner, Raster
from cellmotion.motion.wound.view import View

_SAMPLE = 2  # binned pixels on the side of a sample of the outline
_FRAMES_IN_A_TASK = 8
_FOLLOWED = 0.25
"""A frame has a flow only if this share of the sheet that chance would not match is found again in the next."""
_AROUND, _DULL = 5, 0.6  # frames, and the share of their contrast under which one is left out


@dataclass(frozen=True)
class Sheet:
    wound: Wound
    flow: Tracks
    """A row for each node of the grid and each frame, with the velocity out of that frame."""

    @property
    def velocity(self) -> np.ndarray:
        return stated_velocities(self.flow)

    @property
    def speed(self) -> float:
        return float(norms(self.velocity).mean())

    def beyond_closure(self) -> np.ndarray:
        """Each velocity less the mean of its own side, since the two sides run against each other."""
        band, table = self.wound.band, self.wound.table
        middle = (table["front_low"] + table["front_high"]).median() / 2 if all(band.sheets) else np.inf
        side = 2 * self.flow.frame + (self.flow.position @ band.normal > middle)
        return np.asarray(self.velocity - group_means(side, self.velocity, side.max() + 1)[side])


def view_of(movie: Movie, is_lit: bool) -> View | None:
    """Without padding, and if the ground `is_lit` from behind, without dark parts. None if that is all of it."""
    if movie.ndim != 2:
        return None
    seen = lit_part([grey(movie, frame) for frame in telling(movie.frames)]) if is_lit else unpadded(movie)
    if seen.all() or not seen.any():
        return None
    pixel, low = movie.calibration.spacing(2) * movie.shape / seen.shape, movie.offset * movie.calibration.spacing(2)
    first, last = np.argwhere(seen).min(axis=0), np.argwhere(seen).max(axis=0)
    return View(
        low + pixel * np.array([first, last + 1]),
        lambda points: seen[*np.moveaxis(((points - low) // pixel).astype(int).clip(first, last), -1, 0)],
    )


def scratched_sheet(movie: Movie, is_assumed: bool = False, workers: Workers = 1) -> Sheet | None:
    """None without a wound, which a few frames show."""
    from scipy import ndimage

    if movie.ndim != 2 or np.ptp(spacing := movie.calibration.spacing(2)) > 0.01 * spacing[0]:
        return None
    images = [grey(movie, frame) for frame in telling(movie.frames)]
    if (texture := Texture.of(images)) is None:
        return None
    pixel, low = spacing[0] * binning(movie.shape), (movie.offset - 0.5) * spacing
    raster = Raster(low + pixel * _SAMPLE / 2, pixel * _SAMPLE, binned(texture.lit, _SAMPLE) == 1)
    bounds = np.array([low, low + raster.step * np.array(raster.in_view.shape)])
    view = View(bounds, lambda points: raster.in_view[raster.index(points)])
    covers = [binned(texture.cover(image).mask, _SAMPLE) for image in images]
    if not (
        found := find_band([view.probes[one[raster.index(view.probes)] > 0.5] for one in covers], view, is_assumed)
    ):
        return None
    frames = movie.frames[found[1] :]
    quarters, frame, node, move = _scanned(movie, frames, texture, workers)
    if unclear := [one for one in frames if one not in quarters]:
        notify(
            f"Frame {some(unclear)} of {movie.name} is too dark, blurred or noisy to show the sheet, and is left out."
        )
    if not quarters:
        return None
    times = dict(zip(quarters, movie.time_of(list(quarters)).tolist(), strict=True))
    later = np.array(frames)[np.searchsorted(frames, frame) + 1]
    duration, move = movie.time_of(later) - movie.time_of(frame), move * pixel
    stage = Stage.jumping(later, move, duration)
    velocity = (move - stage.at(later) + stage.at(frame)) / duration[:, None]
    moving = Tracks(
        track=node,
        frame=frame,
        position=low + (nodes(texture.lit.shape).reshape(-1, 2)[node] + 0.5) * pixel - stage.at(frame),
        measured={"vy": velocity[:, 0], "vx": velocity[:, 1]},
        time=movie.time_of(frame),
        calibration=movie.calibration,
    )

    def in_first_place(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
        return np.asarray(ndimage.shift(image, -shift / raster.step, order=0)) if shift.any() else image

    def occupied(frame: int) -> np.ndarray:
        return in_first_place(quarters[frame], stage.at(np.array([frame]))[0]) / np.float32(_SAMPLE**2)

    in_view = np.all([in_first_place(raster.in_view, shift) for shift in stage.shift], axis=0)
    outliner = Outliner(found[0], Raster(raster.corner, raster.step, in_view), occupied(min(quarters)))
    return Sheet(follow_wound(outliner, times, occupied, moving, "pixels", stage, workers), moving)


def _scanned(
    movie: Movie, frames: tuple[int, ...], texture: Texture, workers: Workers
) -> tuple[dict[int, np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
    """The covered pixels in each sample of each clear frame; and the frame, node and move of each flow vector."""
    from scipy.ndimage import median_filter

    def scan(part: slice) -> list[tuple[np.ndarray, float, np.ndarray, np.ndarray]]:
        found, image = [], grey(movie, frames[part.start])
        before, chance = pyramid(image), None
        for k in range(part.start, part.stop):
            cover, moves = texture.cover(image), np.zeros((0, 2))
            matched = np.zeros(0, np.int64)
            if k + 1 < len(frames):
                after = pyramid(image := grey(movie, frames[k + 1]))
                if cover.contrast:
                    chance = _matched_by_chance(before, cover.mask) if chance is None else chance
                    moves = flow(before, after, cover.mask).reshape(-1, 2)
                    matched = np.flatnonzero(np.isfinite(moves[:, 0]))
                    if len(matched) <= (chance + _FOLLOWED * (1 - chance)) * cover.mask.mean() * len(moves):
                        matched = matched[:0]
                before = after
            quarters = (binned(cover.mask, _SAMPLE) * _SAMPLE**2).astype(np.uint8)
            found.append((quarters, cover.contrast, matched, moves[matched]))
        return found

    parts = blocks(len(frames), _FRAMES_IN_A_TASK)
    scans = [
        one for part in progress(ordered_map(scan, parts, workers), "Following the sheet", len(parts)) for one in part
    ]
    covers, contrast, matched, moves = zip(*scans, strict=True)
    is_clear = np.array(contrast) > _DULL * median_filter(contrast, _AROUND, mode="mirror") * (len(frames) >= _AROUND)
    index = np.repeat(np.arange(len(frames)), [len(one) for one in matched])
    kept = is_clear[index] & is_clear[index + 1]
    clear = {frames[k]: covers[k] for k in np.flatnonzero(is_clear)}
    return clear, np.array(frames)[index[kept]], np.concatenate(matched)[kept], np.concatenate(moves)[kept]


def _matched_by_chance(levels: list[np.ndarray], covered: np.ndarray) -> float:
    """The share of the sheet that finds a match in its own picture turned over, where that shows sheet too."""
    both = covered & covered[::-1, ::-1]
    wanted = both if both.mean() > covered.mean() / 4 else covered
    moves = flow(levels, [np.ascontiguousarray(level[::-1, ::-1]) for level in levels], wanted)
    return min(float(np.isfinite(moves[..., 0]).mean() / max(wanted.mean(), 1e-9)), 1.0)

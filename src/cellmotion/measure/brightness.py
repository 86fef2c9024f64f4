"""How bright each cell is, and the ring around it, above the local background."""

from collections.abc import Mapping

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.runs import Runs
from cellmotion.core.vectors import ball_width, norms, ratio

RING_SHARE = 0.2
"""A ring's width as a share of its cell's, unless the user gives one."""
RING_LIMITS = (2.0, 8.0)
FEWEST_BACKGROUND_PIXELS = 20
_MOST_BACKGROUND_PIXELS = 1024  # their median is then within 4% of the noise of one pixel


def brightness(
    runs: Runs, numbered: np.ndarray, channels: Mapping[str, np.ndarray], aspect: np.ndarray, ring_width: float | None
) -> dict[str, np.ndarray]:
    """`aspect` is each axis's pixel size over that of x, and `channels` has each image under its columns' ending."""
    if not channels:
        return {}
    size = runs.counts * aspect.prod()
    diameter = ball_width(size, len(aspect))
    widths = (
        np.clip(RING_SHARE * diameter, *RING_LIMITS) if ring_width is None else np.full(len(runs), float(ring_width))
    )
    rings = ring_labels(runs, numbered, widths, aspect)
    is_free, margins = (numbered == 0) & (rings == 0), (widths + diameter)[:, None] / aspect
    levels = backgrounds(runs, is_free, margins, list(channels.values()))
    regions = {}
    for region, owners in ("cell", numbered), ("ring", rings):
        pixels = np.flatnonzero(owners > 0)
        regions[region] = pixels, owners.ravel()[pixels] - 1
    columns: dict[str, np.ndarray] = {}
    for (suffix, image), background in zip(channels.items(), levels, strict=True):
        flat = image.ravel()
        moments = {region: _moments(flat[pixels], owner, len(runs)) for region, (pixels, owner) in regions.items()}
        columns |= {f"intensity{suffix}": moments["cell"][1], f"background{suffix}": background}
        for region, (count, mean, spread) in moments.items():
            columns[f"{region}_mean{suffix}"] = mean - background
            columns[f"{region}_total{suffix}"] = (mean - background) * count
            columns[f"{region}_sd{suffix}"] = spread
    return columns


def _moments(values: np.ndarray, owner: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's number of values, their mean and their standard deviation."""
    count = np.bincount(owner, minlength=cells)
    mean = ratio(np.bincount(owner, values, cells), count)
    return count, mean, np.sqrt(ratio(np.bincount(owner, (values - mean[owner]) ** 2, cells), count))


def _medians(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of the first `counts` values in each row; NaN where they are too few."""
    ordered = np.sort(np.where(np.arange(values.shape[1]) < counts[:, None], values.astype(np.float32), np.inf), axis=1)
    middle = np.take_along_axis(ordered, np.column_stack([(counts - 1) // 2, counts // 2]), axis=1)
    return np.where(counts >= FEWEST_BACKGROUND_PIXELS, middle.mean(axis=1, dtype=float), np.nan)


def _in_3d(rows: np.ndarray) -> np.ndarray:
    """A 2D image is a volume of one plane."""
    return np.ascontiguousarray(np.pad(rows, [(0, 0), (3 - rows.shape[1], 0)]), np.int64)


def ring_labels(runs: Runs, numbered: np.ndarray, widths: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    """For each pixel outside the cells, the number of the nearest cell whose ring reaches it, or 0."""
    reach = (widths.max(initial=0) / aspect).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(len(aspect), -1).T - reach
    distances = norms(offsets * aspect).astype(np.float32)
    order = np.argsort(distances, kind="stable")
    volume = numbered.reshape(-1, *numbered.shape[-2:])
    rings = _grow(volume, _in_3d(runs.first), runs.length, widths, _in_3d(offsets[order]), distances[order])
    return rings.reshape(numbered.shape)


@kernel
def _grow(
    cells: np.ndarray,
    first: np.ndarray,
    length: np.ndarray,
    widths: np.ndarray,
    offsets: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    """Each pixel on a cell's rim claims the free pixels around it. `offsets` are in order of their `distances`."""
    depth, height, width = cells.shape
    rings, nearest = np.zeros(cells.shape, np.int32), np.zeros(cells.shape, np.float32)
    for run in range(len(length)):
        z, y, start = first[run, 0], first[run, 1], first[run, 2]
        cell = cells[z, y, start]
        for x in range(start, start + length[run]):
            in_plane = cells[z, max(y - 1, 0), x] == cell and cells[z, min(y + 1, height - 1), x] == cell
            in_depth = cells[max(z - 1, 0), y, x] == cell and cells[min(z + 1, depth - 1), y, x] == cell
            if start < x < start + length[run] - 1 and in_plane and in_depth:
                continue
            for k in range(len(distances)):
                if distances[k] > widths[cell - 1]:
                    break
                w, v, u = z + offsets[k, 0], y + offsets[k, 1], x + offsets[k, 2]
                if 0 <= w < depth and 0 <= v < height and 0 <= u < width and cells[w, v, u] == 0:  # noqa: SIM102
                    if rings[w, v, u] == 0 or distances[k] < nearest[w, v, u]:
                        rings[w, v, u], nearest[w, v, u] = cell, distances[k]
    return rings


def backgrounds(
    runs: Runs, is_free: np.ndarray, margins: np.ndarray, images: list[np.ndarray], most: int = _MOST_BACKGROUND_PIXELS
) -> list[np.ndarray]:
    """In each image, each cell's median of up to `most` free pixels within `margins` of its box."""
    low, high = (_in_3d(corner) for corner in runs.boxes)
    samples = np.zeros((len(runs), most), np.int32)
    counts = _sample_free(is_free.reshape(-1, *is_free.shape[-2:]), low, high, _in_3d(np.ceil(margins)), samples)
    return [_medians(image.ravel()[samples[:, : max(counts.max(initial=0), 1)]], counts) for image in images]


@kernel
def _sample_free(
    is_free: np.ndarray, low: np.ndarray, high: np.ndarray, margins: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    """Samples an even grid in each window. A window with too few free pixels is doubled, up to the whole frame."""
    counts = np.zeros(len(low), np.int64)
    start, size, step = np.empty(3, np.int64), np.empty(3, np.int64), np.empty(3, np.int64)
    for cell in range(len(low)):
        growth, is_whole = 1, False
        while counts[cell] < FEWEST_BACKGROUND_PIXELS and not is_whole:
            is_whole, growth, counts[cell] = True, 2 * growth, 0
            for k in range(3):
                margin = margins[cell, k] * growth // 2
                start[k], step[k] = max(low[cell, k] - margin, 0), 1
                size[k] = min(high[cell, k] + margin + 1, is_free.shape[k]) - start[k]
                is_whole &= size[k] == is_free.shape[k]
            while True:
                points, densest = 1, 0
                for k in range(3):
                    points *= (size[k] - 1) // step[k] + 1
                    densest = k if size[k] * step[densest] > size[densest] * step[k] else densest
                if points <= samples.shape[1]:
                    break
                step[densest] += 1
            for z in range(start[0] + (size[0] - 1) % step[0] // 2, start[0] + size[0], step[0]):
                for y in range(start[1] + (size[1] - 1) % step[1] // 2, start[1] + size[1], step[1]):
                    for x in range(start[2] + (size[2] - 1) % step[2] // 2, start[2] + size[2], step[2]):
                        if is_free[z, y, x]:
                            samples[cell, counts[cell]] = (z * is_free.shape[1] + y) * is_free.shape[2] + x
                            counts[cell] += 1
    return counts

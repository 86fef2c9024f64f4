"""Local maxima, and sums over round windows. A 2D image is a volume of one plane."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.neighbours import pairs_within

_MOST_SHIFTS = 40
_EDGE_LEVEL = 0.3  # of a band-passed disk's middle
_SETTLED = 0.005  # pixels
_SHIFT_THRESHOLD = 0.6  # over a half, so that a centre between two pixels does not hop for ever


def _volume(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(image, np.float32).reshape((1,) * (3 - image.ndim) + image.shape)


def _three(values: np.ndarray, fill: float) -> np.ndarray:
    values = np.asarray(values, np.float64)
    return np.concatenate([np.full((*values.shape[:-1], 3 - values.shape[-1]), fill), values], axis=-1)


def local_maxima(image: np.ndarray, width: np.ndarray | float, floor: float) -> np.ndarray:
    """Pixels above `floor` that nothing exceeds in a box at least 3 wide. An even box reaches further forward."""
    widths = np.broadcast_to(np.maximum(width, 3), image.ndim).astype(int)
    offsets = np.indices(widths.tolist()).reshape(image.ndim, -1).T - (widths - 1) // 2
    # Nearest first: most pixels are then ruled out by their first neighbours.
    offsets = offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")[1:]]
    marks = _mark_maxima(_volume(image), _three(offsets, 0).astype(np.int64), float(floor))
    return np.column_stack(np.unravel_index(np.flatnonzero(marks), image.shape))


def centroids(image: np.ndarray, starts: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre of brightness, mass and radius of gyration in windows that move until centred on them."""
    result = _centroids(_volume(image), _three(starts, 0), _three(radii, 1))
    return result[:, 3 - image.ndim : 3], result[:, 3], result[:, 4]


def summits(probability: np.ndarray, starts: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The tops of a 2D map's peaks, by mean shift in Gaussian windows. These lie on no grid, so favour no position."""
    return _summits(np.ascontiguousarray(probability), np.array(starts, np.float64), np.asarray(sigmas, np.float64))


def window_means(image: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The mean pixel in an ellipsoid around each centre. `radii` has a row for each."""
    return _window_means(_volume(image), _three(np.rint(centres), 0), _three(np.maximum(radii, 1), 1))


def rough_outlines(passed: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A label image around the peaks of a band-passed image, and a mask of the centres that have a label.

    A pixel belongs to the nearest centre within `radii`, if it is as bright as the edge of a disk would be there.
    """
    pixels = np.rint(centres).astype(int).clip(0, np.array(passed.shape) - 1)
    seen = np.zeros(len(centres), bool)
    seen[np.unique(np.ravel_multi_index(tuple(pixels.T), passed.shape), return_index=True)[1]] = True
    levels = _EDGE_LEVEL * window_means(passed, centres[seen], np.tile(radii / 4, (seen.sum(), 1)))
    labels = _claimed(_volume(passed), _three(centres[seen], 0), _three(radii, 1), levels).reshape(passed.shape)
    labels[*pixels[seen].T] = np.arange(1, seen.sum() + 1)
    return labels, seen


def strongest_apart(position: np.ndarray, strength: np.ndarray, separation: float) -> np.ndarray:
    """A mask of the points that have no stronger one within `separation`."""
    a, b, _ = pairs_within(position, None, separation)
    keep = np.ones(len(position), bool)
    keep[np.where(strength[a] >= strength[b], b, a)] = False
    return keep


@kernel
def _mark_maxima(image: np.ndarray, offsets: np.ndarray, floor: float) -> np.ndarray:
    depth, height, width = image.shape
    marks = np.zeros(image.shape, np.bool_)
    for z in range(depth):
        for y in range(height):
            row, above, below, out = image[z, y], image[z, max(y - 1, 0)], image[z, min(y + 1, height - 1)], marks[z, y]
            for x in range(width):  # without branches, so that it vectorises
                out[x] = (row[x] > floor) & (row[x] >= above[x]) & (row[x] >= below[x])
            for x in range(width):
                if not out[x]:
                    continue
                for k in range(len(offsets)):
                    w, v, u = z + offsets[k, 0], y + offsets[k, 1], x + offsets[k, 2]
                    if 0 <= w < depth and 0 <= v < height and 0 <= u < width and image[w, v, u] > row[x]:
                        out[x] = False
                        break
    return marks


@kernel(fastmath=True)
def _moments(image: np.ndarray, centre: np.ndarray, radii: np.ndarray) -> tuple[float, float, float, float, float, int]:
    """Sums over a window: of brightness, of its moments along z, y and x, of its squared radius, and of pixels."""
    depth, height, width = image.shape
    cz, cy, cx = int(centre[0]), int(centre[1]), int(centre[2])
    mass = along_z = along_y = along_x = spread = 0.0
    count = 0
    for dz in range(max(-int(radii[0]), -cz), min(int(radii[0]) + 1, depth - cz)):
        for dy in range(max(-int(radii[1]), -cy), min(int(radii[1]) + 1, height - cy)):
            room = 1 - (dz / radii[0]) ** 2 - (dy / radii[1]) ** 2
            if room < -1e-9:
                continue
            half = int(radii[2] * np.sqrt(max(room, 0.0)) + 1e-6)
            for dx in range(max(-half, -cx), min(half + 1, width - cx)):
                value = image[cz + dz, cy + dy, cx + dx]
                mass += value
                along_z += value * dz
                along_y += value * dy
                along_x += value * dx
                spread += value * (dy * dy + dx * dx)
                count += 1
    return mass, along_z, along_y, along_x, spread, count


@kernel
def _centroids(image: np.ndarray, starts: np.ndarray, radii: np.ndarray) -> np.ndarray:
    result = np.zeros((len(starts), 5))
    for n in range(len(starts)):
        centre = starts[n].copy()
        for _ in range(_MOST_SHIFTS):
            mass, along_z, along_y, along_x, spread, _count = _moments(image, centre, radii)
            if mass <= 0:
                break
            result[n, 3], result[n, 4], moved = mass, np.sqrt(spread / mass), False
            for axis, moment in enumerate((along_z, along_y, along_x)):
                result[n, axis] = centre[axis] + moment / mass
                if abs(moment / mass) > _SHIFT_THRESHOLD:
                    centre[axis] += np.sign(moment)
                    moved = True
            if not moved:
                break
    return result


@kernel
def _window_means(image: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    means = np.empty(len(centres))
    for n in range(len(centres)):
        sums = _moments(image, centres[n], radii[n])
        means[n] = sums[0] / sums[5]
    return means


@kernel(fastmath=True)
def _summits(probability: np.ndarray, centres: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    height, width = probability.shape
    across = np.empty(width)
    for n in range(len(centres)):
        cy, cx, reach = centres[n, 0], centres[n, 1], int(2.5 * sigmas[n]) + 1
        rows = range(max(int(cy) - reach, 0), min(int(cy) + reach + 1, height))
        columns = range(max(int(cx) - reach, 0), min(int(cx) + reach + 1, width))
        for _ in range(_MOST_SHIFTS):
            for x in columns:
                across[x] = np.exp(-0.5 * ((x - cx) / sigmas[n]) ** 2)
            mass, along_y, along_x = 1e-30, 0.0, 0.0
            for y in rows:
                down = np.exp(-0.5 * ((y - cy) / sigmas[n]) ** 2)
                for x in columns:
                    weight = probability[y, x] ** 3 * down * across[x]  # narrowed, so that no neighbour pulls
                    mass, along_y, along_x = mass + weight, along_y + weight * (y - cy), along_x + weight * (x - cx)
            cy, cx = cy + along_y / mass, cx + along_x / mass
            if abs(along_y) + abs(along_x) < _SETTLED * mass:
                break
        centres[n, 0], centres[n, 1] = cy, cx
    return centres


@kernel(fastmath=True)
def _claimed(image: np.ndarray, centres: np.ndarray, radii: np.ndarray, levels: np.ndarray) -> np.ndarray:
    labels = np.zeros(image.shape, np.int32)
    depth, height, width = image.shape
    rz, ry, rx = radii
    for n in range(len(centres)):
        cz, cy, cx = centres[n]
        for z in range(max(int(cz - rz), 0), min(int(cz + rz) + 1, depth)):
            for y in range(max(int(cy - ry), 0), min(int(cy + ry) + 1, height)):
                for x in range(max(int(cx - rx), 0), min(int(cx + rx) + 1, width)):
                    if image[z, y, x] > levels[n]:
                        rival, other = 1.0, labels[z, y, x] - 1
                        if other >= 0:
                            oz, oy, ox = centres[other]
                            rival = ((z - oz) / rz) ** 2 + ((y - oy) / ry) ** 2 + ((x - ox) / rx) ** 2
                        if ((z - cz) / rz) ** 2 + ((y - cy) / ry) ** 2 + ((x - cx) / rx) ** 2 < rival:
                            labels[z, y, x] = n + 1
    return labels

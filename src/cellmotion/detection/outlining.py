"""From a network's maps to outlines: each pixel of a cell follows the flow to that cell's centre."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.detection.merging import Regions

_STEP = 1.6  # pixels for a flow of length 1; a shorter step would stall where the flow is weak
_SEED_RADIUS = 2


def regions(peak: np.ndarray, inside: np.ndarray, flow: np.ndarray, seeds: np.ndarray) -> Regions:
    """`peak` is a probability, `inside` a logit, and `seeds` the pixels at which the peak map has a maximum."""
    peak, inside, flow = (np.ascontiguousarray(image) for image in (peak, inside, flow))
    labels, count = _basins(inside, flow, np.ascontiguousarray(seeds, np.int64))
    area, highest, y, x, sure, length = _sums(labels, count, peak, inside, flow)[1:].T
    rows, size = np.arange(count), np.maximum(area, 1)
    summit, contacts = np.c_[y, x].astype(int), _contacts(labels, peak, flow)
    return Regions(
        area, summit, highest, rows < len(seeds), sure / size, length / size, contacts, labels, rows
    ).without_crumbs()


def at_full_size(labels: np.ndarray, inside: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The labels at another size. Their edge is where the interpolated logit `inside` is 0, so it has no steps."""
    if labels.shape == shape:
        return labels
    y, x = (
        ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
        for old, new in zip(labels.shape, shape, strict=True)
    )
    return _interpolated(np.pad(labels, (0, 1), "edge"), np.pad(inside, (0, 1), "edge"), y, x)


@kernel
def _basins(inside: np.ndarray, flow: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, int]:
    """A label for each seed, and for each other place at which paths end."""
    height, width = inside.shape
    labels, count = np.zeros(inside.shape, np.int32), len(seeds)
    for n in range(count):
        cy, cx = seeds[n]
        for y in range(max(cy - _SEED_RADIUS, 0), min(cy + _SEED_RADIUS + 1, height)):
            for x in range(max(cx - _SEED_RADIUS, 0), min(cx + _SEED_RADIUS + 1, width)):
                if (y - cy) ** 2 + (x - cx) ** 2 <= (_SEED_RADIUS**2 if inside[y, x] > 0 else 0):
                    labels[y, x] = n + 1
    path = np.empty((height + width, 2), np.int64)
    for start_y in range(height):
        for start_x in range(width):
            if inside[start_y, start_x] <= 0 or labels[start_y, start_x] > 0:
                continue
            y, x, length = start_y, start_x, 0
            while labels[y, x] == 0 and length < len(path):
                labels[y, x], path[length, 0], path[length, 1] = -1, y, x
                length += 1
                dy, dx = flow[0, y, x], flow[1, y, x]
                step = max(_STEP, 0.75 / (max(abs(dy), abs(dx)) + 1e-6))
                y = min(max(int(y + step * dy + 0.5), 0), height - 1)
                x = min(max(int(x + step * dx + 0.5), 0), width - 1)
            label = labels[y, x]
            if label <= 0:  # the path met itself
                count += 1
                label = count
            for k in range(length):
                labels[path[k, 0], path[k, 1]] = label if inside[path[k, 0], path[k, 1]] > 0 else 0
    return labels, count


@kernel(fastmath=True)
def _sums(labels: np.ndarray, count: int, peak: np.ndarray, inside: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """For each label: area, highest peak with its y and x, and the sums of inside's probability and flow's length."""
    sums = np.zeros((count + 1, 6))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            n = labels[y, x]
            if n > 0:
                sums[n, 0] += 1
                if peak[y, x] >= sums[n, 1]:
                    sums[n, 1], sums[n, 2], sums[n, 3] = peak[y, x], y, x
                sums[n, 4] += 1 / (1 + np.exp(-inside[y, x]))
                sums[n, 5] += np.sqrt(flow[0, y, x] ** 2 + flow[1, y, x] ** 2)
    return sums


@kernel
def _contacts(labels: np.ndarray, peak: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """As `Regions.contacts`. The flows are read a pixel back from the border, where they are no longer blurred."""
    height, width = labels.shape
    count = 0
    for y in range(height - 1):
        for x in range(width - 1):
            a, below, right = labels[y, x], labels[y + 1, x], labels[y, x + 1]
            count += (a > 0) * (int((below > 0) & (below != a)) + int((right > 0) & (right != a)))
    contacts = np.empty((count, 4))
    for y in range(height - 1):
        for x in range(width - 1):
            a = labels[y, x]
            for axis in range(2 if a > 0 else 0):
                dy, dx = 1 - axis, axis
                b = labels[y + dy, x + dx]
                if b > 0 and b != a:
                    count -= 1
                    ahead = flow[axis, min(y + 2 * dy, height - 1), min(x + 2 * dx, width - 1)]
                    contacts[count, 0], contacts[count, 1] = a - 1, b - 1
                    contacts[count, 2] = ahead - flow[axis, max(y - dy, 0), max(x - dx, 0)]
                    contacts[count, 3] = min(peak[y, x], peak[y + dy, x + dx])
    return contacts


@kernel(fastmath=True)
def _interpolated(labels: np.ndarray, inside: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    result = np.zeros((len(ys), len(xs)), np.int32)
    for row in range(len(ys)):
        y = int(ys[row])
        down = ys[row] - y
        for column in range(len(xs)):
            x = int(xs[column])
            corners = (labels[y, x], labels[y, x + 1], labels[y + 1, x], labels[y + 1, x + 1])
            if corners[0] == corners[1] == corners[2] == corners[3]:
                result[row, column] = corners[0]
                continue
            right = xs[column] - x
            weights = ((1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right)
            logit, best, most = 0.0, 0, 0.0
            for k in range(4):
                value = inside[y + k // 2, x + k % 2]
                # A candidate that was dropped is background, and a seed is inside, whatever the logit says.
                logit += weights[k] * (abs(value) if corners[k] > 0 else -abs(value))
                vote = 0.0
                for other in range(4):
                    vote += weights[other] * (corners[other] == corners[k])
                if corners[k] > 0 and vote > most:
                    best, most = corners[k], vote
            result[row, column] = best if logit > 0 else 0
    return result

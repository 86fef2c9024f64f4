"""Clicks on frames: whether they fit the image, which part of it they cover, and what they point at."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.movie import combine
from cellmotion.core.vectors import ball_width, weighted_median

FEWEST_CLICKS = 10
MOST_FRAMES = 200
_LONGEST_EDGE = 3.0  # in usual distances between neighbouring clicks
_SPOKES = np.linspace(0, 2 * np.pi, 12, endpoint=False)


@dataclass(frozen=True)
class AnnotatedFrame:
    """A (channel, y, x) frame and the centres of its cells, in pixels, with their outlines if those were drawn."""

    frame: int
    channels: np.ndarray
    clicks: np.ndarray
    labels: np.ndarray | None = None


def check_clicks(examples: list[AnnotatedFrame]) -> None:
    count = sum(len(example.clicks) for example in examples)
    if count < FEWEST_CLICKS:
        raise InputError(
            f"There are only {count} clicks. Click every cell in a region: at least {FEWEST_CLICKS}, better 100."
        )
    swap = "x and y seem to be swapped. x counts columns and y rows: swap them, or give `columns='x=y,y=x'`."
    for example in examples:
        height, width = shape = example.channels.shape[1:]
        if (outside := _outside(example.clicks, shape)).any():
            if not _outside(example.clicks[:, ::-1], shape).any():
                raise InputError(f"{outside.sum()} clicks lie outside the image: {swap}")
            y, x = example.clicks[np.argmax(outside)]
            raise InputError(
                f"{outside.sum()} clicks lie outside the image, which is {width} wide and {height} high; "
                f"the first is at x = {x:g}, y = {y:g}. Check that they were made on this image, in pixels."
            )
    if not any(_outside(example.clicks[:, ::-1], example.channels.shape[1:]).any() for example in examples):
        as_given, swapped = (_agreement(examples, order) for order in (1, -1))
        if swapped > max(5, 2 * as_given, 0.6 * np.sqrt(count)):  # four clicks in five agree
            raise InputError(f"The clicks miss the cells: {swap}")


def _outside(clicks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.asarray(((clicks < -1) | (clicks > shape)).any(axis=1))


def _profiles(examples: list[AnnotatedFrame], radii: np.ndarray, order: int = 1) -> np.ndarray:
    """For each click, the mean brightness at each distance from it."""
    from scipy.ndimage import map_coordinates

    rings = radii[:, None] * np.array([np.sin(_SPOKES), np.cos(_SPOKES)])[:, None, None]
    return np.concatenate(
        [
            map_coordinates(
                combine(e.channels), e.clicks.T[::order, :, None, None] + rings, order=1, mode="nearest"
            ).mean(2)
            for e in examples
        ]
    )


def _agreement(examples: list[AnnotatedFrame], order: int) -> float:
    """How consistently the clicks differ from their surroundings, as a sign test's z."""
    near, *far = _profiles(examples, np.array([1.0, 8, 16, 32]), order).T
    return float(max(abs(np.sign(near - ring).sum()) for ring in far) / np.sqrt(len(near)))


def size_and_polarity(examples: list[AnnotatedFrame]) -> tuple[float, bool]:
    """The rim of the typical nucleus is where brightness changes fastest with the distance from a click."""
    from scipy.ndimage import gaussian_filter1d

    radii = np.geomspace(1.5, 80, 80)
    profiles = _profiles(examples, radii)
    profile = np.mean(profiles / np.maximum(np.ptp(profiles, axis=1, keepdims=True), 1e-30), axis=0)
    slope = gaussian_filter1d(profile, 2, order=1, mode="nearest") / np.sqrt(radii)
    rim = int(np.argmax(np.abs(slope)))
    if areas := [np.bincount(e.labels[e.labels > 0]) for e in examples if e.labels is not None]:
        widths = ball_width(np.concatenate(areas))
        return weighted_median(widths, widths), bool(slope[rim] > 0)
    return float(max(2.2 * radii[rim], 5)), bool(slope[rim] > 0)


def clicked_region(clicks: np.ndarray, shape: tuple[int, ...], diameter: float) -> np.ndarray:
    """A mask of the clicks and of the triangles between neighbouring ones, where no cell can have been passed over."""
    from PIL import Image, ImageDraw
    from scipy.spatial import Delaunay

    mask = Image.new("1", (shape[1], shape[0]))
    pen, xy = ImageDraw.Draw(mask), clicks[:, ::-1]
    if len(np.unique(xy, axis=0)) > 3:
        corners = xy[Delaunay(xy, qhull_options="QJ").simplices]
        edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
        for triangle in corners[edges.max(axis=1) <= _LONGEST_EDGE * np.median(edges)]:
            pen.polygon(triangle.ravel().tolist(), fill=1)
    for point in xy:
        pen.circle(point.tolist(), 0.65 * diameter, fill=1)
    return np.array(mask)

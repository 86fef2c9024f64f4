"""Shapes against scikit-image, and against closed forms."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.measure import regionprops_table

import cellmotion as cm

THEIR_NAMES = {
    "label": "label",
    "major_axis": "axis_major_length",
    "minor_axis": "axis_minor_length",
    "solidity": "solidity",
}


def assert_equal_to_regionprops(ours, labels, size=1.0):
    names = THEIR_NAMES | {"area": "area", "perimeter": "perimeter"}
    theirs = pd.DataFrame(
        regionprops_table(labels, None, [*names.values(), "orientation", "bbox"], spacing=(size,) * 2)
    )
    for name, their_name in names.items():
        np.testing.assert_allclose(ours[name], theirs[their_name], rtol=1e-6, atol=1e-5, err_msg=name)
    has_axis = ours["orientation"].notna().to_numpy()
    np.testing.assert_allclose(ours["elongation"][~has_axis].dropna(), 1)
    turn = ours["orientation"].to_numpy() - 90 - np.degrees(theirs["orientation"].to_numpy())
    # At exactly 45 degrees, versions of scikit-image differ in their sign.
    is_diagonal = np.isclose(np.abs(theirs["orientation"]), np.pi / 4)
    np.testing.assert_allclose(np.sin(np.radians(turn * (1 + is_diagonal)))[has_axis], 0, atol=1e-6)
    at_border = (theirs[["bbox-0", "bbox-1"]] == 0).any(axis=1) | (theirs[["bbox-2", "bbox-3"]] == labels.shape).any(
        axis=1
    )
    assert ours["touches_border"].tolist() == at_border.tolist()


def patchwork(seed, shape):
    """Ragged objects that touch, have holes and come in several parts, with values far apart."""
    rng = np.random.default_rng(seed)
    scores = ndimage.gaussian_filter(rng.random((5, *shape)), (0, *[rng.uniform(0, 2.5)] * len(shape)))
    return np.array([0, 3, 40, 41, 900])[scores.argmax(axis=0)]


@given(st.integers(0, 10**6), st.integers(1, 25), st.integers(1, 25), st.sampled_from([1.0, 0.65]))
def test_2d_shapes_equal_regionprops(seed, height, width, size):
    labels = patchwork(seed, (height + 1, width + 1))
    assert_equal_to_regionprops(cm.measure.cells(labels, pixel_size=size), labels, size)


@pytest.mark.parametrize("seed", range(4))
def test_3d_shapes_equal_regionprops(seed):
    labels, spacing = patchwork(seed, (7, 12, 10)), (2, 0.5, 0.5)
    ours, names = cm.measure.cells(labels, pixel_size=spacing), THEIR_NAMES | {"volume": "area"}
    theirs = regionprops_table(labels, None, list(names.values()), spacing=spacing)
    for name, their_name in names.items():
        np.testing.assert_allclose(ours[name], theirs[their_name], rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("spacing", [(1, 1), (2, 1), (1, 1, 1), (2, 1, 1)])
def test_a_ball_is_round_whatever_the_pixels_sides(spacing):
    grid = np.ogrid[tuple(slice(-34, 35, step) for step in spacing)]
    (ball,) = cm.measure.cells(sum(axis**2 for axis in grid) < 30**2, pixel_size=spacing).itertuples()
    assert ball.major_axis == pytest.approx(60, rel=0.01)
    if len(spacing) == 2:
        assert ball.perimeter == pytest.approx(60 * np.pi, rel=0.07)
    else:
        assert [ball.surface_area / (4 * np.pi * 30**2), ball.sphericity] == pytest.approx([1, 1], rel=0.02)


def test_orientation_is_anticlockwise_on_the_screen_and_is_averaged_as_an_axis():
    y, x = np.mgrid[-30:31, -30:31]

    def rod(degrees):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return ((x * cos - y * sin) / 25) ** 2 + ((x * sin + y * cos) / 6) ** 2 < 1

    assert rod(45)[15, 45], "its upper end lies to the right"
    points = cm.detect(np.array([rod(45), rod(170), rod(10)]), detector="masks")
    assert points.measured["orientation"] == pytest.approx([45, 170, 10], abs=1)
    mean = cm.analyze(cm.link(points.take(points.frame > 0))).per_track["mean_orientation"].item()
    assert min(mean, 180 - mean) < 1


def real_labels(data):
    for path in sorted(data.glob("cells/*/*.labels.png"))[::6]:
        yield np.array(Image.open(path))
    with zipfile.ZipFile(data / "neutrophils" / "masks.zip") as archive:
        for name in [name for name in archive.namelist() if name.endswith(".png")][::100]:
            yield np.array(Image.open(io.BytesIO(archive.read(name))))


def test_real_masks_keep_their_pixels_and_equal_regionprops(data):
    for masks in real_labels(data):
        points = cm.detect(masks, detector="masks")
        is_binary = len(np.unique(masks)) == 2
        np.testing.assert_array_equal(
            points.labels[0], ndimage.label(masks, np.ones((3, 3)))[0] if is_binary else masks
        )
        assert_equal_to_regionprops(points.to_dataframe(), points.labels[0])

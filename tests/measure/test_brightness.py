import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table

import cellmotion as cm


def balls(shape, centres, radius, spacing):
    grid = np.moveaxis(np.indices(shape), 0, -1)
    inside = [(((grid - centre) * spacing) ** 2).sum(axis=-1) <= radius**2 for centre in centres]
    return np.select(inside, np.arange(1, len(centres) + 1) * 5)


@pytest.mark.parametrize(("shape", "spacing"), [((50, 60), (1, 1)), ((12, 40, 40), (2, 1, 1))])
def test_rings_equal_a_distance_transform_of_each_cell(shape, spacing):
    rng = np.random.default_rng(0)
    labels, image = balls(shape, rng.uniform(0, shape, (7, len(shape))), 6, spacing), rng.normal(50, 9, shape)
    ours = cm.measure.cells(labels, image, pixel_size=spacing, ring_width=3.5)
    distances = np.array([ndimage.distance_transform_edt(labels != value, spacing) for value in ours.label])
    nearest, second = np.sort(distances, axis=0)[:2]
    in_a_ring = (labels == 0) & (nearest <= 3.5)
    # A pixel that is equally far from two cells may go to either, so the twin brackets the count.
    sure = [(in_a_ring & (own == nearest) & (second > nearest)).sum() for own in distances]
    possible = [(in_a_ring & (own == nearest)).sum() for own in distances]
    counts = (ours.ring_total / ours.ring_mean).round()
    assert ((sure <= counts) & (counts <= possible)).all()
    assert counts.sum() == in_a_ring.sum()
    assert ((ours.ring_mean + ours.background) * counts).sum() == pytest.approx(image[in_a_ring].sum())
    theirs = regionprops_table(labels, image, ["intensity_mean", "intensity_std"])
    np.testing.assert_allclose([ours.intensity, ours.cell_sd], list(theirs.values()))


def test_uneven_light_and_bright_neighbours_change_no_signal():
    centres = [(y, x) for y in range(40, 200, 24) for x in range(40, 300, 24)]
    labels = balls((230, 330), centres, 6, 1)
    around = ndimage.distance_transform_edt(labels == 0) <= 3
    light = 200 + 0.3 * np.indices(labels.shape)[1] + np.random.default_rng(0).normal(0, 2, labels.shape)
    signal = np.where(labels > 0, 100 + 5000 * (labels == 100), 30 * around)
    cells = cm.measure.cells(labels, {"GFP": light + signal, "far red": 2 * light}, ring_width=3)
    assert cells.cell_mean_GFP.to_numpy() == pytest.approx(100 + 5000 * (cells.label == 100), abs=2.5)
    assert cells.ring_mean_GFP.to_numpy() == pytest.approx(30, abs=2.5)
    assert cells.cell_total_GFP.to_numpy() == pytest.approx(cells.cell_mean_GFP * cells.area)
    assert cells.cell_mean_far_red.to_numpy() == pytest.approx(0, abs=5)


def test_a_sheet_without_background_gets_no_number_for_it(caplog):
    labels = np.kron(np.arange(1, 17).reshape(4, 4), np.ones((10, 10), int))
    points = cm.detect(labels, detector="masks", background=0, images=labels * 2.0)
    assert points.measured["intensity"].tolist() == list(range(2, 34, 2))
    assert np.isnan(points.measured["cell_mean"]).all()
    assert "No background is in view" in caplog.text

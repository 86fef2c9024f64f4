"""Whole cells, and the optics against their closed forms for a weak phase object."""

import numpy as np
import pytest
from scipy.ndimage import laplace

import cellmotion as cm
from cellmotion.synthesis.contrast import bright_field, differential_interference, phase_contrast

Y, X = np.indices((96, 96), np.float32)
BUMP = np.float32(0.02 * np.exp(-((Y - 48) ** 2 + (X - 48) ** 2) / (2 * 6**2)))


def test_phase_contrast_darkens_by_twice_the_path_over_the_ring():
    assert phase_contrast(BUMP, halo=200, ring=0.5, shade_off=1) == pytest.approx(1 - 2 * BUMP / 0.5, abs=5e-3)


def test_bright_field_follows_the_transport_of_intensity():
    assert bright_field(BUMP, distance=1.5) - 1 == pytest.approx(-2 * 1.5 * laplace(BUMP), abs=1e-4)


def test_dic_shows_the_slope():
    assert differential_interference(0.1 * X, shear=2, angle=0, bias=np.pi / 2) == pytest.approx(
        1 + np.sin(0.2), abs=1e-4
    )


@pytest.mark.parametrize("shape", ["round", "spread", "spindle", "rod"])
def test_cells_have_their_width_and_their_labels_are_their_rows(shape):
    filmed = cm.synth(size=(400, 400), contrast="cytoplasm", cell_shape=shape, diameter=24, count=25, frames=3)
    truth, masks = filmed.truth.take(filmed.truth.frame == 2), filmed.masks[2]
    assert np.array_equal(masks[*np.rint(truth.position).astype(int).clip(0, 399).T], truth.detection + 1)
    assert np.median(cm.measure.cells(masks).area) == pytest.approx(np.pi * 12**2, rel=0.2)
    assert np.median(filmed.movie[2][masks > 0]) > np.median(filmed.movie[2][masks == 0]) + 40


def test_an_empty_dish_and_a_volume():
    assert not cm.synth(contrast="phase", count=0, frames=1, size=(40, 40)).masks[0].any()
    with pytest.raises(cm.InputError, match="2D only"):
        cm.synth(contrast="dic", size=(10, 40, 40), count=3)

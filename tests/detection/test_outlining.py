"""The maps that a network is taught, and the way back from them to outlines."""

import numpy as np
import pytest
from helpers import outline_f1
from scipy import ndimage

import cellmotion as cm
from cellmotion.core.depth import depths
from cellmotion.detection.outlining import at_full_size, regions
from cellmotion.detection.peaks import local_maxima, summits
from cellmotion.network.maps import FLOW, INSIDE, PEAK
from cellmotion.network.targets import draw_outlines, draw_peaks, mirrored, round_peaks


def outlines(shape):
    masks = cm.synth(size=(160, 160), contrast="dic", cell_shape=shape, diameter=22, count=35, frames=1).masks[0]
    return masks.astype(np.int32)


@pytest.mark.parametrize("shape", ["round", "spread", "spindle", "sheet", "rod"])
def test_perfect_maps_give_the_outlines_back(shape):
    maps = draw_outlines([labels := outlines(shape)], 22)
    found = regions(maps[PEAK], 2 * maps[INSIDE] - 1, maps[FLOW], local_maxima(maps[PEAK], 5, 0.5))
    assert outline_f1(found.painted(np.arange(len(found.area)) + 1), labels, overlap=0.85) > 0.94


def test_a_bent_cell_has_its_centre_inside():
    y, x = np.indices((60, 60))
    labels = np.int32((np.abs(np.hypot(y - 30, x - 30) - 20) < 4) & (x > 20))
    assert labels.flat[draw_outlines([labels], 24)[PEAK].argmax()] == 1


@pytest.mark.parametrize("way", range(8))
def test_mirrored_maps_are_the_maps_of_the_mirrored_cells(way):
    labels = outlines("spread")
    (turned,), maps, _ = mirrored((labels[None], draw_outlines([labels], 22), labels[None]), way)
    assert np.abs(maps[FLOW] - draw_outlines([turned], 22)[FLOW])[:, turned > 0].mean() < 0.05


def test_depths_are_near_the_exact_distances():
    labels = outlines("sheet")
    exact = sum(
        ndimage.distance_transform_edt(np.pad(labels == k, 1))[1:-1, 1:-1] for k in np.unique(labels[labels > 0])
    )
    assert depths(labels) == pytest.approx(exact, rel=0.085)


def test_an_enlarged_disk_has_no_steps():
    radius = np.hypot(*(np.indices((20, 20)) - 9.5))
    large = at_full_size(np.int32(radius < 6), np.float32(6 - radius), (160, 160))
    assert (
        np.abs(np.hypot(*(np.indices((160, 160)) - 79.5)) - 48)[
            (large > 0) != (np.hypot(*(np.indices((160, 160)) - 79.5)) < 48)
        ].max(initial=0)
        < 0.5
    )


def test_the_top_of_a_peak_is_found_between_pixels():
    centres = 12 + 20 * np.c_[np.zeros(10), np.arange(10)] + np.linspace(-0.5, 0.5, 10)[:, None]
    peaks = draw_peaks((25, 205), centres, round_peaks(np.full(10, 7.0)), np.full(10, 16))[PEAK]
    assert summits(peaks, np.rint(centres), np.full(10, 2.0)) == pytest.approx(centres, abs=0.02)

import numpy as np
import pytest
import trackpy
from helpers import misses, outline_f1, spots
from scipy import ndimage

import cellmotion as cm
from cellmotion.detection.filters import box_taps, gaussian, separable
from cellmotion.detection.peaks import local_maxima
from cellmotion.detection.scale import estimate_diameter

CENTRES = np.array([[30.3, 40.7], [80.5, 25.2], [60.0, 100.9], [100.8, 130.1]])


@pytest.mark.parametrize("shape", [(40, 50), (3, 2), (9, 20, 15)])
def test_filters_and_maxima_equal_scipys(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    assert gaussian(image, 1.7) == pytest.approx(ndimage.gaussian_filter(image, 1.7, mode="nearest"), abs=1e-5)
    box = separable(image, [box_taps(7)] * len(shape))
    assert box == pytest.approx(ndimage.uniform_filter(image, 7, mode="nearest"), abs=1e-5)
    for width in 5, 8:
        highest = ndimage.grey_dilation(image, width, mode="constant")
        assert np.array_equal(local_maxima(image, width, 0.5), np.argwhere((image == highest) & (image > 0.5)))


@pytest.mark.parametrize("sign", [1, -1])
def test_sub_pixel_positions_of_bright_and_dark_spots(sign):
    found = cm.detect(sign * spots((128, 160), CENTRES), detector="blob")
    assert len(found) == 4
    assert misses(found.position, CENTRES).max() < 0.25


def test_a_volume_with_thick_planes():
    centres = np.array([[5.2, 20.4, 30.1], [10.6, 50.5, 15.8]])
    volume = spots((16, 72, 56), centres, sigma=np.array([1.25, 2.5, 2.5]))
    found = cm.detect(volume, axes="ZYX", pixel_size=(1, 0.5, 0.5))
    assert len(found) == 2
    assert misses(found.position, centres * [1, 0.5, 0.5]).max() < 0.3


@pytest.mark.parametrize("diameter", [6, 12, 25, 60])
def test_the_diameter_is_estimated(diameter):
    filmed = cm.synth(diameter=diameter, size=(10 * diameter,) * 2, count=20, frames=1, focus=0.6)
    assert estimate_diameter([filmed.movie[0].astype(np.float32)]) == pytest.approx(diameter, rel=0.25)


def test_agrees_with_trackpy_on_colloids(data):
    movie = cm.open_movie(data / "movies" / "colloids", frames=4)
    ours = cm.detect(movie, detector="blob", diameter=11, separation=12, dark=True, min_mass=20)
    for frame, image in enumerate(movie):
        theirs = trackpy.locate(image, 11, invert=True, minmass=20)[["y", "x"]]
        assert np.mean(misses(ours.position[ours.frame == frame], theirs) < 0.25) > 0.97


def test_channels_are_combined_or_chosen_and_all_are_measured():
    red, green = spots((128, 160), CENTRES[:2]), spots((128, 160), CENTRES[2:], seed=1)
    both = cm.detect(np.stack([red, green]), axes="CYX", detector="blob").to_dataframe()
    assert (both.intensity_0 > both.intensity_1).sum() == 2
    assert len(both) == 4
    assert (
        misses(CENTRES[2:], cm.detect(np.stack([red, green]), axes="CYX", channel=1, detector="blob").position).max()
        < 0.3
    )


def test_outlines_in_3d():
    filmed = cm.synth(size=(40, 90, 90), diameter=14, count=14, frames=1, variety=0.3, seed=1)
    assert outline_f1(cm.detect(filmed.movie).labels[0], filmed.masks[0]) > 0.85

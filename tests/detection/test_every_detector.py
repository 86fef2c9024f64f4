"""What must hold for each detector that works on images."""

import numpy as np
import pytest
from helpers import misses

import cellmotion as cm
from cellmotion.detection.registry import DETECTORS

pytestmark = pytest.mark.parametrize("detector", [name for name in DETECTORS.names if name != "masks"])


def nuclei(size, centres, **options):
    tracks = cm.Tracks(
        track=np.arange(len(centres)),
        frame=np.zeros(len(centres)),
        position=centres,
        calibration=cm.Calibration(field=size),
    )
    return cm.synth(tracks=tracks, jitter=0, **options).movie[0]


GRID = np.array([[y, x] for y in range(30, 170, 40) for x in range(30, 210, 40)], float)


@pytest.mark.parametrize("kind", ["gaussian", "poisson", "constant", "zero"])
def test_nothing_in_an_empty_frame(detector, kind, caplog):
    rng, shape = np.random.default_rng(0), (400, 500)
    images = {"gaussian": rng.normal(100, 10, shape), "poisson": rng.poisson(5, shape), "constant": np.full(shape, 77)}
    assert len(cm.detect(images.get(kind, np.zeros(shape)), detector=detector)) == 0
    assert "empty" in caplog.text


def test_all_in_a_nearly_empty_frame(detector):
    centres = np.array([[100.0, 120], [400, 700], [650, 300]])
    found = cm.detect(nuclei((768, 1024), centres), detector=detector)
    assert len(found) == 3
    assert misses(found.position, centres).max() < 2


def test_a_region_alone_and_inside_a_large_dark_image(detector):
    region = nuclei((180, 220), GRID, background=2, read_noise=1, variety=0.6).astype(np.float32) - 100
    large = np.zeros((900, 1100), np.float32)
    large[403:583, 511:731] = region
    alone, inside = (cm.detect(image, detector=detector).position for image in (region, large))
    assert len(alone) == len(inside) == len(GRID)
    assert misses(inside - [403, 511], alone).max() < 0.75


def test_empty_frames_are_named_and_workers_change_nothing(detector, caplog):
    frame = nuclei((180, 220), GRID)
    blank = np.random.default_rng(0).normal(180, 9, frame.shape)
    movie = np.array([blank, frame, frame, blank, frame, blank])
    one, three = (cm.detect(movie, detector=detector, workers=n).to_dataframe() for n in (1, 3))
    assert one.equals(three)
    assert "empty: 0, 3, 5" in caplog.text


def test_a_region_of_interest_keeps_the_full_images_positions(detector):
    found = cm.detect(nuclei((180, 220), GRID), detector=detector, roi="50:130,90:", pixel_size=0.5)
    assert len(found) == 6
    assert misses(GRID / 2, found.position).max() < 1
    assert found.calibration.field_text == "25:65x45:110"

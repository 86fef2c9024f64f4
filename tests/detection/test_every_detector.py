"""What must hold for each detector that works on images."""

import io

import numpy as np
import pytest
from helpers import misses, outline_f1
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

import cellmotion as cm
from cellmotion.detection.registry import DETECTORS

pytestmark = pytest.mark.parametrize(
    "detector", [name for name in DETECTORS.names if name not in ("masks", "cellpose", "stardist")]
)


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


@pytest.mark.parametrize("margins", [((0, 0), (70, 0)), ((33, 90), (7, 120))])
@pytest.mark.parametrize("value", [0, 4095])
def test_padding_changes_no_cell_and_no_measure(detector, margins, value):
    frame = nuclei((180, 220), GRID)
    plain, padded = (
        cm.detect(image, detector=detector) for image in (frame, np.pad(frame, margins, constant_values=value))
    )
    assert padded.position - np.array(margins)[:, 0] == pytest.approx(plain.position, abs=1e-3)
    assert padded.measured["cell_mean"] == pytest.approx(plain.measured["cell_mean"])
    assert np.array_equal(padded.labels[0], np.pad(plain.labels[0], margins))


def test_a_turned_picture_with_black_corners(detector):
    frame = np.pad(nuclei((180, 220), GRID), 40, "reflect")[20:-20, 20:-20]
    y, x = np.indices(frame.shape)
    found = cm.detect(np.where((y + x < 45) | (y - x > 190), 0, frame), detector=detector)
    plain = cm.detect(frame, detector=detector)
    assert len(found) == len(plain) == len(GRID)
    assert misses(found.position, plain.position).max() < 0.75


@pytest.mark.parametrize(
    ("size", "ink", "smooth"), [(14, 4095, False), (24, 4095, True), (30, 600, True), (22, 0, False)]
)
def test_text_and_a_scale_bar_are_no_cells(detector, size, ink, smooth):
    frame = nuclei((260, 300), GRID)
    layer = Image.new("L", frame.shape[::-1])
    pen = ImageDraw.Draw(layer)
    pen.fontmode = "L" if smooth else "1"
    pen.text((10, 190), "08:40 h", 255, ImageFont.load_default(size), stroke_width=size // 20)
    pen.rectangle((210, 235, 280, 241), 255)
    found = cm.detect(
        np.rint(frame + np.array(layer) / 255 * (ink - frame.astype(float))).astype(np.uint16), detector=detector
    )
    assert len(found) == len(GRID)
    assert misses(found.position, cm.detect(frame, detector=detector).position).max() < 0.3


def test_outlines_match_the_true_ones(detector):
    filmed = cm.synth(size=(200, 260), count=40, frames=1, variety=0.7, seed=2)
    assert outline_f1(cm.detect(filmed.movie, detector=detector).labels[0], filmed.masks[0], overlap=0.65) > 0.9


def test_cells_on_a_background_of_zero_are_no_padded_picture(detector):
    centres = np.array([[60, 60], [60, 200], [200, 60], [140, 140]])
    y, x = np.indices((300, 300))
    image = gaussian_filter(sum(200.0 * (np.hypot(y - cy, x - cx) < 10) for cy, cx in centres), 2)
    assert misses(cm.detect(image, detector=detector).position, centres).max() < 1


def test_a_second_panel_is_kept(detector):
    canvas = np.zeros((200, 400), np.uint16)
    canvas[10:190, 10:230] = nuclei((180, 220), GRID)
    canvas[10:100, 280:370] = nuclei((180, 220), GRID)[:90, :90]
    second = np.array([[40, 310], [40, 350], [80, 310], [80, 350]])
    assert misses(cm.detect(canvas, detector=detector).position, np.r_[GRID + 10, second]).max() < 3


def test_a_border_in_a_jpeg(detector):
    frame = np.uint8((nuclei((180, 220), GRID) - 100) // 8)
    Image.fromarray(np.pad(frame, 45, constant_values=255)).save(buffer := io.BytesIO(), "JPEG", quality=85)
    assert misses(cm.detect(np.array(Image.open(buffer)), detector=detector).position, GRID + 45).max() < 3


def test_settings_are_not_estimated_from_blank_frames(detector):
    frame = nuclei((540, 660), 3 * GRID, diameter=48)
    blank = np.random.default_rng(0).normal(180, 9, frame.shape)
    found = cm.detect(np.array([blank, frame, blank, frame, blank]), detector=detector)
    assert np.bincount(found.frame).tolist() == [0, len(GRID), 0, len(GRID)]

import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.draw import disk

import cellmotion as cm

CENTRES = [(20 + 30 * row, 20 + 30 * column) for row in range(4) for column in range(5)]


def discs(values, radius=8, image=None):
    image = np.zeros((130, 160), np.uint8) if image is None else image
    for centre, value in zip(CENTRES, np.resize(values, 20), strict=True):
        image[disk(centre, radius)] = value
    return image


def centres(masks, **options):
    return sorted(map(tuple, cm.detect(masks, detector="masks", **options).position.round(6).tolist()))


@pytest.mark.parametrize(
    "masks",
    [
        255 - discs(255),
        1 - discs(1),
        discs([1, 2]),
        discs([1, 2, 3]),
        discs(1, 6, discs(2)),
        discs(2, 6, discs(1)),
        discs(np.arange(20) // 2 + 1),
        discs(np.r_[1:20, 1]),
    ],
    ids=["black on white", "0 on 1", "two kinds", "three kinds", "rims", "nuclei", "sisters", "far sisters"],
)
def test_twenty_cells(masks):
    assert centres(np.stack([masks] * 2)[:1]) == CENTRES


def as_jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.asarray(Image.open(file))


LABELS = discs(np.arange(1, 21))
ODD_KINDS = {
    "crowded 2 on 1": discs(1, 14) + 1,
    "jpeg": as_jpeg(discs(255)),
    "8-bit probabilities": ndimage.gaussian_filter(discs(255), 1.5),
    "-1 outside": LABELS.astype(int) - 1,
    "NaN outside": np.where(LABELS, LABELS, np.nan),
    "scaled to 1": LABELS / 20,
    "three nested": discs(3, 3, discs(2, 6, discs(1))),
    "framed": np.pad(255 - discs(255)[1:-1, 1:-1], 1),
    "padded": np.pad(LABELS[2:-2, 2:-2] + 1, 2),
}


@pytest.mark.parametrize("kind", ODD_KINDS)
def test_twenty_cells_of_odd_kinds(kind):
    assert np.round(centres(ODD_KINDS[kind])).tolist() == np.array(CENTRES).tolist()


def test_rims_belong_to_their_cells():
    assert set(cm.detect(discs(1, 6, discs(2)), detector="masks").measured["area"]) == {(discs(1) > 0).sum() / 20}


def test_a_cell_that_is_cut_in_two_or_has_a_crumb_stays_one():
    masks = discs(np.arange(1, 21))
    masks[:, 20], masks[2, 2] = 0, 7
    assert np.array_equal(cm.detect(masks, detector="masks").labels[0], masks)


def test_a_sheet_with_no_background_loses_no_cell():
    y, x = np.mgrid[:80, :80]
    sheet = (y // 20 * 4 + x // 20 + 1).astype(np.uint16)
    assert len(centres(sheet)) == 16
    assert len(centres(np.where((y % 20 == 19) | (x % 20 == 19), 0, 255).astype(np.uint8))) == 16
    movie = np.stack([sheet] * 5)
    movie[:, :60, :60], movie[:2, 0, 0] = 1, 0
    assert len(centres(movie)) == 5 * 8


def test_volumes_that_are_tagged_as_channels_get_advice_that_works(tmp_path):
    masks = np.zeros((2, 6, 20, 20), np.uint8)
    masks[:, 1:4, 5:10, 5:10] = 3
    tifffile.imwrite(tmp_path / "a.tif", masks, imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(cm.InputError, match="axes='TZYX'"):
        centres(tmp_path / "a.tif")
    assert centres(tmp_path / "a.tif", axes="TZYX", images=masks * 9) == [(2, 7, 7)] * 2


def test_outlines_from_other_frames_are_refused(tmp_path):
    masks = np.zeros((12, 50, 50), np.uint8)
    for t in range(12):
        masks[t][disk((25, 25), 5 + t)] = 1
    points = cm.detect(masks, tmp_path / "a.csv", detector="masks", frames="::2")
    with pytest.raises(cm.InputError, match="not where"):
        cm.read_points(tmp_path / "a.csv", labels=masks)
    assert np.array_equal(list(cm.read_points(tmp_path / "a.csv", labels=masks[::2]).labels), list(points.labels))

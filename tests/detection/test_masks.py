import numpy as np
import pandas as pd
import pytest
from skimage.measure import label, regionprops_table

import cellmotion as cm

FILMED = cm.synth(frames=2, count=25, size=(128, 160))


def table(labels, image=None):
    properties = ["centroid", "area"] + (["intensity_mean"] if image is not None else [])
    return pd.DataFrame(regionprops_table(labels, image, properties)).to_numpy()


def test_labels_equal_scikit_image():
    found = cm.detect(FILMED.masks, detector="masks", images=FILMED.movie).to_dataframe().query("frame == 1")
    expected = table(FILMED.masks[1], FILMED.movie[1])
    assert found[["y", "x", "area", "intensity"]].to_numpy() == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(("outside", "inside"), [(0, 255), (False, True), (2, 1), (1, 2), (0.1, 0.9)])
def test_binary_class_and_probability_images(outside, inside):
    binary = FILMED.masks[0] > 0
    found = cm.detect(np.where(binary, inside, outside), detector="masks", pixel_size=2).to_dataframe()
    assert found[["y", "x", "area"]].to_numpy() / [2, 2, 4] == pytest.approx(table(label(binary)), abs=1e-3)
    assert "intensity" not in found


def test_small_objects_can_be_left_out():
    areas = table(FILMED.masks[0])[:, 2]
    assert len(cm.detect(FILMED.masks[0], detector="masks", min_area=190)) == (areas >= 190).sum()


def test_an_image_is_not_a_mask():
    with pytest.raises(cm.InputError, match="not a mask"):
        cm.detect(FILMED.movie, detector="masks")

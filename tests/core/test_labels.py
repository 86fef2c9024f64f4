import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from matplotlib.path import Path as Polygon

import cellmotion as cm
from cellmotion.core.outlines import Outlines
from cellmotion.core.runs import Runs

images = arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, 2, 7]))


@given(images)
def test_runs_paint_their_image_again(image):
    runs = Runs.of(image)
    np.testing.assert_array_equal(runs.painted(runs.values), image)
    assert runs.centroids.tolist() == [
        pytest.approx(np.argwhere(image == v).mean(axis=0).tolist()) for v in runs.values
    ]


@given(images)
def test_outlines_enclose_exactly_their_pixels(image):
    centres, drawn = np.indices(image.shape).reshape(2, -1).T + 0.5, np.zeros_like(image)
    outlines = Outlines.of(image)
    for value, rings in outlines.by_object():
        inside = np.logical_xor.reduce([Polygon(ring).contains_points(centres) for ring in rings])
        drawn[inside.reshape(image.shape)] = value
    np.testing.assert_array_equal(drawn, image)
    assert outlines.area.sum() == np.count_nonzero(image)


def test_labels_index_like_an_array_and_survive_pickling():
    array = np.random.default_rng(0).integers(0, 3, (4, 2, 5, 6)) * 70_000
    labels = pickle.loads(pickle.dumps(cm.Labels.from_frames(iter(array))))
    assert (labels.shape, labels.dtype) == (array.shape, np.uint32)
    for index in -1, (2, 1), slice(1, 3), (slice(None), 0, slice(2, 4)), slice(0):
        np.testing.assert_array_equal(labels[index], array[index])
    np.testing.assert_array_equal(labels, array)
    with pytest.raises(IndexError):
        labels[4]


def test_outlines_are_never_whole_in_memory():
    frame = np.kron(np.arange(64).reshape(8, 8), np.ones((64, 64), np.uint16)).astype(np.uint16)
    masks = np.broadcast_to(frame, (100, *frame.shape))
    cm.detect(masks[:1], detector="masks")  # compiles
    tracemalloc.start()
    points = cm.detect(masks, detector="masks", workers=1)
    assert all((image == frame).all() for image in points.labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < masks.size * 2 / 2


def test_some_rows_have_only_their_own_outlines():
    points = cm.detect(np.array([[[4, 0, 9]], [[9, 4, 0]]]), detector="masks", axes="TYX")
    assert points.take(points.label == 9).labels[:].tolist() == [[[0, 0, 9]], [[9, 0, 0]]]

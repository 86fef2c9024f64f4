"""Arrays of other libraries open lazily, with their axes and scale."""

import dask.array
import numpy as np
import pytest
import xarray
import zarr

import cellmotion as cm

PIXELS = np.arange(2 * 5 * 3 * 6 * 8, dtype=np.uint16).reshape(2, 5, 3, 6, 8)  # C, T, Z, Y, X


@pytest.fixture
def lazy():
    """A Dask array, and the frames of it that were read."""
    reads = []

    def block(block_id):
        reads.append(block_id[1])
        return PIXELS[:, block_id[1], None]

    return dask.array.map_blocks(
        block, chunks=((2,), (1,) * 5, (3,), (6,), (8,)), meta=PIXELS[:0, :0, :0, :0, :0]
    ), reads


def test_xarray_gives_axes_channels_scale_and_times(lazy):
    coordinates = {"channel": ["DAPI", "GFP"], "time": np.array([0, 60, 120, 240, 300], "timedelta64[s]")}
    for axis, size, step in ("z", 3, 2000), ("y", 6, 500), ("x", 8, 500):
        coordinates[axis] = (axis, step * np.arange(size), {"units": "nanometer"})
    movie = cm.open_movie(xarray.DataArray(lazy[0], coordinates, list(coordinates)))
    assert not lazy[1]
    assert (movie.channels, movie.calibration.pixel_size) == (("DAPI", "GFP"), (2, 0.5, 0.5))
    assert (movie.times.tolist(), movie.calibration.time_unit) == ([0, 60, 120, 240, 300], "s")
    np.testing.assert_array_equal(movie[3], PIXELS[:, 3])
    assert set(lazy[1]) == {3}


def test_coordinates_without_a_unit_are_no_calibration():
    movie = cm.open_movie(xarray.DataArray(PIXELS[0, :, 0].T, {"x": np.arange(8) * 0.3}, ["x", "y", "t"]))
    assert (movie.calibration.pixel_size, movie.shape) == (None, (6, 8))
    np.testing.assert_array_equal(movie[1], PIXELS[0, 1, 0])


def test_dask_and_zarr(lazy):
    movie = cm.open_movie(lazy[0], axes="CTZYX")
    assert not lazy[1]
    stored = zarr.create_array({}, data=PIXELS, dimension_names=list("ctzyx"))
    np.testing.assert_array_equal([movie[4], cm.open_movie(stored)[4]], [PIXELS[:, 4]] * 2)


def test_a_bioio_image(lazy):
    from bioio import BioImage
    from bioio.array_like_reader import ArrayLikeReader

    image = BioImage(
        lazy[0], reader=ArrayLikeReader, dim_order="CTZYX", channel_names=["a", "b"], physical_pixel_sizes=[2, 0.5, 0.5]
    )
    movie = cm.open_movie(image)
    assert not lazy[1]
    assert (movie.channels, movie.calibration.pixel_size, movie.calibration.length_unit) == (
        ("a", "b"),
        (2, 0.5, 0.5),
        "um",
    )
    np.testing.assert_array_equal(movie[2], PIXELS[:, 2])

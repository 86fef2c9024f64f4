import numpy as np
import pytest
import tifffile
import zarr

import cellmotion as cm


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 250, shape).astype(dtype)


def pixels(movie):
    return np.array([movie.read(frame) for frame in movie.frames])


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}, {"compression": "zlib"}, {"byteorder": ">"}])
@pytest.mark.parametrize("shape", [(5, 3, 2), (1, 4, 3), (5, 1, 2), (5, 3, 1), (5, 1, 1)])
def test_hyperstacks_keep_every_axis_in_place(tmp_path, kind, shape):
    array = noise(*shape, 16, 24)
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="minisblack", metadata={"axes": "TZCYX"}, **kind)
    expected = array.swapaxes(1, 2)
    assert np.array_equal(pixels(cm.open_movie(tmp_path / "a.tif")), expected[:, :, 0] if shape[1] == 1 else expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("frames", [2, 3, 4, 7])
def test_a_plain_stack_is_time(tmp_path, frames):
    tifffile.imwrite(tmp_path / "a.tif", noise(frames, 16, 24))
    assert np.array_equal(list(cm.open_movie(tmp_path / "a.tif")), noise(frames, 16, 24))


def test_a_file_written_a_frame_at_a_time(tmp_path):
    for frame in noise(5, 16, 24):
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert np.array_equal(list(cm.open_movie(tmp_path / "a.tif")), noise(5, 16, 24))


def test_colour_becomes_three_channels(tmp_path):
    array = noise(5, 16, 24, 4, dtype=np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="rgb")
    for movie in cm.open_movie(tmp_path / "a.tif"), cm.open_movie(array):
        assert movie.channels == ("red", "green", "blue")
        assert np.array_equal(pixels(movie), np.moveaxis(array[..., :3], 3, 1))


def test_lone_depth_is_time_with_a_notice_and_an_override(tmp_path, caplog):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 16, 24), imagej=True, metadata={"axes": "ZYX"})
    assert len(cm.open_movie(tmp_path / "a.tif")) == 6
    assert "axes='ZYX'" in caplog.text
    assert cm.open_movie(tmp_path / "a.tif", axes="zyx").shape == (6, 16, 24)


def test_singleton_axes_shift_nothing(tmp_path):
    array = noise(1, 3, 4, 64, 64)
    tifffile.imwrite(tmp_path / "a.ome.tif", array, photometric="minisblack", metadata={"axes": "TCZYX"})
    assert np.array_equal(pixels(cm.open_movie(tmp_path / "a.ome.tif")), array)
    assert np.array_equal(pixels(cm.open_movie(array, axes="TCZYX")), array)


@pytest.mark.parametrize(
    ("shape", "axes", "read"), [((64, 64, 2), "YXC", (1, 2, 64, 64)), ((5, 6, 9, 8), "TZYX", (5, 1, 6, 9, 8))]
)
def test_ambiguous_shapes_name_the_option(tmp_path, shape, axes, read):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape))
    for source in tmp_path / "a.tif", noise(*shape):
        with pytest.raises(cm.InputError, match=f"`axes`.*{axes}"):
            cm.open_movie(source)
        assert pixels(cm.open_movie(source, axes=axes)).shape == read


@pytest.mark.parametrize("dpi", [72, 96, 300])
def test_a_screens_resolution_is_no_calibration(tmp_path, dpi):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 16, 24), resolution=(dpi, dpi), resolutionunit="inch")
    assert cm.open_movie(tmp_path / "a.tif").calibration.length_unit == "pixel"


def test_calibration_comes_from_the_file_or_from_options(tmp_path):
    metadata = {"axes": "TZYX", "unit": "micron", "spacing": 3, "finterval": 30}
    tifffile.imwrite(tmp_path / "a.tif", noise(2, 5, 16, 24), imagej=True, resolution=(2, 4), metadata=metadata)
    assert cm.open_movie(tmp_path / "a.tif").calibration == cm.Calibration((3, 0.25, 0.5), 30, "um", "s", (15, 4, 12))
    given = cm.open_movie(tmp_path / "a.tif", pixel_size="2,1,1", frame_interval=5).calibration
    assert given == cm.Calibration((2, 1, 1), 5, "um", "min", (10, 16, 24))


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}, {"compression": "zlib"}, {"metadata": None}])
@pytest.mark.parametrize("kept", [0.55, 0.9])
def test_a_truncated_file_names_itself_and_the_frame(tmp_path, kind, kept):
    path = tmp_path / "cut.tif"
    tifffile.imwrite(path, noise(8, 64, 64), **{"metadata": {"axes": "TYX"}} | kind)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(cm.InputError, match=r"cut\.tif.*frame [4-8]|frame [4-8].*cut\.tif"):
        list(cm.open_movie(path))


def test_positions_are_separate_movies(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for k in range(2):
            writer.write(noise(5, 16, 24) + k, metadata={"axes": "TYX"})
    with pytest.raises(cm.InputError, match=r"2 movies.*`position`"):
        cm.open_movie(tmp_path / "a.ome.tif")
    assert np.array_equal(list(cm.open_movie(tmp_path / "a.ome.tif", position=1)), noise(5, 16, 24) + 1)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=version)
    group.create_array("0", data=noise(3, 2, 1, 16, 24))
    units = {"t": "minute", "c": None, "z": "micrometer", "y": "micrometer", "x": "micrometer"}
    dataset = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [5, 1, 2, 0.5, 0.5]}]}
    pyramid = {"multiscales": [{"axes": [{"name": a, "unit": u} for a, u in units.items()], "datasets": [dataset]}]}
    group.attrs.update({"ome": pyramid} if version == 3 else pyramid)
    movie = cm.open_movie(tmp_path / "a.zarr")
    assert np.array_equal(pixels(movie), noise(3, 2, 16, 24))
    assert movie.calibration == cm.Calibration((0.5, 0.5), 5, "um", "min", (8, 12))


def test_part_of_a_movie():
    array = noise(10, 16, 24)
    movie = cm.open_movie(array, frames="2:5", roi="4:12,8:")
    assert movie.frames == (2, 3, 4)
    assert np.array_equal(list(movie), array[2:5, 4:12, 8:])
    thinned = cm.open_movie(array, frames="::3", frame_interval=2)
    assert (thinned.frames, thinned.calibration.frame_interval) == ((0, 1, 2, 3), 6)
    assert np.array_equal(list(thinned), array[::3])
    for bad in ({"frames": "20:30"}, {"roi": "20:30,0:5"}, {"roi": "a"}, {"channel": 1}):
        with pytest.raises(cm.InputError):
            cm.open_movie(array, **bad)


@pytest.mark.parametrize(
    ("name", "position", "shape", "pixel", "seconds"),
    [
        ("example-timelapse.nd2", None, (53, 1, 64, 64), 0.325, 0.5),
        ("CellDivision_T3_Z5_CH2_X240_Y170.czi", None, (3, 2, 5, 170, 240), 0.0906, None),
        ("testdata_2channel_xz.lif", "xzt", (20, 2, 128, 128), 0.1403, 0.53),
        ("multi-channel-time-series.ome.tif", None, (7, 3, 167, 439), None, None),
        ("181003_multi_pos_time_course_1_MMStack.ome.tif", 1, (10, 1, 256, 256), 5.2304, 5),
    ],
)
def test_files_from_microscopes(data, name, position, shape, pixel, seconds):
    movie = cm.open_movie(data / "formats" / "images" / name, position=position)
    view = movie.calibration
    assert pixels(movie).shape == shape
    assert pixels(movie).std() > 0
    assert (view.pixel_size and view.pixel_size[-1]) == (pixel and pytest.approx(pixel, rel=0.01))
    if seconds:
        assert view.frame_interval / {"s": 1, "ms": 1000}[view.time_unit] == pytest.approx(seconds, rel=0.01)


def test_czi_pixels_equal_the_librarys(data):
    import czifile

    path = next((data / "formats" / "images").glob("*.czi"))
    assert np.array_equal(pixels(cm.open_movie(path)), czifile.imread(path).squeeze())

"""Sets of files, recorded times, colours, and the formats that are not TIFF."""

import logging
import pickle
import uuid
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image
from scipy import ndimage

import cellmotion as cm
from cellmotion.plots.frames import Display
from cellmotion.report.player import player_data


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 250, shape).astype(dtype)


def pixels(movie):
    return np.array([movie.read(frame) for frame in movie.frames])


def test_micro_manager_files_of_two_acquisitions(tmp_path):
    for k, name in enumerate(["control", "drug"]):
        tifffile.imwrite(tmp_path / f"{name}_MMStack_Pos0.ome.tif", noise(5, 16, 24) + k, metadata={"axes": "TYX"})
    found = cm.inspect(tmp_path).movies
    assert [movie[0].min() - noise(5, 16, 24)[0].min() for movie in found.values()] == [0, 1]


@pytest.mark.parametrize("companion", [False, True])
def test_one_ome_set_in_four_files(tmp_path, companion):
    array, files = (
        noise(2, 2, 16, 24),
        {(t, c): (f"a_{2 * t + c}.ome.tif", uuid.uuid4().urn) for t in (0, 1) for c in (0, 1)},
    )
    links = "".join(
        f'<TiffData FirstT="{t}" FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="{name}">{urn}</UUID></TiffData>'
        for (t, c), (name, urn) in files.items()
    )
    image = (
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="24" SizeY="16" '
        'SizeZ="1" SizeC="2" SizeT="2" PhysicalSizeX="0.5" PhysicalSizeY="0.5" TimeIncrement="3">'
        f'<Channel ID="Channel:0" Name="a" Color="-16776961"/><Channel ID="Channel:1" Name="b" Color="65535"/>{links}'
        "</Pixels></Image>"
    )
    document = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'
    stub = '<BinaryOnly MetadataFile="a.companion.ome" UUID="urn:uuid:1"/>'
    for place, (name, urn) in files.items():
        xml = document.format(urn, stub if companion else image)
        tifffile.imwrite(tmp_path / name, array[place], description=xml, metadata=None)
    sources = [tmp_path, tmp_path / "a_2.ome.tif", tmp_path / "*.tif"]
    if companion:
        sources.append(tmp_path / "a.companion.ome")
        sources[-1].write_text(document.format("urn:uuid:1", image))
    for source in sources:
        (movie,) = cm.inspect(source).movies.values()
        assert np.array_equal(pixels(movie), array)
        assert (movie.calibration.pixel_size, movie.calibration.frame_interval) == ((0.5, 0.5), 3)
        assert (movie.channels, movie.colours) == (("a", "b"), ((255, 0, 0), (0, 0, 255)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("ends", [(5, 10, 12), (1, 4, 12), (4, 8, 11, 12), (6, 12)])
def test_a_tiff_appended_in_batches(tmp_path, ends):
    for batch in np.split(noise(12, 16, 24), ends[:-1]):
        tifffile.imwrite(tmp_path / "a.tif", batch.squeeze(), append=True)
    if ends == (6, 12):  # these may be two volumes
        with pytest.raises(cm.InputError, match=r"TZYX or TYX"):
            cm.open_movie(tmp_path / "a.tif")
    movie = cm.open_movie(tmp_path / "a.tif", axes="TYX" if ends == (6, 12) else None)
    assert np.array_equal(list(movie), noise(12, 16, 24))


def test_a_page_of_another_size_is_named(tmp_path, caplog):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 16, 24))
    tifffile.imwrite(tmp_path / "a.tif", noise(7, 9), append=True)
    assert len(cm.open_movie(tmp_path / "a.tif")) == 5
    assert "(7, 9)" in caplog.text


@pytest.mark.parametrize("seconds", [np.arange(20) * 4, np.cumsum([0] + [60] * 11 + [360] * 8)])
def test_recorded_times_win_over_planned_ones(tmp_path, seconds):
    metadata = {"axes": "TYX", "TimeIncrement": 1, "Plane": {"DeltaT": seconds.tolist()}}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(20, 16, 24), metadata=metadata)
    assert cm.open_movie(tmp_path / "a.ome.tif").times.tolist() == seconds.tolist()


def test_recorded_times_of_real_files(data, monkeypatch):
    import nd2

    images = data / "formats" / "images"
    with tifffile.TiffFile(path := next(images.glob("*MMStack*"))) as file:
        records = [page.tags["MicroManagerMetadata"].value for page in file.pages]
    for position in 0, 1:
        elapsed = np.array([r["ElapsedTime-ms"] for r in records if r["PositionIndex"] == position])
        assert cm.open_movie(path, position=position).times == pytest.approx(elapsed - elapsed[0])
    leica = cm.open_movie(images / "testdata_2channel_xz.lif", position="xzt")
    assert (leica.times[1], leica.taken_from["times"]) == (pytest.approx(0.53), "the file's recorded times")
    assert leica.colours[0] == (0, 255, 0)
    zeiss = cm.open_movie(next(images.glob("*.czi")))
    assert zeiss.taken_from["times"] == "the file's recorded times"

    seconds, recorded = np.cumsum([0] + [1] * 30 + [6] * 22), nd2.ND2File.frame_metadata

    def in_two_phases(file, index):
        frame = recorded(file, index)
        frame.channels[0].time.relativeTimeMs = 1e3 * seconds[index]
        return frame

    monkeypatch.setattr(nd2.ND2File, "frame_metadata", in_two_phases)
    assert cm.open_movie(images / "example-timelapse.nd2").times.tolist() == seconds.tolist()


def test_position_2_among_eleven_zarr_series(tmp_path):
    root = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
    for k in range(12):
        group = root.create_group(str(k))
        group.create_array("0", shape=(2, 8, 8), dtype="u1")[:] = k
        group.attrs["multiscales"] = [{"axes": list("tyx"), "datasets": [{"path": "0"}]}]
    assert cm.open_movie(tmp_path / "a.zarr", position=2)[0].max() == 2


def test_imagejs_calibration(tmp_path):
    metadata = {"axes": "TZYX", "unit": "um"}
    options = {"imagej": True, "metadata": metadata, "resolution": (20000, 20000), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.tif", noise(2, 5, 16, 24), **options)
    assert cm.open_movie(tmp_path / "a.tif").calibration.pixel_size == (1, 0.5, 0.5)


def test_a_composite_keeps_its_colours_and_gets_a_legend(tmp_path):
    array = np.zeros((2, 2, 16, 24), np.uint8)
    array[:, 0, :, :12] = array[:, 1, :, 12:] = 200
    tables = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in ([1, 0, 0], [0, 1, 0])]
    metadata = {"axes": "TCYX", "mode": "composite", "LUTs": tables, "Labels": ["G1", "S"] * 2}
    tifffile.imwrite(tmp_path / "a.tif", array, imagej=True, metadata=metadata)
    movie = cm.open_movie(tmp_path / "a.tif")
    assert np.asarray(Display(movie).picture(0))[0, [0, -1]].tolist() == [[255, 0, 0], [0, 255, 0]]
    tracks = cm.Tracks(frame=[0, 1], position=np.ones((2, 2)), track=[0, 0])
    assert player_data(tracks, movie)["legend"] == [("G1", "#ff0000"), ("S", "#00ff00")]


@pytest.mark.parametrize("compression", ["plain", "zstd0", "zstd1"])
@pytest.mark.parametrize(("samples", "dtype"), [(1, "uint16"), (3, "uint8"), (3, "uint16")])
def test_czi_as_zeiss_writes_it(compression, samples, dtype):
    """The files are from tools/write_czi.py."""
    array = (np.arange(2 * 3 * 6 * 8 * samples) * 251).astype(dtype).reshape(2, 3, 6, 8, samples)
    path = Path(__file__).parent / "czi" / f"{compression}-{samples}-{dtype}.czi"
    found = cm.inspect(path).movies
    assert list(found) == [f"{path.name} phase 0", f"{path.name} phase 1"]
    assert np.array_equal([pixels(movie) for movie in found.values()], np.moveaxis(array, -1, 2))


def drifting(frames):
    texture = ndimage.gaussian_filter(noise(64, 200).astype(float), 2)
    texture = (texture - texture.min()) / np.ptp(texture) * 255
    return np.array([texture[:, 3 * t : 3 * t + 96] for t in range(frames)], np.uint8)


@pytest.mark.parametrize("shown", [1, 2, 3])
@pytest.mark.parametrize("kind", ["png", "avi", "mp4"])
def test_videos_and_their_dumps_show_each_picture_once(tmp_path, caplog, kind, shown):
    import imageio_ffmpeg

    true = drifting(12)
    source = tmp_path if kind == "png" else tmp_path / f"a.{kind}"
    if kind == "png":
        for k, frame in enumerate(true.repeat(shown, axis=0)):
            Image.fromarray(frame).save(tmp_path / f"scene{k + 1:05}.png")
    else:
        codec = {"avi": "mjpeg", "mp4": "libx264"}[kind]
        writer = imageio_ffmpeg.write_frames(str(source), (96, 64), "gray", "yuvj420p", codec=codec, quality=9)
        for frame in None, *true.repeat(shown, axis=0):
            writer.send(frame)
        writer.close()
    movie = cm.open_movie(source)
    assert (movie.frames, movie.calibration.frame_interval) == (tuple(range(12)), None)
    assert np.abs(np.array([movie[k] for k in range(11, -1, -1)], float) - true[::-1]).mean() < 3
    assert ("repeat the picture" in caplog.text) == (shown > 1)
    assert len(cm.open_movie(source, keep_repeats=True)) == 12 * shown


def test_masks_of_resting_cells_are_no_repeats(tmp_path):
    masks = np.zeros((8, 30, 30), np.uint8)
    masks[:4, 5:15, 5:15] = masks[4:, 6:16, 5:15] = 1
    tifffile.imwrite(tmp_path / "a.tif", masks)
    assert len(cm.open_movie(tmp_path / "a.tif")) == 8


@pytest.mark.parametrize("kind", ["npy", "npz", "frames.npz", "h5", "ilastik.h5", "folder", "palette"])
def test_masks_in_array_files(tmp_path, kind):
    import h5py

    masks = np.zeros((12, 30, 40), np.uint8)
    for t in range(12):
        masks[t, 5:15, t : t + 10], masks[t, 18:28, 20:30] = 7, 9
    path = tmp_path / f"a.{kind}"
    if kind == "npy":
        np.save(path, masks)
    elif kind.endswith("npz"):
        np.savez(path, *(masks if kind == "frames.npz" else [masks]))
    elif kind.endswith("h5"):
        with h5py.File(path, "w") as file:
            stored = file.create_dataset("a/b", data=masks if kind == "h5" else masks.swapaxes(1, 2)[..., None])
            if kind != "h5":
                stored.attrs["axistags"] = '{"axes": [{"key": "t"}, {"key": "x"}, {"key": "y"}, {"key": "c"}]}'
    else:
        path.mkdir()
        for t, frame in enumerate(masks):
            picture = Image.fromarray(frame)
            picture.putpalette(noise(768, dtype=np.uint8).tobytes())
            picture.save(path / f"{t}.png") if kind == "palette" else np.save(path / f"{t}.npy", frame)
    assert np.array_equal(list(cm.detect(path, detector="masks").labels), masks)


def test_an_array_file_is_never_unpickled(tmp_path, monkeypatch):
    np.save(tmp_path / "a_seg.npy", {"masks": noise(8, 8)})
    np.savez(tmp_path / "a.npz", {"masks": noise(8, 8)})
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    for name in "a_seg.npy", "a.npz":
        with pytest.raises(cm.InputError, match="Save the masks alone"):
            cm.open_movie(tmp_path / name)


def test_a_run_starts_by_saying_what_it_understood(tmp_path, caplog):
    masks = np.zeros((4, 30, 40), np.uint8)
    masks[:, 5:15, 5:15] = 1
    tifffile.imwrite(tmp_path / "a.tif", masks, imagej=True, metadata={"axes": "TYX", "finterval": 30})
    with caplog.at_level(logging.INFO, "cellmotion"):
        cm.run(tmp_path / "a.tif", tmp_path / "out", detector="masks", pixel_size=0.5)
    assert caplog.messages[0] == (
        "1 movie of 4 frames, 1 channel and 1 plane of 30 x 40 pixels, from the TIF file; "
        "0.5 µm a pixel, from `pixel_size`; 30 s apart, from the file's planned interval."
    )


def test_arrays_are_sorted_by_their_names_as_files_are(tmp_path):
    np.savez(tmp_path / "a.npz", **{f"FOV{f}/T{t}": np.full((8, 8), 10 * f + t) for f in (0, 1) for t in (0, 1, 3)})
    found = cm.inspect(tmp_path / "a.npz").movies.values()
    assert [{t: movie.read(t).max() for t in movie.frames} for movie in found] == [
        {0: 0, 1: 1, 3: 3},
        {0: 10, 1: 11, 3: 13},
    ]


def test_frames_that_tifffile_calls_channels_or_images(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(20, 16, 24), imagej=True)
    with tifffile.TiffWriter(tmp_path / "b.ome.tif") as writer:
        for frame in noise(20, 16, 24):
            writer.write(frame)
    for name in "a.tif", "b.ome.tif":
        assert np.array_equal(list(cm.open_movie(tmp_path / name)), noise(20, 16, 24))


@pytest.mark.parametrize("rate", [1, 7, 10, 20, 25])
def test_a_video_whose_rate_was_raised_unevenly(tmp_path, rate):
    import imageio_ffmpeg

    writer = imageio_ffmpeg.write_frames(
        str(tmp_path / "a.mp4"), (96, 64), "gray", fps=rate, output_params=["-r", "25"]
    )
    for frame in None, *drifting(30):
        writer.send(frame)
    writer.close()
    assert len(cm.open_movie(tmp_path / "a.mp4")) == 30

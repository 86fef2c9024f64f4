"""Plates as exporters name them. The names here are written from each exporter's format, not from our table."""

import re
import uuid
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.io.names.parts import name_sets
from cellmotion.io.names.schemes import SCHEMES

DYES = ["DAPI", "GFP"]
MINUTES = 50


def well(r, c, digits=2):
    return f"{'ABCDEFGH'[r - 1]}{c:0{digits}}"


def elapsed(t):
    return f"00d{t * MINUTES // 60:02}h{t * MINUTES % 60:02}m"


# Row, column, field, plane and channel count from 1, and time from 0.
WRITERS = {
    "Operetta": lambda r, c, f, t, z, k: f"Images/r{r:02}c{c:02}f{f:02}p{z:02}-ch{k}sk{t + 1}fk1fl1.tiff",
    "Columbus": lambda r, c, f, t, z, k: f"{r:03}{c:03}-{f}-{t + 1:03}{z:03}{k:03}.tif",
    "Incucyte": lambda r, c, f, t, z, k: f"VID12_{DYES[k - 1]}_{well(r, c, 1)}_{f}_{elapsed(t)}.tif",
    "ImageXpress": lambda r, c, f, t, z, k: (
        f"TimePoint_{t + 1}/ZStep_{z}/plate_{well(r, c)}_s{f}_w{k}"
        f"{str(uuid.uuid5(uuid.NAMESPACE_OID, str((r, c, f, t, z, k)))).upper()}.TIF"
    ),
    "Cytation": lambda r, c, f, t, z, k: f"{well(r, c, 1)}_02_{k}_{f}Z{z - 1}_{DYES[k - 1]}_{t + 1:03}.tif",
    "CellVoyager": lambda r, c, f, t, z, k: f"p1_{well(r, c)}_T{t + 1:04}F{f:03}L01A{k:02}Z{z:02}C{k:02}.tif",
    "CQ1": lambda r, c, f, t, z, k: f"W{12 * r + c:04}F{f:04}T{t + 1:04}Z{z:03}C{k}.tif",
    "EVOS": lambda r, c, f, t, z, k: f"scan_Plate_R_p{t:02}_z{z - 1:02}_0_{well(r, c)}f{f - 1:02}d{k - 1}.TIF",
    "Cellomics": lambda r, c, f, t, z, k: f"scan_i3t{t + 1:03}{well(r, c)}f{f - 1:02}d{k - 1}.TIF",
    "IN Cell": lambda r, c, f, t, z, k: (
        f"{well(r, c)[0]} - {c}(fld {f} wv {DYES[k - 1]} - {DYES[k - 1]} z {z} "
        f"time {t + 1} - {t * MINUTES * 60000} ms).tif"
    ),
    "ScanR": lambda r, c, f, t, z, k: (
        f"data/{well(r, c, 1)}--W{12 * r + c:05}--P{f:05}--Z{z - 1:05}--T{t:05}--{DYES[k - 1]}.tif"
    ),
    "Keyence": lambda r, c, f, t, z, k: (
        f"W{12 * r + c:03}/cells_W{12 * r + c:03}_P{f:05}_T{t + 1:04}_Z{z:03}_CH{k}.tif"
    ),
    "MetaMorph": lambda r, c, f, t, z, k: f"{well(r, c)}/exp1_w{k}{DYES[k - 1]}_s{f}_t{t + 1}.TIF",
    "Micro-Manager 1.4": lambda r, c, f, t, z, k: f"{well(r, c, 1)}-Site_{f}/img_{t:09}_{DYES[k - 1]}_{z - 1:03}.tif",
    "Micro-Manager 2": lambda r, c, f, t, z, k: (
        f"{well(r, c, 1)}-Site_{f}/img_channel{k - 1:03}_position{f:03}_time{t:09}_z{z - 1:03}.tif"
    ),
    "Leica screener": lambda r, c, f, t, z, k: (
        f"image--L{t:04}--S00--U{r:02}--V{c:02}--J08--E00--O00--X{f:02}--Y00--T{t:04}--Z{z:02}--C{k - 1:02}.tif"
    ),
    "LAS X": lambda r, c, f, t, z, k: f"a_{well(r, c, 1)}_Position{f:03}_t{t:02}_z{z - 1}_ch{k - 1:02}.tif",
    "Olympus": lambda r, c, f, t, z, k: f"{well(r, c)}_{f:02}.oif.files/s_C{k:03}Z{z:03}T{t + 1:03}.tif",
    "ZEN": lambda r, c, f, t, z, k: f"{well(r, c, 1)}_s{f}t{t + 1:02}z{z}c{k}_ORG.tif",
    "Nikon": lambda r, c, f, t, z, k: f"Well{well(r, c)}_expt{t + 1:02}xy{f}z{z}c{k}.tif",
    "by hand": lambda r, c, f, t, z, k: f"{well(r, c, 1)} site {f} z{z} {DYES[k - 1]} {t:04}.tif",
}
FLAT = {"Incucyte", "Cellomics", "MetaMorph"}
TIMED = {"Incucyte", "IN Cell"}
NUMBERED_WELLS = {"CQ1", "Keyence", "Leica screener"}


def some_of(values, most):
    return st.lists(st.sampled_from(values), min_size=1, max_size=most, unique=True)


@pytest.mark.parametrize("exporter", WRITERS)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_each_image_of_a_plate_lands_in_its_place(exporter, data):
    wells = data.draw(some_of(list(product((2, 3, 4), (2, 3, 11))), 3))
    fields, channels = data.draw(some_of([1, 2, 10], 2)), range(1, 1 + data.draw(st.integers(1, 2)))
    planes, times = range(1, 2 if exporter in FLAT else 1 + data.draw(st.integers(1, 3))), range(6)
    movies = [(*one, field) for one in wells for field in fields]
    # The first movie is whole. Any other may lack one time point, and one image of another.
    lost = {movie: data.draw(st.tuples(*[st.sampled_from([None, *times])] * 2)) for movie in movies[1:]}
    with TemporaryDirectory() as folder:
        files = []
        for movie, t, z, k in product(movies, times, planes, channels):
            all_of, part_of = lost.get(movie, (None, None))
            if t != all_of and (t, z, k) != (part_of, 1, 1):
                files.append(file := Path(folder, WRITERS[exporter](*movie, t, z, k)))
                file.parent.mkdir(parents=True, exist_ok=True)
                tifffile.imwrite(file, np.tile(np.array([*movie, t, z, k], np.uint16), (6, 1)))
        source = data.draw(st.sampled_from([folder, data.draw(st.permutations(files))]))
        found = cm.inspect(source).movies
        assert len(found) == len(movies)
        for name, movie in found.items():
            place = tuple(movie.read(movie.frames[0]).reshape(-1, 6)[0, :3].tolist())
            movies.remove(place)
            assert movie.frames == tuple(t for t in times if t not in lost.get(place, ()))
            for t in movie.frames:
                stored = movie.read(t)[..., 0, :].reshape(len(channels), len(planes), 6)
                assert stored.tolist() == [[[*place, t, z, k] for z in planes] for k in channels]
            if exporter in TIMED:
                assert movie.times.tolist() == [t * MINUTES for t in movie.frames]
            if len(wells) > 1 and exporter not in NUMBERED_WELLS:
                assert re.search(rf"{well(*place[:2])[0]}0?{place[1]}(?!\d)", name)


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme.name)
def test_no_scheme_hides_another(scheme):
    assert name_sets([f"{scheme.example}.tif"], None)[0][0].scheme is scheme

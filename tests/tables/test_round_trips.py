import tempfile
import zipfile
from pathlib import Path

import geff
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.core.tracks import join_movies


@st.composite
def lineages(draw):
    """With gaps, divisions, merges, lone children, shared detections and measured columns."""
    rng, ndim = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.sampled_from([2, 3]))
    ids = rng.choice(99, rng.integers(1, 8), replace=False)
    frames = {int(k): np.unique(rng.integers(0, 4, rng.integers(1, 5))) + rng.integers(3) * 4 for k in ids}
    earlier = {
        k: [j for j in sorted(frames) if frames[j][-1] < own[0] and rng.random() < 0.5] for k, own in frames.items()
    }
    size = sum(map(len, frames.values()))
    view = draw(st.sampled_from([cm.Calibration(), cm.Calibration(None, 2.5, "um", "min", (40,) * ndim, (1,) * ndim)]))
    return cm.Tracks(
        track=np.repeat(ids, [len(own) for own in frames.values()]),
        frame=np.concatenate(list(frames.values())),
        position=rng.uniform(5, 35, (size, ndim)),
        detection=rng.integers(-1, size, size),
        filled=rng.random(size) < 0.2,
        confidence=np.where(rng.random(size) < 0.3, np.nan, rng.random(size)),
        measured={"area": rng.random(size) * 50, "Mean (ch 1)": np.where(rng.random(size) < 0.3, np.nan, 7.5)},
        parents={k: tuple(parents) for k, parents in earlier.items()},
        calibration=view,
    )


def round_trip(tracks, name):
    with tempfile.TemporaryDirectory() as folder:
        cm.write_tracks(tracks, Path(folder) / name)
        return cm.read_tracks(Path(folder) / name)


def same(a, b):
    pd.testing.assert_frame_equal(a.to_dataframe(), b.to_dataframe(), check_dtype=False, check_like=True, rtol=1e-12)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.parquet", "a.xlsx", "a.geff", "a.xml"])
@settings(max_examples=15)
@given(lineages())
def test_everything_survives(name, tracks):
    same(round_trip(tracks, name), tracks)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.geff"])
def test_text_and_movies_survive(name):
    notes = {"note": np.array(["=1+1", 'a "b", c\né'], object)}
    one = cm.Tracks(track=[1, 1], frame=[0, 1], position=[[0, 1], [2, 3]], measured=notes)
    both = join_movies({"{=SUM(A1)}": one, "<b>Zoë</b>": one})
    same(round_trip(both, name), both)


def test_a_workbook_holds_no_formula(tmp_path):
    cm.write_tracks(
        pd.DataFrame({"track": 1, "frame": [0, 1], "y": 0, "x": 0, "=a": ["=1+1", "{=2}"]}), tmp_path / "a.xlsx"
    )
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"=1+1" in sheet
    assert b"<f" not in sheet


@settings(max_examples=15)
@given(lineages())
def test_challenge_folders_keep_cells_and_links(tracks):
    tracks = cm.Tracks(
        track=tracks.track,
        frame=tracks.frame,
        position=tracks.position % 3 + 10 * tracks.index[:, None] + 5,
        parents={child: parents[:1] for child, parents in tracks.parents.items()},
    )
    scores = cm.evaluate(round_trip(tracks, "folder"), tracks, radius=0.6).scores
    assert scores["f1"] == 1
    assert not scores["link_errors"] > 0


DIVIDING = cm.synth(frames=10, count=12, size=(100, 120), mitosis=0.06, pixel_size=0.5, frame_interval=3).truth


def test_the_geff_library_validates_ours(tmp_path):
    from geff.validate.data import ValidationConfig

    cm.write_tracks(DIVIDING, tmp_path / "a.geff")
    graph, metadata = geff.read(tmp_path / "a.geff", data_validation=ValidationConfig(graph=True, tracklet=True))
    assert sum(degree == 2 for _, degree in graph.out_degree) == len(DIVIDING.mothers) > 0
    assert [axis.unit for axis in metadata.axes] == ["minute", "micrometer", "micrometer"]


def test_traccuracy_loads_our_challenge_folder(tmp_path, caplog):
    from traccuracy.loaders import load_ctc_data

    cm.write_tracks(DIVIDING, tmp_path / "res")
    graph = load_ctc_data(str(tmp_path / "res"), str(tmp_path / "res" / "res_track.txt"), run_checks=True)
    assert (len(graph.nodes), len(graph.edges)) == (len(DIVIDING), len(DIVIDING.links[0]))
    assert "cannot hold" in caplog.text
    assert cm.read_tracks(tmp_path / "res").calibration.pixel_size == (0.5, 0.5)


def test_65537_tracks_get_wider_labels(tmp_path):
    position = 3.0 * np.column_stack(np.divmod(np.arange(65537), 256))
    cm.write_tracks(cm.Tracks(track=np.arange(65537), frame=np.zeros(65537), position=position), tmp_path / "res")
    assert len(np.unique(tifffile.imread(tmp_path / "res" / "mask000.tif"))) == 65538


def test_a_folder_of_other_files_is_never_replaced(tmp_path, cli):
    cm.write_tracks(DIVIDING, tmp_path / "a.csv")
    for name in "thesis", "thesis.geff":
        (tmp_path / name).mkdir()
        (tmp_path / name / "draft.txt").write_text("mine")
        assert cli("convert", tmp_path / "a.csv", tmp_path / name)[0] == 2
        assert (tmp_path / name / "draft.txt").read_text() == "mine"


def test_to_napari():
    layer = DIVIDING.to_napari()
    assert np.allclose(layer["data"] * [1, *layer["scale"]], DIVIDING.to_dataframe()[["track", "frame", "y", "x"]])
    assert sorted(parent for (parent,) in layer["graph"].values()) == sorted(p for (p,) in DIVIDING.parents.values())
    assert {len(values) for values in layer["features"].values()} == {len(DIVIDING)}

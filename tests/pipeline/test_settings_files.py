import numpy as np
import pandas as pd
import pytest
from helpers import BLOB

import cellmotion as cm


def test_a_parameter_keeps_its_capital_letter(tmp_path):
    (tmp_path / "s.toml").write_text("agents = 20\n[simulate]\nC = 3.5")
    stored, given = cm.simulate("dorsogna", settings=tmp_path / "s.toml"), cm.simulate("dorsogna", agents=20, C=3.5)
    np.testing.assert_array_equal(stored.position, given.position)


def test_one_calibration_serves_a_movie_and_the_tables_made_from_it(design, tmp_path):
    (tmp_path / "s.toml").write_text("pixel-size = 0.5\nframe-interval = 3")
    result = cm.run(tmp_path / "a.tif", tmp_path / "out", settings=tmp_path / "s.toml", frames="0:6:2", **BLOB)
    for settings in tmp_path / "s.toml", tmp_path / "out/run.json":
        tracks = cm.link(tmp_path / "out/points.csv", settings=settings)
        np.testing.assert_array_equal(tracks.position, result.tracks.position)
        assert tracks.calibration.frame_interval == 6
    with pytest.raises(cm.InputError, match="already in um"):
        cm.link(tmp_path / "out/points.csv", pixel_size=0.5)


def test_corrections_made_in_pixels_hold_once_the_movie_is_calibrated(design, tmp_path):
    first, second = cm.run(tmp_path / "a.tif", tmp_path / "out", **BLOB).tracks.position[:2]
    columns = ["frame", "y", "x", "next_frame", "next_y", "next_x", "link", "length_unit"]
    cut = pd.DataFrame([[0, *first, 1, *second, "never", "px"]], columns=columns)
    assert cm.run(tmp_path / "a.tif", tmp_path / "out", corrections=cut, pixel_size=3, **BLOB).summary["tracks"] == 17


def test_calibration_converts_velocities():
    tracks = cm.read_tracks(cm.simulate("brownian", agents=5, box=(1e6, 1e6)), pixel_size=2, frame_interval=5)
    moved = np.diff(tracks.position[:, 1])[tracks.steps] / 5
    np.testing.assert_allclose(tracks.measured["vx"][tracks.steps + 1], moved, atol=1e-8)

from dataclasses import replace

import numpy as np
import pytest

import cellmotion as cm
from cellmotion.report import player

NAME = "<img src=x onerror=alert(1)> Zoë & </script> $a_b$"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    movie = cm.synth(frames=8, size=(160, 200), count=12, pixel_size=0.5, frame_interval=4).movie
    return cm.run(replace(movie, name=NAME), tmp_path_factory.mktemp("report"))


def screen_position(page, result, row):
    """Where a row must be drawn, worked out from the size of the canvas alone."""
    box = page.locator("#view").bounding_box()
    scale = min(box["width"] / 200, box["height"] / 160)
    y, x = (result.tracks.pixels[row] + 0.5 - [80, 100]) * scale
    return box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y


def test_names_stay_text_and_figures_load(result, open_page):
    page = open_page(result.folder / "report.html")
    assert page.inner_text("h1") == NAME
    assert "µm/min" in page.inner_text(".facts")
    assert page.evaluate("document.images.length > 4 && [...document.images].every(i => i.naturalWidth > 0)")


def test_slider_hover_zoom_and_play(result, open_page):
    page = open_page(result.folder / "report.html")
    page.locator("#slider").fill("5")
    page.locator("#clock", has_text="Frame 5 · 20 min").wait_for()
    tracks = result.tracks
    row = next(r for r in np.flatnonzero(tracks.frame == 5) if tracks.track[r - 1] == tracks.track[r + 1])
    page.mouse.move(*screen_position(page, result, row))
    cell, speed = page.inner_text("#tooltip").splitlines()[:2]
    assert cell == f"Cell {tracks.track[row]}"
    expected = np.linalg.norm(tracks.position[row + 1] - tracks.position[row - 1]) / 8
    assert float(speed.split()[1]) == pytest.approx(expected, rel=0.01)
    before = page.locator("#view").screenshot()
    page.click("#zoom-in")
    assert page.locator("#view").screenshot() != before
    page.click("#play")
    page.locator("#clock", has_text="Frame 1 ").wait_for()


def test_a_long_noisy_movie_keeps_to_the_budget(monkeypatch):
    monkeypatch.setattr(player, "PICTURE_BYTES", 200_000)
    monkeypatch.setattr(player, "MOST_FRAMES", 10)
    filmed = cm.synth(frames=25, size=(400, 400), brightness=10)
    data = player.player_data(filmed.truth, filmed.movie)
    assert data["frames"] == list(range(0, 25, 3))
    assert sum(map(len, data["pictures"])) < 200_000 * 4 / 3 + 1000

import subprocess
import sys
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points, walkers
from PIL import Image

import cellmotion as cm
from cellmotion.report import player
from cellmotion.report.page import Page, render_page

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
    # A frame shows too briefly to be polled for, so every reading of the clock is kept.
    page.locator("#clock").evaluate(
        "c => { window.seen = []; new MutationObserver(() => seen.push(c.textContent)).observe(c, {childList: true}) }"
    )
    page.click("#play")
    for _ in range(600):
        if any("Frame 1 " in text for text in page.evaluate("seen")):
            break
        page.wait_for_timeout(50)
    assert any("Frame 1 " in text for text in page.evaluate("seen"))


def test_a_long_noisy_movie_keeps_to_the_budget(monkeypatch):
    monkeypatch.setattr(player, "PICTURE_BYTES", 200_000)
    monkeypatch.setattr(player, "MOST_FRAMES", 10)
    filmed = cm.synth(frames=25, size=(400, 400), brightness=10)
    data = player.player_data(filmed.truth, filmed.movie)
    assert data["frames"] == list(range(0, 25, 3))
    assert sum(map(len, data["pictures"])) < 200_000 * 4 / 3 + 1000


def test_clicks_in_the_player_become_corrections_that_a_new_run_obeys(tmp_path, open_page):
    movie = cm.synth(frames=8, size=(160, 200), count=12, pixel_size=0.5, mitosis=0).movie
    first = cm.run(movie, tmp_path / "first")
    page, tracks = open_page(first.folder / "report.html"), first.tracks
    row = next(r for r in np.flatnonzero(tracks.frame == 3) if tracks.track[r - 3] == tracks.track[r + 3])
    for k in row, row + 1:
        page.locator("#slider").fill(str(tracks.frame[k]))
        page.locator("#clock", has_text=f"Frame {tracks.frame[k]}").wait_for()
        page.locator("#view").scroll_into_view_if_needed()
        page.mouse.click(*screen_position(page, first, k))
    page.click("#must-not")
    page.reload()
    page.locator("#corrections", has_text="frame 3 to 4: not linked").wait_for()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "corrections.csv")
    second = cm.run(movie, tmp_path / "second", corrections=tmp_path / "corrections.csv")
    assert tuple(tracks.detection[row : row + 2]) in links_of(tracks) - links_of(second.tracks)
    assert "frame 3 to 4: not linked" in open_page(second.folder / "report.html").inner_text("#corrections")


def test_the_most_doubtful_link_is_a_click_away_and_lineages_are_drawn(tmp_path, open_page):
    movie = cm.synth(frames=16, size=(160, 200), count=40, step=(4, 10), turn=(0, 180), mitosis=0.03, variety=0.2).movie
    result = cm.run(movie, tmp_path)
    page, seen = open_page(tmp_path / "report.html"), result.tracks.observed()
    worst = np.nanargmin(seen.confidence)
    page.locator("#doubts button").first.click()
    page.locator("#picked", has_text=f"and cell {seen.track[worst]} in frame {seen.frame[worst]}").wait_for()
    page.locator("#clock", has_text=f"Frame {seen.frame[worst]}").wait_for()
    assert (tmp_path / "figures" / "lineages.svg").exists()


@pytest.mark.parametrize("kind", ["gif", "mp4"])
def test_the_overlay_as_a_video(tmp_path, kind):
    cm.run(cm.synth(frames=5, size=(101, 121), count=8).movie, tmp_path, video=kind)
    frames = imageio_ffmpeg.read_frames(str(tmp_path / f"overlay.{kind}"))
    width, height = next(frames)["size"]
    pictures = [np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in frames]
    assert len(pictures) >= 5
    assert (np.ptp(pictures[-1], axis=2) > 80).sum() > 100


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    movie = cm.synth(frames=14, size=(160, 200), count=12, mitosis=0.04, seed=1).movie
    return cm.run(movie, tmp_path_factory.mktemp("families"))


def test_search_tree_divisions_and_plot_by_keyboard(families, open_page):
    page, tracks = open_page(families.folder / "report.html"), families.tracks
    mother = tracks.mothers[0]
    daughters = [track for track, parents in tracks.parents.items() if parents == (mother,)]
    page.focus("#view")
    page.keyboard.press("/")
    page.keyboard.type(f"{daughters[0]}\n")
    page.locator("#clock", has_text=f"Frame {tracks.frame[tracks.track == daughters[0]].min()}").wait_for()
    assert {str(one) for one in (mother, *daughters)} <= set(page.locator("#tree text").all_text_contents())
    colours = {one.get_attribute("stroke") for one in page.locator("#tree path").all()}
    assert colours == {page.evaluate("player.colourOf(player.picked[0])")}
    page.locator(f"#tree [data-track='{mother}']").press("Enter")
    page.locator("#clock", has_text=f"Frame {tracks.frame[tracks.track == mother].max()}").wait_for()
    page.get_by_role("tab", name="Divisions").press("Enter")
    assert page.locator("#divisions button").count() == len(tracks.mothers)
    page.get_by_role("tab", name="Cell").press("Enter")
    page.select_option("#plotted", "area")
    largest = np.nanmax(tracks.measured["area"][tracks.track == mother])
    page.locator("#plot text", has_text=f"{largest:.3g}").first.wait_for()


def test_colours_follow_a_column(families, open_page):
    page, seen = open_page(families.folder / "report.html"), families.tracks.observed()
    page.evaluate("player.colourBy('area')")
    ranks = np.array(
        page.evaluate("[...player.cells.columns.x.keys()].map((cell) => RAMP.indexOf(player.colourOf(cell)))")
    )
    assert (np.diff(ranks[np.argsort(seen.measured["area"])]) >= 0).all()
    assert (ranks.min(), ranks.max()) == (0, 9)


def test_the_wheel_scrolls_the_page_and_zooms_only_with_ctrl(result, open_page):
    page = open_page(result.folder / "report.html")
    page.hover("#view")
    page.mouse.wheel(0, -100)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.wait_for_function("() => player.zoom > 1")
    assert page.evaluate("player.zoom") == pytest.approx(np.exp(25 / 120))


def test_cells_that_share_a_detection_are_set_apart(result, open_page):
    page = open_page(result.folder / "report.html")
    found = page.evaluate(
        """() => {
            const [a, b] = player.cells.inFrame[0], { x, y } = player.cells.columns;
            [x[b], y[b]] = [x[a], y[a]];
            player.draw();
            return [a, b].map((cell) => player.cellAt(player.places.get(cell)) === cell);
        }"""
    )
    assert found == [True, True]


def test_a_doubtful_link_in_a_movie_of_420_frames_is_shown_and_cut(tmp_path, open_page):
    tracks = cm.link(table := walkers(cells=3, frames=420, step=0.3))
    confidence = np.where(np.isnan(tracks.confidence), np.nan, 1.0)
    confidence[row := np.flatnonzero(tracks.frame == 201)[0]] = 0.5
    data = player.player_data(replace(tracks, confidence=confidence), None, corrections=[])
    (path := tmp_path / "report.html").write_text(render_page(Page("long", "", [], player=data), {}, [], {}), "utf-8")
    page = open_page(path)
    page.click("#doubts button")
    page.locator("#clock", has_text="Frame 201").wait_for()
    page.click("#must-not")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "corrections.csv")
    cut = links_of(tracks) - links_of(cm.link(table, corrections=tmp_path / "corrections.csv"))
    assert cut == {tuple(tracks.detection[row - 1 : row + 1])}


def test_a_cell_beside_a_filled_gap_has_the_speed_of_the_table(tmp_path, open_page):
    tracks = cm.link(points([(f, 10, x) for f, x in [(0, 0), (1, 0.2), (2, 0.4), (6, 1.2), (7, 1.4)]]), memory=4)
    data = player.player_data(tracks, None)
    (path := tmp_path / "report.html").write_text(render_page(Page("gap", "", [], player=data), {}, [], {}), "utf-8")
    assert open_page(path).evaluate("[2, 3].map((cell) => player.cells.speed(cell))") == pytest.approx(
        [0.2, 0.2], rel=0.01
    )


def test_a_figure_is_enlarged_and_saved_in_three_forms(result, open_page, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "cellmotion", "analyze", result.folder / "tracks.csv", "--out", tmp_path], check=True
    )
    page = open_page(result.folder / "report.html")
    figure = page.locator("figure", has=page.locator("[data-name=count]"))
    figure.locator(".enlarge").click()
    assert page.locator("#enlarged img").bounding_box()["width"] > 1000
    page.keyboard.press("Escape")
    for kind in "svg", "png", "csv":
        with page.expect_download() as download:
            figure.locator(f"[data-save={kind}]").click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    assert (tmp_path / "count.svg").read_bytes() == (result.folder / "figures/count.svg").read_bytes()
    for picture in map(Image.open, [tmp_path / "count.png", tmp_path / "figures/count.png"]):
        assert (*picture.size, *picture.info["dpi"]) == pytest.approx((1380, 990, 300, 300), abs=2)
        assert np.ptp(picture.convert("L")) > 200
    shown = pd.read_csv(tmp_path / "count.csv")[["time (min)", "cells"]]
    assert shown.to_numpy().tolist() == result.analysis.per_frame[["time", "count"]].to_numpy().tolist()
    assert "outlined by its bundled U-Net" in page.inner_text("main")

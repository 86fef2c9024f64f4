import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import cellmotion as cm


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    options = {"frames": 12, "size": (200, 260), "count": 45, "pixel_size": 0.5, "frame_interval": 4, "seed": 3}
    return folder, cm.synth(folder, **options).truth


def show_frame(viewer, frame):
    viewer.dims.set_current_step(0, frame)


def test_opening_previewing_tracking_and_measuring(viewer, panel, wait, screenshot, filmed, cli, tmp_path, monkeypatch):
    (folder, truth), page, measures, opened = filmed, panel.tracking, panel.measures, []
    monkeypatch.setattr("webbrowser.open", opened.append)
    (image,) = viewer.open(folder / "movie.tif", plugin="cellmotion")
    assert (image.scale.tolist(), [str(unit) for unit in image.units]) == (
        [4, 0.5, 0.5],
        ["minute", *["micrometer"] * 2],
    )
    show_frame(viewer, 5)
    plain = screenshot("opened")

    page.preview_button.click()
    assert "cells in frame 5" in wait()
    assert (
        np.mean(
            np.asarray(viewer.layers["preview"].data[5])[*np.rint(truth.pixels[truth.frame == 5]).astype(int).T] > 0
        )
        > 0.9
    )
    assert np.abs(screenshot("preview") - plain).max() > 100

    page.folder.setText(str(tmp_path / "panel"))
    page.form.others.setText("--min-length 3")
    page.track_button.click()
    assert panel.tasks.is_busy, "the viewer goes on meanwhile"
    wait()
    assert [layer.name for layer in viewer.layers] == ["movie.tif", "outlines", "tracks"]
    assert {tuple(layer.scale) for layer in viewer.layers} == {(4, 0.5, 0.5)}
    screenshot("tracked")
    words = shlex.split(page.command.toPlainText().replace(str(tmp_path / "panel"), str(tmp_path / "command")))
    assert cli(*words[1:])[0] == 0
    assert (tmp_path / "panel/tracks.csv").read_bytes() == (tmp_path / "command/tracks.csv").read_bytes()

    panel.pages.setCurrentIndex(2)
    wait()
    per_track = pd.read_csv(tmp_path / "panel/per_track.csv")
    np.testing.assert_allclose(measures.model.table["speed"], per_track["speed"], rtol=1e-5)
    measures.keep.setText(keep := f"speed > {per_track['speed'].median():.4f}")
    measures.keep.returnPressed.emit()
    wait()
    kept = per_track.query(keep)["track"].tolist()
    assert np.unique(viewer.layers["tracks"].data[:, 0]).tolist() == kept
    assert set(np.unique(np.asarray(viewer.layers["outlines"].data[5])) - 1.0) <= {-1, *kept}
    assert shlex.split(page.command.toPlainText())[-2:] == ["--keep", keep]
    for column in "fate", "area", "speed":
        measures.colour.setCurrentText(column)
        assert viewer.layers["tracks"].color_by == column
    measures.view.selectRow(2)
    assert viewer.layers["outlines"].selected_label == kept[2] + 1
    other = measures.shown.take(measures.shown.track == kept[0])
    measures.select_at((other.times[0], *other.position[0]))
    assert measures.view.currentIndex().row() == 0
    show_frame(viewer, 11)
    screenshot("measured")

    page.report_button.click()
    page.review_button.click()
    wait()
    assert opened[0] == (tmp_path / "panel/report.html").as_uri()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(opened[1]) as answer:
        assert b"movie.tif" in answer.read()

    viewer.layers.clear()
    assert [one.name for one in viewer.open(tmp_path / "panel", plugin="cellmotion")] == [
        "movie.tif",
        "outlines",
        "tracks",
    ]
    assert page.folder.text() == str(tmp_path / "panel")
    assert [one.name for one in viewer.open(tmp_path / "panel/tracks.csv", plugin="cellmotion")] == [
        "outlines [1]",
        "tracks [1]",
    ]


def test_cancelling_stops_the_work_and_leaves_no_results(viewer, panel, wait, screenshot, tmp_path):
    cm.view(cm.synth(frames=1000, size=(200, 200), count=10, mitosis=0).movie, viewer=viewer)
    panel.tracking.track_button.click()
    wait(lambda: "Detecting" in panel.tasks.bar.format() and panel.tasks.bar.value() > 2)
    screenshot("tracking")
    panel.tasks.cancel_button.click()
    assert wait().endswith("Cancelled.")
    screenshot("cancelled")
    assert not list(tmp_path.rglob("*.csv"))
    assert len(viewer.layers) == 1
    assert panel.tracking.track_button.isEnabled()


@pytest.mark.parametrize("by", ["outlines", "clicks"])
def test_training_gives_a_model_for_the_command_line(viewer, panel, wait, screenshot, filmed, cli, tmp_path, by):
    (folder, truth), page, teaching = filmed, panel.tracking, panel.teaching
    viewer.open(folder / "movie.tif", plugin="cellmotion")
    page.folder.setText(str(tmp_path / "out"))
    page.form.others.setText("--steps 4")
    show_frame(viewer, 2)
    page.preview_button.click()
    wait()
    panel.pages.setCurrentIndex(1)
    if by == "outlines":
        teaching.outline_button.click()
        lesson = teaching.lesson.layer
        lesson.paint((2, 3, 3), 999)
        assert lesson.data[2, 3, 3] == 999
        count = len(np.unique(lesson.data[2])) - 1
    else:
        teaching.click_button.click()
        teaching.lesson.layer.add(np.c_[truth.frame, truth.pixels][truth.frame == 2])
        count = np.sum(truth.frame == 2)
    teaching.train_button.click()
    assert "held out" in wait()
    screenshot(f"trained_on_{by}")
    model = Path(page.form.fields["model"].text())
    assert cm.load_model(model).card.trained_on == f"{count} {by} in 1 frames"
    assert (
        cli("detect", folder / "movie.tif", "--model", model, "--frames", "2:3", "-o", tmp_path / "points.csv")[0] == 0
    )
    np.testing.assert_allclose(page.previewed[1].position, cm.read_points(tmp_path / "points.csv").position, atol=0.01)


def test_layers_of_labels_and_points_are_linked_on_their_own_scale(viewer, panel, wait, screenshot, tmp_path):
    masks, page = np.zeros((5, 6, 40, 60), np.uint8), panel.tracking
    for frame in range(5):
        masks[frame, 1:4, 5:12, 5 + frame : 12 + frame], masks[frame, 2:5, 25:32, 40 - frame : 47 - frame] = 3, 7
    place = {"scale": (30, 2, 0.5, 0.5), "units": ("s", "um", "um", "um"), "translate": (0, 0, 10, 20)}
    layer = viewer.add_labels(masks, **place)
    page.track_button.click()
    wait()
    tracks = viewer.layers["tracks"]
    assert tracks.data_to_world(tracks.data[0, 1:]) == pytest.approx(layer.data_to_world((0, 2, 8, 8)))
    assert pd.read_csv(Path(page.folder.text()) / "per_track.csv")["speed"].tolist() == pytest.approx([0.5 / 30] * 2)
    viewer.dims.ndisplay = 3
    screenshot("volume")
    page.source.choose(viewer.add_points(tracks.data[:, 1:], **place))
    page.track_button.click()
    assert "2 tracks" in wait().splitlines()[-1]
    np.testing.assert_allclose(viewer.layers["tracks"].data, tracks.data)
    assert pd.read_csv(Path(page.folder.text()) / "per_track.csv")["speed"].tolist() == pytest.approx([0.5 / 30] * 2)


def test_a_folder_of_movies_is_tracked_whole(viewer, panel, wait, filmed, tmp_path):
    masks = tifffile.imread(filmed[0] / "masks.tif")[:3]
    (tmp_path / "plate").mkdir()
    for name in "control", "drug":
        tifffile.imwrite(tmp_path / f"plate/{name}.tif", masks, imagej=True, metadata={"axes": "TYX"})
    panel.tracking.form.others.setText("--detector masks")
    panel.tracking.open(tmp_path / "plate")
    wait()
    panel.tracking.track_button.click()
    assert "2 movies are done" in wait()
    assert len(pd.read_csv(tmp_path / "plate_cellmotion/movies.csv")) == 2


@pytest.mark.parametrize("options", ["--channel red", "--diameter wide", "--axes TZYX"])
def test_bad_input_gets_the_message_of_the_command_line(viewer, panel, wait, filmed, cli, tmp_path, options):
    viewer.open(filmed[0] / "movie.tif", plugin="cellmotion")
    panel.tracking.folder.setText(str(tmp_path / "out"))
    panel.tracking.form.others.setText(options)
    panel.tracking.track_button.click()
    shown = wait().splitlines()[-1]
    assert shown == cli("run", filmed[0] / "movie.tif", "-o", tmp_path / "out", *options.split())[2].splitlines()[-1]


def test_a_broken_file_and_an_empty_viewer_get_messages(viewer, panel, wait, tmp_path, monkeypatch):
    monkeypatch.setattr("napari.utils.notifications.show_error", (shown := []).append)
    (tmp_path / "broken.tif").write_bytes(b"not a picture")
    assert viewer.open(tmp_path / "broken.tif", plugin="cellmotion") == []
    assert shown[0].startswith("Cannot read")
    for pressed in panel.tracking.track_button, panel.tracking.preview_button, panel.teaching.train_button:
        pressed.click()
    assert wait().count("Nothing is chosen") == 3


def test_sample_data_and_channels(viewer, tmp_path):
    assert viewer.open_sample("cellmotion", "nuclei")[0].data.shape[0] == 30
    reads = []
    movie = cm.open_movie(np.arange(4 * 2 * 5 * 6).reshape(4, 2, 5, 6), axes="TCYX")
    counted = cm.Movie(
        read=lambda frame: reads.append(frame) or movie.read(frame),
        frames=(0, 1, 3),
        shape=(5, 6),
        channels=("GFP", "RFP"),
    )
    (green, keywords, _), (red, _, _) = cm.to_layers(counted)
    assert (len(reads), keywords["colormap"]) == (1, "#00ff00")
    assert (int(red[3, 0, 0]), int(green[2].max())) == (210, 0)


def test_the_manifest_is_valid_and_the_library_loads_no_qt():
    manifest = Path(cm.__file__).with_name("napari.yaml")
    validated = subprocess.run(
        [sys.executable, "-m", "npe2", "validate", "--imports", manifest], capture_output=True, text=True
    )
    assert "valid!" in validated.stdout
    code = (
        "import sys, npe2; npe2.PluginManager.instance().discover(); print([m for m in sys.modules if "
        "m.startswith('cellmotion.')])\n"
        "import cellmotion as cm; [getattr(cm, name) for name in cm.__all__]; print({'qtpy', "
        "'napari'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["[]", "set()"]


def test_results_lie_on_their_layer_whatever_is_typed_and_options_come_back(viewer, panel, wait, filmed, tmp_path):
    (image,), page = viewer.open(filmed[0] / "movie.tif", plugin="cellmotion"), panel.tracking
    page.folder.setText(str(tmp_path / "out"))
    page.form.fields["pixel_size"].setText("5")
    page.form.others.setText("--frames 1:8:2 --min-length 2 --keep 'speed > 0'")
    page.track_button.click()
    wait()
    page.reload_button.click()
    wait()
    assert [layer.name for layer in viewer.layers] == ["movie.tif", "outlines", "tracks"]
    assert image.scale.tolist() == [4, 0.5, 0.5]
    assert viewer.layers["tracks"].data_to_world((2, 10, 20)) == pytest.approx(image.data_to_world((5, 10, 20)))
    viewer.layers.clear()
    page.form.others.clear()
    page.form.fields["pixel_size"].clear()
    viewer.open(tmp_path / "out", plugin="cellmotion")
    words, before = page.command.toPlainText(), (tmp_path / "out/tracks.csv").read_bytes()
    assert all(part in words for part in ("--frames 1:8:2", "--min-length 2", "--pixel-size 5", "--keep 'speed > 0'"))
    page.track_button.click()
    wait()
    assert (tmp_path / "out/tracks.csv").read_bytes() == before
    viewer.layers.clear()
    viewer.open(filmed[0] / "movie.tif", plugin="cellmotion")
    assert "--keep" not in page.command.toPlainText()


def test_a_layer_of_another_reader_is_taken_as_it_is_shown(viewer, panel, wait, filmed):
    (image,), truth = viewer.open(filmed[0] / "movie.tif", plugin="napari"), filmed[1]
    assert str(filmed[0] / "movie.tif") in panel.tracking.command.toPlainText()
    image.data = np.array(image.data)[:, ::-1]
    show_frame(viewer, 4)
    panel.tracking.preview_button.click()
    wait()
    found = np.asarray(viewer.layers["preview"].data[4])[::-1]
    assert viewer.dims.current_step[0] == 4
    assert np.mean(found[*np.rint(truth.pixels[truth.frame == 4]).astype(int).T] > 0) > 0.9

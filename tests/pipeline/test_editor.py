"""Edits of a results folder, and their journal."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import BLOB, spots

import cellmotion as cm


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    cm.synth(folder, frames=8, size=(160, 200), count=10, mitosis=0, pixel_size=0.5)
    cm.run(folder / "movie.tif", folder / "out")
    return folder


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made / "out", tmp_path / "out")


def whole_tracks(editor):
    sizes = editor.tracks.observed().to_dataframe().groupby("track").size()
    return sizes.index[sizes == 8].tolist()


def test_a_cut_reaches_the_tables_and_undoing_it_restores_them(out):
    before, editor = (out / "tracks.csv").read_bytes(), cm.Editor(out)
    track, count = whole_tracks(editor)[0], len(editor.tracks.ids)
    editor.cut(editor.cell(track, 3), editor.cell(track, 4))
    assert editor.save().summary["tracks"] == count + 1
    assert pd.read_csv(out / "per_track.csv").set_index("track").duration[track] == 3
    (editor := cm.Editor(out)).undo()
    editor.save()
    assert (out / "tracks.csv").read_bytes() == before
    (editor := cm.Editor(out)).redo()
    assert len(editor.tracks.ids) == count + 1


def test_a_cell_that_is_added_gets_its_outline_and_is_followed_both_ways(out):
    editor = cm.Editor(out)
    track, found = whole_tracks(editor)[1], editor.tracks
    place, old = editor.cell(track, 4), found.to_dataframe().query("track == @track")
    # As if the detector had missed it.
    table = pd.read_csv(out / "tracks.csv", dtype=str)
    table[table.track != str(track)].to_csv(out / "tracks.csv", index=False)
    labels = tifffile.imread(out / "labels.tif")
    tifffile.imwrite(out / "labels.tif", labels * (labels != track + 1), imagej=True, metadata={"axes": "TYX"})
    editor = cm.Editor(out)
    assert len(editor.add(np.add(place, (0, 1.2, -1.2))).consequences) == 2
    new = editor.save().tracks.to_dataframe().query("detection.isna() and not filled")
    assert (new.track.nunique(), new.frame.tolist()) == (1, list(range(8)))
    assert np.abs(new[["y", "x"]].to_numpy() - old[["y", "x"]].to_numpy()).max() < 1
    drawn, true = tifffile.imread(out / "labels.tif") == new.track.iloc[0] + 1, labels == track + 1
    assert (drawn & true).sum() / (drawn | true).sum() > 0.7
    assert new.area.tolist() == (drawn.sum(axis=(1, 2)) * 0.25).tolist()


def test_splitting_and_merging_keep_the_pixels(out):
    editor = cm.Editor(out)
    track = whole_tracks(editor)[0]

    def areas():
        table = editor.tracks.to_dataframe().query("frame == 4")
        return table.set_index("track").area

    before = areas()
    editor.split(editor.cell(track, 4))
    twin = areas().index.difference(before.index).item()
    assert areas()[[track, twin]].tolist() == pytest.approx([before[track] / 2] * 2, rel=0.25)
    editor.merge(editor.cell(track, 4), editor.cell(twin, 4))
    pd.testing.assert_series_equal(areas(), before)


def test_a_rerun_picks_up_the_journal_even_after_detecting_again(made, out):
    editor = cm.Editor(out)
    first, second = whole_tracks(editor)[:2]
    debris, death = editor.cell(first, 0), editor.cell(second, 7)
    editor.debris(debris)
    editor.death(death)
    for options in {}, {"detector": "blob"}, {"pixel_size": 2}:
        tracks = cm.run(made / "movie.tif", out, **options).tracks
        assert np.linalg.norm(tracks.pixels[tracks.frame == 0] - np.array(debris[1:]) / 0.5, axis=1).min() > 5
        (dead,) = tracks.pixels[tracks.measured["fate"] == "death"]
        assert dead == pytest.approx(np.array(death[1:]) / 0.5, abs=2)


def test_the_journal_of_other_frames_is_set_aside_until_it_fits_again(made, out, tmp_path):
    (editor := cm.Editor(out)).debris(editor.cell(0, 0))
    assert "edits" not in cm.run(made / "movie.tif", out, frames="::2").summary
    assert "debris" in (out / "edits.earlier.jsonl").read_text()
    renamed = shutil.copy(made / "movie.tif", tmp_path / "renamed.tif")
    assert cm.run(renamed, out).tracks.ids.tolist() == editor.tracks.ids.tolist()
    assert "edits" not in cm.run(made / "masks.tif", out, detector="masks").summary


def test_places_are_those_of_tracks_csv_when_drift_was_removed(tmp_path):
    frames = [spots((50, 220), [(25, 20 + 40 * k + 4 * f) for k in range(4)], seed=f) for f in range(11)]
    cm.run(movie := cm.open_movie(np.array(frames), axes="TYX"), tmp_path, remove_drift=True, **BLOB)
    row, editor = (
        pd.read_csv(tmp_path / "tracks.csv").query("track == 2 and frame == 10").iloc[0],
        cm.Editor(tmp_path, movie),
    )
    assert editor.cell(2, 10) == pytest.approx((10, row.y, row.x), abs=1e-3)
    editor.debris((10, row.y, row.x))
    assert editor.tracks.ids.tolist() == [0, 1, 3]


def test_a_later_change_of_tracks_csv_wins_over_saved_edits(made, out):
    before, editor = (out / "tracks.csv").read_text(), cm.Editor(out)
    editor.debris(editor.cell(0, 0))
    editor.save()
    (out / "tracks.csv").write_text(before + "\n")
    assert 0 in cm.run(made / "movie.tif", out).tracks.ids
    assert "debris" in (out / "edits.applied.jsonl").read_text()


def test_results_that_were_moved_with_their_movie_find_it(made, tmp_path):
    shutil.copytree(made, tmp_path / "first", ignore=shutil.ignore_patterns("out"))
    cm.run(tmp_path / "first/masks.tif", tmp_path / "first/out", detector="masks", images=tmp_path / "first/movie.tif")
    (tmp_path / "first").rename(tmp_path / "second")
    cm.Editor(tmp_path / "second/out").save()
    assert cm.Editor(tmp_path / "second/out").results.backdrop.sources == (tmp_path / "second/movie.tif",)


def test_a_journal_that_is_cut_short_anywhere_keeps_its_whole_lines(out):
    editor = cm.Editor(out)
    for track in whole_tracks(editor)[:2]:
        editor.debris(editor.cell(track, 0))
    content, key = (out / "edits.jsonl").read_bytes(), editor.results.journal.key
    for length in range(len(content)):
        (out / "edits.jsonl").write_bytes(content[:length])
        journal = type(editor.results.journal).in_folder(out, key)
        kept = max(content[: length + 1].count(b"\n") - 1, 0)
        assert len(journal.edits) == kept
        journal.record(editor.results.journal.edits[0])
        assert len(type(journal).in_folder(out, key).edits) == kept + 1


def test_two_editors_cannot_overwrite_each_other(out):
    one, other = cm.Editor(out), cm.Editor(out)
    one.debris(one.cell(0, 0))
    with pytest.raises(cm.InputError, match="Another program has edited"):
        other.debris(other.cell(1, 0))
    assert 1 in other.tracks.ids
    assert set(other.tracks.ids) - set(cm.Editor(out).tracks.ids) == {0}


def test_an_edit_that_is_refused_leaves_no_trace(out):
    editor = cm.Editor(out)
    for edit, message in [
        (lambda: editor.join(editor.cell(0, 1), editor.cell(1, 1)), "different frames"),
        (lambda: editor.add((3, 500, 500)), "outside the movie"),
        (lambda: editor.add((30, 5, 5)), "no frame 30"),
        (lambda: editor.remove((3, 5)), r"\(frame, y, x\)"),
        (editor.undo, "nothing to undo"),
    ]:
        with pytest.raises(cm.InputError, match=message):
            edit()
    assert not (out / "edits.jsonl").exists()


def test_an_edited_tracks_csv_is_followed_by_the_same_command(made, out):
    table = pd.read_csv(out / "tracks.csv", dtype=str)
    table[table.track != "0"].to_csv(out / "tracks.csv", index=False)
    assert cm.run(made / "movie.tif", out).summary["tracks"] == table.track.nunique() - 1
    assert 0 not in pd.read_csv(out / "per_track.csv").track.tolist()


def test_corrected_frames_are_input_for_train(made, out):
    editor = cm.Editor(out)
    editor.remove(editor.cell(track := whole_tracks(editor)[0], 5))
    editor.confirm_frame(2)
    images, cells = editor.teach()
    np.testing.assert_array_equal(tifffile.imread(images), tifffile.imread(made / "movie.tif")[[2, 5]])
    labels = tifffile.imread(out / "labels.tif")[[2, 5]]
    labels[1][labels[1] == track + 1] = 0
    np.testing.assert_array_equal(tifffile.imread(cells), labels)
    cm.train(images, cells, out=out / "model.onnx", steps=1)
    assert len(cm.detect(images, model=out / "model.onnx")) > 12

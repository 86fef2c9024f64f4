import shutil

import pytest

import cellmotion as cm


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviewed")
    cm.synth(folder, frames=10, size=(200, 260), count=14, mitosis=0, pixel_size=0.5)
    editor = cm.Editor(cm.run(folder / "movie.tif", folder / "out").folder)
    # One track is broken, so that there is something to ask.
    editor.cut(editor.cell(3, 4), editor.cell(3, 5))
    editor.save()
    for name in "edits.jsonl", "tracks.unedited.csv":
        (editor.results.folder / name).unlink()
    return editor.results.folder


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "out")

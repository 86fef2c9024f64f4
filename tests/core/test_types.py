import numpy as np
import pytest

import cellmotion as cm
from cellmotion.core.executor import ordered_map
from cellmotion.core.files import written_whole
from cellmotion.core.lineage import chains


def test_tracks_are_sorted_and_checked():
    tracks = cm.Tracks(track=[5, 2, 5], frame=[1, 0, 0], position=[[1, 1], [2, 2], [3, 3]])
    assert tracks.position[:, 0].tolist() == [2, 3, 1]
    with pytest.raises(cm.InputError, match="Track 5 has two rows in frame 1"):
        cm.Tracks(track=[5, 5], frame=[1, 1], position=np.zeros((2, 2)))
    with pytest.raises(cm.InputError, match="its parent 1 lasts until frame 1"):
        cm.Tracks(track=[1, 2], frame=[1, 1], position=np.zeros((2, 2)), parents={2: (1,)})
    with pytest.raises(cm.InputError, match="Row 1 has no finite position"):
        cm.Detections(frame=[0, 0], position=[[0, 0], [np.nan, 0]])


def test_chains_break_at_divisions_and_merges():
    chain, parents = chains(7, np.array([0, 1, 1, 2, 4, 3]), np.array([1, 2, 3, 4, 5, 5]))
    assert chain.tolist() == [0, 0, 1, 2, 1, 3, 4]
    assert parents == {1: (0,), 2: (0,), 3: (1, 2)}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(cm.InputError, match="No space left"), written_whole(tmp_path / "a.csv") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]


def test_the_map_keeps_order_and_reads_only_a_little_ahead():
    started = []
    results = ordered_map(lambda k: started.append(k) or k * k, range(1000), 3)
    assert [next(results) for _ in range(4)] == [0, 1, 4, 9]
    assert len(started) < 20

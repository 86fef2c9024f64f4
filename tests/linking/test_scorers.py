import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points

import cellmotion as cm
from cellmotion.io.movies.options import MovieSettings
from cellmotion.linking.registry import LINKERS
from cellmotion.linking.scorers.base import Evidence
from cellmotion.linking.scorers.kde import mean_shift
from cellmotion.linking.scorers.overlap import Overlap
from cellmotion.pipeline.evidence import EvidenceSettings

SETTINGS = {"frames": 12, "size": (200, 240), "count": 30, "step": (2, 6), "mitosis": 0, "diameter": 14}


@pytest.fixture(scope="module")
def filmed():
    return cm.synth(**SETTINGS, seed=1)


@pytest.fixture(scope="module")
def found(filmed):
    return cm.detect(filmed.masks, detector="masks")


def test_overlap_equals_counting_pixels(filmed, found):
    evidence = EvidenceSettings(masks=filmed.masks).evidence(MovieSettings(), 1)
    graph = cm.LinkGraph.within(found.take(found.frame < 3), 20, memory=1)
    labels = [evidence.masks.read(frame)[0] for frame in range(3)]
    masks = [
        labels[f] == labels[f][*np.rint(p).astype(int)]
        for f, p in zip(graph.detections.frame, found.position, strict=False)
    ]
    expected = [
        (masks[a] & masks[b]).sum() / (masks[a] | masks[b]).sum()
        for a, b in zip(graph.source, graph.target, strict=True)
    ]
    assert Overlap().score(graph, evidence) == pytest.approx(expected)


def test_mean_shift_finds_the_middle_of_the_nearer_blob():
    pixels = np.argwhere(np.ones((7, 7)))
    modes = mean_shift(np.array([[6.0, 8], [1, 37], [200, 200]]), np.r_[pixels, pixels + np.array([0, 40])], 3)
    assert modes == pytest.approx(np.array([[3, 3], [3, 43], [200, 200]]), abs=0.1)


@pytest.mark.parametrize("linker", LINKERS.names)
@pytest.mark.parametrize("scorer", ["overlap", "kde"])
def test_any_scorer_works_with_any_linker(filmed, found, linker, scorer):
    tracks = cm.link(found, linker=linker, scorer=scorer, masks=filmed.masks, max_distance=12)
    assert cm.evaluate(tracks, filmed.truth, radius=6).scores["link_recall"] > 0.85


def test_the_unet_scorer_learns_from_a_synthetic_movie(filmed, found, tmp_path):
    other = cm.synth(**SETTINGS, seed=2)
    cm.train(
        other.movie, other.truth, tmp_path / "links.onnx", target="links", masks=other.masks, seconds=12, workers=1
    )
    options = {"masks": filmed.masks, "images": filmed.movie, "max_distance": 30}
    tracks = cm.link(found, linker="hungarian", scorer_model=tmp_path / "links.onnx", **options)
    assert cm.evaluate(tracks, filmed.truth, radius=6).scores["link_recall"] > 0.85
    with pytest.raises(cm.InputError, match="finds links, not nuclei"):
        cm.detect(filmed.movie, model=tmp_path / "links.onnx")


def test_own_scores_from_files(tmp_path):
    table = points([(4, 0, 0), (4, 0, 50), (5, 0, 1), (5, 0, 51)], id=[10, 11, 12, 13])
    np.savez(tmp_path / "s.npz", **{"4": [[0.1, 0.9], [0.8, 0]]})
    pd.DataFrame({"Source": [10, 11], "Target": [13, 12], "Score": [0.9, 0.8]}).to_csv(tmp_path / "s.csv", sep=";")
    for name in "s.npz", "s.csv":
        assert links_of(cm.link(table, linker="hungarian", scores=tmp_path / name)) == {(10, 13), (11, 12)}
    np.savez(tmp_path / "pickled.npz", **{"4": np.array([{}], object)})
    for bad, message in (
        ([[[1]]], "has shape"),
        ([[[1, 2], [0, 0]]], "between 0 and 1"),
        (tmp_path / "pickled.npz", "Cannot read"),
    ):
        with pytest.raises(cm.InputError, match=message):
            cm.link(table, linker="hungarian", scores=bad)


def test_a_scorer_says_what_it_lacks(found):
    with pytest.raises(cm.InputError, match="Give `masks`"):
        Overlap().score(cm.LinkGraph.within(found, 5), Evidence())
    with pytest.raises(cm.InputError, match="`scorer_model`"):
        cm.link(found, linker="greedy", scorer="unet")

import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points

import cellmotion as cm
from cellmotion.io.movies.options import MovieSettings
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.registry import LINKERS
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


class Constant(cm.scorers.Scorer):
    name = "constant"
    thresholds = Overlap.thresholds

    def score(self, graph, evidence):
        return np.full(len(graph), 0.6)


def rods():
    """Long cells side by side, each of which slides along itself. A neighbour's centre is often the nearest."""
    masks, rng = np.zeros((8, 14 * 3, 130), np.uint16), np.random.default_rng(0)
    for frame, cell in np.ndindex(8, 14):
        left = 25 + rng.integers(20)
        masks[frame, 3 * cell : 3 * cell + 2, left : left + 60] = cell + 1
    return masks


def disks_and_specks():
    """Large cells that step 10 px, each leaving three specks about as near to where it was."""
    masks, rng, (y, x) = np.zeros((2, 400, 500), np.uint16), np.random.default_rng(0), np.indices((400, 500))
    for cell, centre in enumerate(50 + 100.0 * np.indices((4, 5)).reshape(2, -1).T, 1):
        angles = rng.uniform(0, 2 * np.pi) + np.array([0, -0.8, 0.1, 0.8])
        ahead, *behind = centre + np.r_[10, rng.uniform(-11, -8, 3)][:, None] * np.c_[np.sin(angles), np.cos(angles)]
        masks[1][*np.rint(behind).astype(int).T] = cell + np.array([100, 200, 300])
        for image, place in zip(masks, (centre, ahead), strict=True):
            image[np.hypot(y - place[0], x - place[1]) < 12] = cell
    return masks


def followed(points, linker, scorer):
    """The share of links, or if there are too few of cells, that stay on one label."""
    tracks = cm.link(points, linker=linker, scorer=scorer, max_distance=24).observed()
    earlier, later = (tracks.measured["source_label"][end] for end in tracks.links)
    return (earlier == later).sum() / max(len(earlier), (points.frame < points.frame.max()).sum())


def test_auto_weighs_outlines_or_a_scorer_beside_its_own_model():
    """Half of the rods stand upright, or it would learn that all slide along x."""
    lying = rods()
    upright = np.pad(lying, [(0, 0), (0, 88), (0, 0)]).transpose(0, 2, 1)
    points = cm.detect(np.concatenate([lying, np.where(upright, upright + 50, 0)], axis=1), detector="masks")
    assert followed(points, "auto", None) > 0.9
    ids = points.to_dataframe().astype({"label": int})
    same = ids.merge(ids.assign(frame=ids.frame - 1), on="frame").query("label_x == label_y")
    scores = same[["id_x", "id_y"]].set_axis(["source", "target"], axis=1).assign(score=0.9)
    bare = ids[["id", "frame", "y", "x"]].assign(source_label=ids.label)
    assert followed(bare, "auto", cm.scorers.Matrices(scores=scores)) > 0.9 > 0.7 > followed(bare, "auto", Constant())


@pytest.mark.parametrize("linker", [name for name in LINKERS.names if name != "auto"])
@pytest.mark.parametrize(
    ("scorer", "scene"), [(Overlap(), rods), (cm.scorers.KDE(bandwidth=4), disks_and_specks)], ids=["overlap", "kde"]
)
def test_any_linker_follows_a_scorer_where_distance_misleads(linker, scorer, scene):
    points = cm.detect(scene(), detector="masks")
    assert followed(points, linker, scorer) > 0.9 > 0.6 > followed(points, linker, Constant())


@pytest.mark.parametrize("scorer", ["overlap", "kde"])
def test_given_masks_serve_as_carried_outlines_do(filmed, found, scorer):
    options = {"linker": "hungarian", "scorer": scorer, "max_distance": 12}
    tracks = cm.link(found.to_dataframe(), masks=filmed.masks, **options)
    assert links_of(tracks) == links_of(cm.link(found, **options))
    assert cm.evaluate(tracks, filmed.truth, radius=6).scores["link_recall"] > 0.85


def test_the_unet_scorer_learns_from_a_synthetic_movie(filmed, found, tmp_path):
    pytest.importorskip("torch")
    other = cm.synth(**SETTINGS, seed=2)
    cm.train(other.movie, other.truth, tmp_path / "links.onnx", target="links", masks=other.masks, steps=150, workers=1)

    def recall(**scorer):
        tracks = cm.link(found, linker="hungarian", images=filmed.movie, max_distance=30, **scorer)
        return cm.evaluate(tracks, filmed.truth, radius=6).scores["link_recall"]

    assert recall(scorer_model=tmp_path / "links.onnx") > 0.85 > 0.7 > recall(scorer=Constant())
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
        Overlap().score(cm.LinkGraph.within(found.without_measurements(), 5), Evidence())
    with pytest.raises(cm.InputError, match="`scorer_model`"):
        cm.link(found, linker="greedy", scorer="unet")

import numpy as np
import pandas as pd
import pytest
from helpers import persistent_walks
from scipy.special import softmax

import cellmotion as cm

KINDS = {"straight": {"D": 8, "P": 8}, "winding": {"D": 1, "P": 0.5}}


def design(replicates=3):
    rows = [
        (persistent_walks(**kind, noise=0.1, cells=15, frames=30, seed=10 * r + k), name, r)
        for r in range(replicates)
        for k, (name, kind) in enumerate(KINDS.items())
    ]
    return pd.DataFrame(rows, columns=["file", "condition", "replicate"])


@pytest.mark.parametrize("method", ["features", "cnn"])
def test_it_learns_and_its_saved_model_labels_new_tracks(tmp_path, method):
    if method == "cnn":
        pytest.importorskip("torch")
    result = cm.classify(design(2), tmp_path, method=method, permutations=9)
    assert result.held_out == "replicates"
    assert result.scores.balanced_accuracy.min() > 0.85
    assert result.confusion.to_numpy().sum() == 60
    assert result.learning_curve.tracks.is_monotonic_increasing
    labels = cm.classify(persistent_walks(D=8, P=8, noise=0.1, frames=30, seed=99), model=tmp_path / "classifier.json")
    assert (labels.predicted == "straight").mean() > 0.75


def test_differences_between_movies_do_not_pass_for_classes():
    speeds = [1, 4, 16, 2, 8, 32]
    rows = [
        (persistent_walks(D=d, P=2, noise=0.1, cells=30, seed=d), "ab"[k % 2], 1) for k, d in enumerate(sorted(speeds))
    ]
    result = cm.classify(pd.DataFrame(rows, columns=["file", "condition", "replicate"]), permutations=9)
    assert result.held_out == "movies"
    assert result.scores.balanced_accuracy[0] < 0.6


def test_single_movies_fall_back_on_tracks_and_say_so(caplog):
    result = cm.classify(design(1), permutations=19)
    assert (result.held_out, result.scores.level.tolist()) == ("tracks", ["track"])
    assert result.scores.shuffled[0] == pytest.approx(0.5, abs=0.1)
    assert "whole tracks are left out" in caplog.text


def test_local_and_distant_labels():
    table = design().assign(condition="wild type")
    result = cm.classify(table, split_path="median", permutations=1)
    assert result.tracks["class"].value_counts().to_dict() == {"wild type local": 45, "wild type distant": 45}


def test_a_damaged_classifier_is_refused(tmp_path):
    (tmp_path / "m.json").write_text('{"format_version": 1}')
    with pytest.raises(cm.InputError, match="Cannot read the classifier"):
        cm.classify(persistent_walks(1, 1, 0), model=tmp_path / "m.json")


@pytest.mark.parametrize("classes", [2, 4])
def test_the_regression_equals_scikit_learn_s(classes):
    from sklearn.linear_model import LogisticRegression

    from cellmotion.study.softmax import fit_softmax

    rng, freedoms = np.random.default_rng(classes), (0.003, 0.3, 30)
    labels = rng.choice(classes, 300, p=rng.dirichlet(np.full(classes, 8)))
    x = np.c_[rng.normal(size=(300, 5)) + 1.5 * rng.normal(size=(classes, 5))[labels], np.ones(300)]
    for freedom, weights in zip(freedoms, fit_softmax(x, labels, classes, freedoms), strict=True):
        peer = LogisticRegression(C=freedom, class_weight="balanced", tol=1e-9, max_iter=5000).fit(x[:, :-1], labels)
        np.testing.assert_allclose(softmax(x @ weights.T, axis=1), peer.predict_proba(x[:, :-1]), atol=1e-3)

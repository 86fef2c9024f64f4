"""Conditions that differ only in how they were filmed do not differ."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cultures import NUISANCES, study, walks

import cellmotion as cm


@pytest.mark.parametrize("nuisance", list(NUISANCES)[:-1])
def test_no_default_measure_follows_a_nuisance(nuisance):
    """Every cell has a speed of its own, and there are so many that chance is small."""
    first, second = ({"spread": 0.3} | own | {"cells": 2500} for own in NUISANCES[nuisance])
    design = pd.DataFrame({"file": [walks(**first), walks(**second)], "condition": ["a", "b"], "replicate": 1})
    effects = cm.compare(design, topology=False).effects.set_index("measure")
    assert list(effects.index) == ["speed", "net_speed", "straightness", "mean_cos_turn", "persistence"]
    assert (effects.difference / effects.reference_mean).abs().max() < 0.025


def test_the_windows_of_a_circle_by_closed_forms():
    angle = np.radians(10.0 * np.arange(30))
    circle = pd.DataFrame({"track": 0, "frame": range(30), "y": np.sin(angle), "x": np.cos(angle)}).drop(index=14)
    design = pd.DataFrame({"file": [circle, circle], "condition": ["a", "b"], "replicate": 1})
    chord, across = 2 * np.sin(np.radians([5, 30]))
    expected = [chord, across / 6, across / 6 / chord, np.cos(angle[1]), np.cos(angle[1])]
    assert cm.compare(design, window=6).effects["mean"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("nuisance", ["division", "gaps", "movie length"])
def test_a_classifier_does_not_learn_one(nuisance):
    assert cm.classify(study(nuisance, 0), permutations=1).scores.balanced_accuracy[0] < 0.56


def test_any_measure_of_a_movie_can_be_compared():
    def culture(k, seed):
        table = walks(D=1.5 * (1 + k), cells=200, frames=(30, 60)[k], seed=seed).assign(
            area=50.0 * (1 + k), intensity=7.0
        )
        return table[table.track < 50 * np.exp(0.02 * table.frame)]

    design = pd.DataFrame([(culture(k, 3 * k + r), "ab"[k], r) for k in (0, 1) for r in range(3)])
    result = cm.compare(
        design.set_axis(["file", "condition", "replicate"], axis=1),
        measures="count,growth,D,P,area,intensity",
        topology=False,
    )
    means = result.effects.set_index("measure")[["reference_mean", "mean"]]
    assert means.loc["count", "mean"] == means.loc["count", "reference_mean"]  # over the time that both last
    expected = {"growth_rate": [0.02] * 2, "diffusion": [1.5, 3], "persistence_time": [3, 3], "mean_area": [50, 100]}
    for name, values in expected.items():
        assert means.loc[name].tolist() == pytest.approx(values, rel=0.15)
    assert result.label("diffusion") == "diffusion (µm²/h)"
    with pytest.raises(cm.InputError, match="no measure 'mood'"):
        cm.compare(design.set_axis(["file", "condition", "replicate"], axis=1), measures="mood")


def test_cells_that_slow_down_and_swell_are_compared_over_the_same_time(caplog):
    table = walks(frames=60, cells=30)
    table[["y", "x"]] = (
        (table.groupby("track")[["y", "x"]].diff().fillna(0).mul(0.97**table.frame, axis=0))
        .groupby(table.track)
        .cumsum()
    )
    table["area"] = 100.0 + table.frame
    design = pd.DataFrame({"file": [table, table[table.frame < 20]], "condition": ["a", "b"], "replicate": 1})
    effects = cm.compare(design, measures="speed,net_speed,area,median_speed", topology=False).effects
    assert effects.difference.tolist() == pytest.approx([0] * 4, abs=1e-9)
    assert "over their first 19 h" in caplog.text


def test_counts_in_fields_of_different_sizes_are_not_compared(caplog):
    files = [replace(cm.read_tracks(walks()), calibration=cm.Calibration(field=(side, side))) for side in (1000, 2000)]
    design = pd.DataFrame({"file": files, "condition": ["a", "b"], "replicate": 1})
    assert cm.compare(design, measures="count,speed", topology=False).effects.measure.tolist() == ["speed"]
    assert "fields differ in size" in caplog.text

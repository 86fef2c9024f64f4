"""Cellpose and StarDist. Their weights need the internet, so stand-ins with their calling conventions answer here."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import outline_f1
from scipy import ndimage

import cellmotion as cm
from cellmotion.detection import external

FILMED = cm.synth(size=(200, 240), diameter=20, count=12, frames=2, variety=0.3, uneven_light=0, seed=1)


def thresholded(image):
    smooth = ndimage.gaussian_filter(image, 1)
    return ndimage.label(smooth > (np.median(smooth) + np.quantile(smooth, 0.98)) / 2)


@pytest.fixture
def calls(monkeypatch):
    calls = []

    class Network:
        def __init__(self, gpu=False, pretrained_model=None):
            calls.append(pretrained_model)

        @classmethod
        def from_pretrained(cls, name):
            return cls(pretrained_model=name) if name.startswith("2D_") else None

        def eval(self, image, diameter):
            calls.append(diameter)
            return thresholded(image)[0], None, None

        def predict_instances(self, image, scale):
            calls.append(24 / scale)
            labels, count = thresholded(image)
            return labels, {"prob": np.full(count, 0.75)}

    cellpose = SimpleNamespace(CellposeModel=Network, MODEL_NAMES=["cyto3", "nuclei"], get_user_models=list)
    monkeypatch.setitem(sys.modules, "cellpose.models", cellpose)
    monkeypatch.setitem(sys.modules, "stardist.models", SimpleNamespace(StarDist2D=Network))
    yield calls
    external._cellpose.cache_clear()
    external._stardist.cache_clear()


@pytest.mark.parametrize(("name", "model"), [("cellpose", "cyto3"), ("stardist", "2D_versatile_fluo")])
def test_they_get_the_size_and_their_outlines_are_measured(calls, name, model):
    found = cm.detect(FILMED.movie, detector=name)
    assert calls == [model, pytest.approx(20, rel=0.15), pytest.approx(20, rel=0.15)]
    assert outline_f1(found.labels[1], FILMED.masks[1]) > 0.8
    assert np.median(found.measured["area"]) == pytest.approx(np.pi * 100, rel=0.25)
    with pytest.raises(cm.InputError, match="has no model 'misspelt'"):
        cm.detect(FILMED.movie, detector=name, pretrained="misspelt")


@pytest.mark.parametrize("name", ["cellpose", "stardist"])
def test_one_that_is_not_installed_says_how_to_get_it(monkeypatch, name):
    monkeypatch.setitem(sys.modules, f"{name}.models", None)
    with pytest.raises(cm.InputError, match=f"pip install {name}"):
        cm.detect(FILMED.movie, detector=name)

"""Cellpose and StarDist as detectors, for those who have them installed. Each downloads its own weights."""

import functools
import importlib
import threading
from pathlib import Path
from typing import Any, Self

import numpy as np

from cellmotion.core.errors import InputError, reading, some
from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie, combine
from cellmotion.core.settings import setting
from cellmotion.detection.base import Detector, FrameDetections, sampled
from cellmotion.detection.survey import survey

_STARDIST_DIAMETER = 24.0  # px: typical of the nuclei that its model for fluorescence learned from
_one_at_a_time = threading.Lock()  # both use every core, or the GPU, for a single frame


class _OtherProgram(Detector):
    """The settings that both have."""

    gives_outlines = True
    pretrained: str | None = setting(
        None, "The name or path of one of the program's own models. Default: its usual one."
    )
    diameter: float | None = setting(
        None, "Width of an object, in pixels. Default: estimated.", ge=3, le=1000, search=(5, 60)
    )


class Cellpose(_OtherProgram):
    """Outlines by Cellpose 3 or 4 (Stringer et al. 2021). Lengths are in pixels."""

    name = "cellpose"

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        _cellpose(self.pretrained)
        return self.replace(diameter=self.diameter or _surveyed_diameter(movie))

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        in_depth = {"do_3D": True, "z_axis": 0, "anisotropy": float(aspect[0])} if len(aspect) == 3 else {}
        with _one_at_a_time:
            labels = _cellpose(self.pretrained).eval(combine(channels), diameter=self.diameter, **in_depth)[0]
        return FrameDetections(labels=np.reshape(labels, channels.shape[1:]))


class StarDist(_OtherProgram):
    """Outlines of nuclei by StarDist (Schmidt et al. 2018). Lengths are in pixels."""

    name = "stardist"
    dimensions = (2,)

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        _stardist(self.pretrained)
        return self.replace(diameter=self.diameter or _surveyed_diameter(movie))

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        assert self.diameter, "not resolved"
        image = combine(channels)
        low, high = np.percentile(image, [1, 99.8])  # as its models were trained
        with _one_at_a_time:
            labels, details = _stardist(self.pretrained).predict_instances(
                (image - low) / max(high - low, 1e-20), scale=_STARDIST_DIAMETER / self.diameter
            )
        drawn = np.unique(labels[labels > 0])  # one may lie wholly under others
        return FrameDetections(measured={"score": np.asarray(details["prob"], float)[drawn - 1]}, labels=labels)


def _surveyed_diameter(movie: Movie) -> float:
    images = [combine(channels) for channels in sampled(movie)]
    return survey([image if image.ndim == 2 else image.max(axis=0) for image in images]).diameter


def _imported(module: str, packages: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, RuntimeError) as error:
        name = module.partition(".")[0]
        raise InputError(
            f"The detector {name} cannot be loaded: {str(error).rstrip('.')}. Install it with: pip install {packages}"
        ) from error


@functools.lru_cache(maxsize=1)
def _cellpose(pretrained: str | None) -> Any:
    models = _imported("cellpose.models", "cellpose")
    usual = "cyto3" if "cyto3" in models.MODEL_NAMES else "cpsam"
    name = pretrained or usual
    # It would otherwise take its usual model in place of one that it cannot find.
    if name not in [*models.MODEL_NAMES, *models.get_user_models()] and not Path(name).is_file():
        raise InputError(
            f"Cellpose has no model '{name}'. Give `pretrained` a file, or one of: {some(models.MODEL_NAMES)}."
        )
    with reading(f"Cellpose's model {name}", "Its first use needs the internet. Or give `pretrained` a model file."):
        return models.CellposeModel(gpu=True, pretrained_model=name)


@functools.lru_cache(maxsize=1)
def _stardist(pretrained: str | None) -> Any:
    network, name = _imported("stardist.models", "stardist tensorflow").StarDist2D, pretrained or "2D_versatile_fluo"
    with reading(
        f"StarDist's model {name}", "Its first use needs the internet. Or give `pretrained` a model's folder."
    ):
        if (folder := Path(name)).is_dir():
            return network(None, name=folder.name, basedir=str(folder.parent))
        if (model := network.from_pretrained(name)) is None:
            raise InputError(
                f"StarDist has no model '{name}'. Give `pretrained` a model's folder, or 2D_versatile_fluo."
            )
        return model

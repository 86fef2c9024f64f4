"""A trained network as one ONNX file that carries everything needed to apply it."""

import functools
import hashlib
import json
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError, reading, require
from cellmotion.core.files import PathLike, existing, write_bytes
from cellmotion.core.settings import Settings
from cellmotion.core.version import FORMAT_VERSION, refuse_newer
from cellmotion.network.architecture import Architecture
from cellmotion.network.maps import FLOW
from cellmotion.network.runtime import cpu_session, run_onnx

CARD_KEY = "cellmotion"
MOST_BYTES = 500_000_000
UNSIGNED = b"sha256:" + b"0" * 64
"""Stands in the file while its checksum is computed. Damaged weights would otherwise load and give nonsense."""


class ModelCard(Settings):
    """What a model is for, and how its input is prepared."""

    format_version: int = FORMAT_VERSION
    finds: Literal["nuclei", "cells", "links"] = "nuclei"
    """Nuclei stand above their background. Whole cells may lie on both sides of it, and are prepared otherwise."""
    architecture: Architecture = Architecture()
    threshold: float = 0.5
    merge_weights: tuple[float, ...] = ()
    """Of the logistic regression that says whether two regions are one cell. Empty: those with a peak never are."""
    score_weights: tuple[float, ...] = ()
    """Of the logistic regression that gives a cell's score from its evidence. Empty: the score is the peak's height."""
    diameter: float | None = None
    """The width of the cells that it learned from, in their own pixels; None for a general model."""
    network_diameter: float | None = None
    """Frames are rescaled to make cells this wide; None for never."""
    dark: bool | None = None
    locate: Literal["peaks", "crocker-grier"] = "peaks"
    tile: int = 1536
    overlap: float | None = None
    """The share of a tile that its neighbour also covers; None for enough to leave no seam."""
    crop_step: float = 1.0
    """For links: the pixels between the samples of a crop."""
    trained_on: str = ""
    scores: dict[str, float] = {}  # noqa: RUF012

    @property
    def gives_outlines(self) -> bool:
        return self.architecture.outputs >= FLOW.stop


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A network, run by ONNX Runtime. Its file holds weights and executes no code."""

    content: bytes
    card: ModelCard

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> Model:
        remedy = "Copy it again, or make a new one with `cm.train`."
        signature = re.search(rb"sha256:[0-9a-f]{64}", content[-200:])
        if not signature or signed(content.replace(signature[0], UNSIGNED)) != content:
            raise InputError(f"{name} is damaged, or is not a cellmotion model. {remedy}")
        with reading(name, remedy):
            card = json.loads(cpu_session(content, 1).get_modelmeta().custom_metadata_map[CARD_KEY])
        refuse_newer(card["format_version"], name)
        return cls(content, ModelCard(**card))

    def _headline(self) -> str:
        return f"finds {self.card.finds}, {len(self.content) / 1e6:.2g} MB"

    def _facts(self) -> dict[str, Any]:
        return {
            "trained on": self.card.trained_on,
            "threshold": self.card.threshold,
            "diameter": self.card.diameter,
            **self.card.scores,
        }

    def save(self, path: PathLike) -> None:
        write_bytes(path, self.content)

    def run(self, batch: np.ndarray, threads: int = 1) -> np.ndarray:
        """The outputs for a (batch, channel, y, x) input whose sides are multiples of the stride."""
        return run_onnx(self.content, batch, threads)


def require_training() -> None:
    """Call before importing a module that needs the `train` extra."""
    for module in "torch", "onnx":
        require(module, "train")


def signed(content: bytes) -> bytes:
    return content.replace(UNSIGNED, b"sha256:" + hashlib.sha256(content).hexdigest().encode())


@functools.cache
def bundled_model(finds: Literal["nuclei", "cells"]) -> Model:
    return Model.from_bytes(files("cellmotion.network").joinpath(f"{finds}.onnx").read_bytes(), "The bundled model")


def load_model(source: Model | PathLike, finds: str = "nuclei") -> Model:
    """Read a trained network.

    Parameters
    ----------
    source : path or Model
        The .onnx file that `train` wrote.
    finds : {"nuclei", "links"}
        What it must have been trained for. "nuclei" stands for any detector.

    Returns
    -------
    Model

    Examples
    --------
    >>> load_model("mine.onnx").card.scores  # doctest: +SKIP
    """
    if not isinstance(source, Model):
        path = existing(source)
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is not a model file. Give the .onnx file that `cm.train` wrote.")
        source = Model.from_bytes(path.read_bytes(), str(path))
    if (source.card.finds == "links") != (finds == "links"):
        option = "`scorer_model`" if source.card.finds == "links" else "`model`"
        raise InputError(f"This model finds {source.card.finds}, not {finds}. Give it as {option}.")
    return source

"""The layers that the panel adds to the viewer."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtWidgets import QComboBox

from cellmotion.viewing.layers import OPENED, LayerData
from cellmotion.viewing.sources import origin_of

if TYPE_CHECKING:
    from collections.abc import Callable

    from napari import Viewer
    from napari.layers import Layer

ROLE = "cellmotion role"
"""In the metadata of a layer that the panel made, and may replace."""


class Canvas:
    """The viewer, as the panel's pages draw on it."""

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer

    def with_role(self, role: str) -> list[Layer]:
        return [layer for layer in self.viewer.layers if layer.metadata.get(ROLE) == role]

    def show(self, layers: list[LayerData], role: str | None = None) -> list[Layer]:
        """In place of those that had the role. The frame in view stays."""
        point, had_layers = self.viewer.dims.point, len(self.viewer.layers)
        old = self.with_role(role) if role else []
        for layer in old:
            self.viewer.layers.remove(layer)
        added = [
            getattr(self.viewer, f"add_{kind}")(
                data, **keywords | {"metadata": {**keywords.get("metadata", {}), ROLE: role}}
            )
            for data, keywords, kind in layers
        ]
        if had_layers and len(point) == self.viewer.dims.ndim:
            self.viewer.dims.point = point
        return added

    def frame_in_view(self, layer: Layer) -> int:
        return round(float(layer.world_to_data(self.viewer.dims.point)[0])) if layer.ndim > 2 else 0

    def remove_results(self, folder: Path) -> None:
        for layer in [
            one for one in self.viewer.layers if origin_of(one).folder == folder and OPENED not in one.metadata
        ]:
            self.viewer.layers.remove(layer)


def place_on(layer: Layer, ndim: int, frames: str | None) -> dict[str, Any]:
    """The keywords that put results exactly on `layer`, which stays as it is. `frames` is the option of their run."""
    padding = ndim + 1 - layer.ndim  # a single image has no axis of time
    scale, shift = np.r_[[1.0] * padding, layer.scale], np.r_[[0.0] * padding, layer.translate]
    if OPENED in layer.metadata:  # it is shifted if it shows a part of the frame, and results lie on the whole
        shift[1:] -= layer.metadata[OPENED][0].offset * scale[1:]
    (step, first), (own_step, own_first) = _stride(frames), _stride(origin_of(layer).options.get("frames"))
    shift[0], scale[0] = shift[0] + scale[0] * (first - own_first) / own_step, scale[0] * step / own_step
    labels = ("time",) * padding + tuple(layer.axis_labels)
    return {
        "scale": scale,
        "translate": shift,
        "units": ("pixel",) * padding + tuple(layer.units),
        "axis_labels": labels,
    }


def _stride(frames: str | None) -> tuple[int, int]:
    """With a step, frames are counted anew: number n is frame n × step + first of the file."""
    start, _, step = [*str(frames).split(":"), "", ""][:3]
    return (int(step), int(start or 0) % int(step)) if step else (1, 0)


class LayerChoice(QComboBox):
    """The viewer's layers of some kind, kept up to date."""

    def __init__(self, viewer: Viewer, wanted: Callable[[Layer], bool], nothing: str | None = None) -> None:
        super().__init__()
        self._viewer, self._wanted, self._nothing, self._layers = viewer, wanted, nothing, list[Any]()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for event in viewer.layers.events.inserted, viewer.layers.events.removed, viewer.layers.events.renamed:
            event.connect(self._refresh)
        self._refresh()

    @property
    def layer(self) -> Any:
        return self._layers[self.currentIndex()] if self.currentIndex() >= 0 else None

    def choose(self, layer: Layer) -> None:
        self.setCurrentIndex(self._layers.index(layer))

    def _refresh(self, *_: object) -> None:
        before = self.layer
        self.blockSignals(True)
        self.clear()
        # The channels of one movie are one choice.
        wanted = {
            origin_of(one) if OPENED in one.metadata else one: one
            for one in list(self._viewer.layers)[::-1]
            if self._wanted(one)
        }
        self._layers = [None] * bool(self._nothing) + list(wanted.values())[::-1]
        self.addItems([self._nothing if one is None else _name_of(one) for one in self._layers])
        if before in self._layers:
            self.choose(before)
        self.blockSignals(False)
        if self.layer is not before:
            self.currentIndexChanged.emit(self.currentIndex())


def _name_of(layer: Layer) -> str:
    movie = layer.metadata.get(OPENED, [None])[0]
    return str(movie.name if movie and len(movie.channels) > 1 else layer.name)

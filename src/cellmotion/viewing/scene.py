"""The layers that the panel adds to the viewer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtWidgets import QComboBox

import cellmotion as cm
from cellmotion.viewing.layers import LayerData, placement_of
from cellmotion.viewing.sources import origin_of

if TYPE_CHECKING:
    from collections.abc import Callable

    from napari import Viewer
    from napari.layers import Layer

ROLE = "cellmotion role"
"""In the metadata of a layer that the panel made, and may replace."""


class Scene:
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

    def place_like(self, layer: Layer, movie: cm.Movie | cm.Tracks) -> dict[str, Any]:
        """The keywords that put results on `layer`. If they have a calibration that it lacks, it gets that too."""
        place, origin = placement_of(movie), origin_of(layer)
        own = [
            one for one in self.viewer.layers if one is layer or (origin.movie is not None and origin_of(one) is origin)
        ]
        space = slice(-movie.ndim, None)
        shift = np.array(layer.translate[space]) / layer.scale[space]  # in pixels
        place["scale"] = (place["scale"][0], *(place["scale"][1:] * np.sign(layer.scale[space])).tolist())
        for one in own + self.with_role("lesson"):
            if one.ndim == len(place["scale"]):
                one.scale, one.units = place["scale"], place["units"]
                one.translate = (one.translate[0], *(shift * place["scale"][1:]))
        # Our own layers are shifted only where they show a part of the frame, and results lie on the whole of it.
        is_foreign = origin.movie is None and layer.ndim > movie.ndim
        return place | ({"translate": tuple(layer.translate)} if is_foreign else {})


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
        self._layers = [None] * bool(self._nothing) + [one for one in self._viewer.layers if self._wanted(one)]
        self.addItems([self._nothing if one is None else one.name for one in self._layers])
        if before in self._layers:
            self.choose(before)
        self.blockSignals(False)
        if self.layer is not before:
            self.currentIndexChanged.emit(self.currentIndex())

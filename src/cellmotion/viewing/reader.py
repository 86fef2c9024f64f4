"""What napari calls when something is dropped on it, or sample data are asked for."""

from collections.abc import Callable
from typing import Any

import cellmotion as cm
from cellmotion.viewing.layers import LayerData, to_layers
from cellmotion.viewing.messages import passed_on

_NOTHING: list[Any] = [(None,)]
"""Tells napari that the reader has answered, and has no layer."""


def reader_for(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """A list holds the frames of one movie."""
    return _read


def _read(path: str | list[str]) -> list[LayerData]:
    from napari.utils.notifications import show_error, show_warning

    try:
        with passed_on(show_warning):
            return to_layers(path) or _NOTHING
    except cm.InputError as error:
        remedy = " Options go into Plugins > Track cells, before choosing the file there." * ("`" in str(error))
        show_error(cm.as_options(str(error)) + remedy)
        return _NOTHING


def dividing_nuclei() -> list[LayerData]:
    return to_layers(cm.synth(frames=30, pixel_size=0.65, frame_interval=10).movie)


def scratch_assay() -> list[LayerData]:
    return to_layers(cm.synth(preset="scratch").movie)

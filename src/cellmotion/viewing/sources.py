"""From a layer in the viewer to what the library's functions take."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import cellmotion as cm
from cellmotion.viewing.layers import OPENED, ORIGIN, Origin

if TYPE_CHECKING:
    from napari.layers import Layer

_AXES = {2: "YX", 3: "TYX", 4: "TZYX"}


@dataclass(frozen=True)
class Source:
    kind: Literal["movie", "masks", "points"]
    data: Any
    """A path, a Movie or an array. Points are rows of frame and pixel coordinates."""
    options: dict[str, Any] = field(default_factory=dict)
    """What the layer says of it. The user's own options win."""

    @classmethod
    def of(cls, layer: Layer | None) -> Source:
        from napari.layers import Labels, Points

        if layer is None:
            raise cm.InputError("Nothing is chosen. Drop a movie on the viewer, or choose a file or folder.")
        if (origin := origin_of(layer)).movie is not None:
            is_rescaled = not np.allclose(layer.scale, layer.metadata[OPENED][1])
            return cls("movie", origin.movie, origin.options | (_calibration(layer) if is_rescaled else {}))
        if layer.ndim not in _AXES or (isinstance(layer, Points) and layer.ndim < 3):
            raise cm.InputError(
                f"{layer.name} has {layer.ndim} axes. Give a layer of time, (z,) y and x, or "
                "open its file with cellmotion."
            )
        if isinstance(layer, Points):
            return cls("points", np.array(layer.data), _calibration(layer))
        data = layer.data[0] if layer.multiscale else layer.data
        options = {"axes": _AXES[layer.ndim] + "S" * getattr(layer, "rgb", False), **_calibration(layer)}
        if isinstance(layer, Labels):  # its data, and not its file, since it may have been painted
            return cls("masks", data, options | {"detector": "masks"})
        if path := _file_of(layer):
            return cls("movie", path, _calibration(layer))
        return cls("movie", data, options)

    @property
    def path(self) -> Path | None:
        return self.data if isinstance(self.data, Path) else None

    def usual_folder(self, name: str) -> Path:
        """Beside a file, where a second run finds the first. Data in memory get a folder that is still free."""
        if self.path:
            return self.path.with_name(f"{self.path.name.replace('.', '_')}_cellmotion")
        return free_path(Path.home() / "cellmotion" / ("".join(c if c.isalnum() else "_" for c in name) or "results"))


def origin_of(layer: Layer) -> Origin:
    origin: Origin = layer.metadata.get(ORIGIN, Origin())
    return origin


def free_path(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}_{number}" if number > 1 else path.stem) for number in count(1))
    return next(one for one in names if not one.exists())


def _calibration(layer: Layer) -> dict[str, Any]:
    """A scale without a unit still says how the axes compare."""
    scale, units = np.abs(layer.scale).tolist(), [str(unit) for unit in layer.units]
    space, options = slice(layer.ndim > 2, None), dict[str, Any]()
    if units[-1] != "pixel":
        sizes = [
            (size * unit).m_as(layer.units[-1])
            for size, unit in zip(scale[space], layer.units[space], strict=True)
            if str(unit) != "pixel"
        ]
        options |= {"pixel_size": sizes, "length_unit": units[-1]}
    elif set(scale[space]) != {1}:
        options |= {"pixel_size": scale[space], "length_unit": "unit"}
    if layer.ndim > 2 and (units[0], scale[0]) != ("pixel", 1):
        options |= {"frame_interval": scale[0], "time_unit": units[0].replace("pixel", "unit")}
    return options


def _file_of(layer: Layer) -> Path | None:
    """Another reader's file, if the layer shows it as it is. The file also knows its calibration."""
    if not layer.source.path or layer.multiscale:
        return None
    try:
        movie = cm.open_movie(layer.source.path)
    except cm.InputError:
        return None
    if len(movie.channels) > 1 and not layer.rgb and layer.ndim > movie.ndim + (len(movie) > 1):
        raise cm.InputError(
            f"One axis of {layer.name} is its channels. Open the file with cellmotion, as by File… here."
        )
    if (len(movie), *movie.shape) != layer.data.shape or len(movie.channels) > 1:
        return None
    is_unchanged = all(np.array_equal(movie[frame], layer.data[frame]) for frame in (0, len(movie) - 1))
    return Path(layer.source.path).absolute() if is_unchanged else None


def keywords_for(settings: Any, options: dict[str, Any], without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Those of `run` that another function takes too. `settings` is that function's class in `cm.settings`."""
    options = cm.settings.RunSettings.gather({**options, "settings": None}, options.get("settings"))
    names = cm.settings.keyword_names(settings) - set(without)
    return {name: value for name, value in options.items() if name in names}

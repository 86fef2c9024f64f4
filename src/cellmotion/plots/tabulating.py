"""The numbers that a figure shows, as a table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_DIGITS = 6


def tabulated(drawn: Any) -> pd.DataFrame:
    """A row for each point, bar, pixel or arrow. The columns are `series`, and the labels of the axes."""
    import pandas as pd

    parts, every = [], drawn.get_figure(root=True).axes
    scale = next((ax.get_ylabel() for ax in every if ax.get_label() == "<colorbar>"), "") or "value"
    names = {"x": "x", "y": "y"}
    for ax in (one for one in every if one.get_label() != "<colorbar>"):
        x, y = ax.get_xlabel() or "x", ax.get_ylabel() or "y"
        names = {"x": x, "y": y if y != x else f"{y} (vertical)", "value": scale}
        for k, (label, columns) in enumerate(_series(ax), 1):
            name = " ".join(filter(None, [ax.get_title(), str(k) if not label or label.startswith("_") else label]))
            known = {names.get(key, key): _rounded(values) for key, values in columns.items()}
            parts.append(pd.DataFrame({"series": name, **known}).dropna(how="any"))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["series", *list(names.values())[:2]])


def _rounded(values: Any) -> np.ndarray:
    if (values := np.ravel(values)).dtype.kind not in "fiu":
        return values
    values = np.ma.filled(values.astype(float), np.nan)
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return np.asarray(values.round(_DIGITS - int(np.log10(largest)))) if largest else values


def _series(ax: Axes) -> Iterator[tuple[str, dict[str, Any]]]:
    """What lies in the data's own coordinates. Guide lines do not."""
    from matplotlib import collections, patches, quiver

    artist: Any
    for artist in (*ax.lines, *ax.patches, *ax.collections, *ax.images):
        label = str(artist.get_label())
        if artist in ax.lines:
            if artist.get_transform() == ax.transData:
                yield label, dict(zip("xy", artist.get_xydata().T, strict=True))
        elif isinstance(artist, patches.StepPatch):
            values, edges, _ = artist.get_data()
            yield label, {"x": (edges[1:] + edges[:-1]) / 2, "y": values}
        elif isinstance(artist, quiver.Quiver):
            yield label, {"x": artist.X, "y": artist.Y, "along x": artist.U, "along y": artist.V}
        elif isinstance(artist, collections.QuadMesh):
            corners = np.asarray(artist.get_coordinates())
            x, y = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, -1, 0)
            yield label, {"x": x, "y": y, "value": artist.get_array()}
        elif isinstance(artist, collections.PathCollection):
            yield label, dict(zip("xy", np.asarray(artist.get_offsets()).T, strict=True))
        elif isinstance(artist, collections.Collection):
            levels = getattr(artist, "layers", artist.get_array())
            for k, path in enumerate(artist.get_paths()):
                x, y = np.asarray(path.vertices).T
                yield label, {"x": x, "y": y} | ({} if levels is None else {"value": np.full(len(x), levels[k])})
        elif artist in ax.images and (pixels := artist.get_array()).ndim == 2:
            y, x = np.indices(pixels.shape)
            yield label, {"x": x, "y": y, "value": pixels}
    for bars in ax.containers:
        yield "", {"y": [tick.get_text() for tick in ax.get_yticklabels()], "x": bars.datavalues}  # type: ignore[attr-defined]

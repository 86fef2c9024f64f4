"""Movies, outlines, points and tracks as napari layers that lie on one scale, in real units."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

import cellmotion as cm

LayerData = tuple[Any, dict[str, Any], str]
ORIGIN = "cellmotion"
"""The key of a layer's `Origin` in its metadata."""
OPENED = "cellmotion movie"
"""And that of the Movie that an image layer shows, with the scale that it was given."""

_KNOWN_TO_NAPARI = {"nm", "um", "mm", "cm", "m", "inch", "us", "ms", "s", "min", "h", "d"}
_CONTRAST = 0.1, 99.9  # percentiles
_TAIL = 20  # frames


@dataclass(frozen=True, eq=False)
class Origin:
    """What a layer shows, for the panel."""

    movie: Any = None
    """What to give to `cm.run`: a path or a Movie."""
    options: dict[str, Any] = field(default_factory=dict)
    """Those with which it was opened, or made."""
    tracks: cm.Tracks | None = None
    folder: Path | None = None
    """Of the results."""


def placement(calibration: cm.Calibration, ndim: int, is_even: bool = True) -> dict[str, Any]:
    """The keywords of a layer whose axes are frames and pixels. Frames at uneven times can only be counted."""
    interval, time_unit = (calibration.interval, calibration.time_unit) if is_even else (1.0, "frame")
    units = [unit if unit in _KNOWN_TO_NAPARI else "pixel" for unit in (time_unit, *[calibration.length_unit] * ndim)]
    scale = (interval, *calibration.spacing(ndim).tolist())
    return {"scale": scale, "units": tuple(units), "axis_labels": ("time", *"zyx"[-ndim:])}


def placement_of(shown: cm.Movie | cm.Tracks | cm.Detections) -> dict[str, Any]:
    return placement(shown.calibration, shown.ndim, shown.clock is None or shown.clock.is_even())


def lazy(read: Callable[[int], np.ndarray], count: int, shape: tuple[int, ...], dtype: Any) -> Any:
    """An array whose frames are read as they come into view."""
    import dask.array

    def block(block_id: tuple[int, ...]) -> np.ndarray:
        return np.asarray(read(block_id[0]), dtype)[None]

    # A name of its own, or Dask would hash all that `read` refers to, and napari's cache could mix movies up.
    name, chunks = f"frames-{np.random.default_rng().bytes(8).hex()}", ((1,) * count, *((size,) for size in shape))
    return dask.array.map_blocks(block, name=name, token=None, chunks=chunks, meta=np.empty((0,) * len(chunks), dtype))


def movie_layers(movie: cm.Movie, origin: Origin) -> list[LayerData]:
    """One for each channel. A missing frame is black."""
    read, frames = functools.lru_cache(maxsize=2)(movie.read), set(movie.frames)
    sample, place = read(movie.sample_frames(1)[0]), placement_of(movie)

    def of_channel(channel: int) -> LayerData:
        def picture(frame: int) -> np.ndarray:
            return read(frame)[channel] if frame in frames else np.zeros(movie.shape, sample.dtype)

        low, high = np.percentile(sample[channel][..., ::2, ::2], _CONTRAST).tolist()
        keywords: dict[str, Any] = place | {
            "name": movie.name,
            "rgb": False,
            "metadata": {ORIGIN: origin, OPENED: (movie, place["scale"])},
        }
        keywords["contrast_limits"] = low, high if high > low else max(float(sample[channel].max()), low + 1)
        keywords["translate"] = (0, *(movie.offset * place["scale"][1:]).tolist())
        if len(movie.channels) > 1:
            colour = "#{:02x}{:02x}{:02x}".format(*movie.colours[channel])
            keywords |= {"name": f"{movie.name} {movie.channels[channel]}", "colormap": colour, "blending": "additive"}
        return lazy(picture, movie.frames[-1] + 1, movie.shape, sample.dtype), keywords, "image"

    return [of_channel(channel) for channel in range(len(movie.channels))]


def outlines_of(rows: cm.Tracks | cm.Detections) -> Any:
    assert rows.labels is not None
    return lazy(rows.labels.__getitem__, len(rows.labels), rows.labels.shape[1:], rows.labels.dtype)


def cell_layers(
    rows: cm.Tracks | cm.Detections, place: dict[str, Any], folder: Path | None = None, options: Mapping[str, Any] = {}
) -> list[LayerData]:
    """Any outlines, and then the tracks with their lineage, or the points. Of several movies, the first."""
    rows = cast("cm.Tracks | cm.Detections", next(rows.by_movie())[1])
    shared: dict[str, Any] = place | {
        "metadata": {
            ORIGIN: Origin(options=dict(options), tracks=rows if isinstance(rows, cm.Tracks) else None, folder=folder)
        }
    }
    layers: list[LayerData] = []
    if rows.labels is not None:
        layers.append((outlines_of(rows), shared | {"name": "outlines", "opacity": 0.4}, "labels"))
    if isinstance(rows, cm.Detections):
        layers.append((np.c_[rows.frame, rows.pixels], shared | {"name": "points", **rings(rows)}, "points"))
    elif len(rows):
        keywords: dict[str, Any] = rows.with_drift().to_napari() | shared | {"name": "tracks", "tail_length": _TAIL}
        layers.append((keywords.pop("data"), keywords | {"features": finite(keywords["features"])}, "tracks"))
    return layers


def rings(rows: cm.Tracks | cm.Detections) -> dict[str, Any]:
    """The keywords of points that circle these cells."""
    widths = rows.diameters() / rows.calibration.spacing(rows.ndim)[-1]
    usual = np.ptp(rows.pixels, axis=0).max() / 50 if len(rows) else 0
    size = float(np.nanmedian(widths)) if np.isfinite(widths).any() else float(usual) or 10.0
    return {"size": size, "face_color": "transparent", "border_color": "yellow", "border_width": 0.08}


def finite(features: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One NaN would blank a whole colour scale in napari, so it is shown as the lowest value."""
    known = {name: np.asarray(values, float) for name, values in features.items()}
    return {
        name: np.where(np.isfinite(values), values, values[np.isfinite(values)].min())
        for name, values in known.items()
        if np.isfinite(values).any()
    }


def _stored_layers(run: cm.StoredRun) -> list[LayerData]:
    """The movie is shown whole, also if the run took only a region."""
    if (movie := run.movie) is None:
        return cell_layers(run.tracks, placement_of(run.tracks), run.folder, run.options)
    if "roi" in run.options and run.options.get("detector") != "masks":
        reading = cm.settings.keyword_names(cm.settings.MovieSettings) - {"roi"}
        movie = cm.open_movie(run.source, **{name: value for name, value in run.options.items() if name in reading})
    origin = Origin(Path(run.source) if isinstance(run.source, str) else run.source, run.options, folder=run.folder)
    return movie_layers(movie, origin) + cell_layers(run.tracks, placement_of(movie), run.folder, run.options)


def to_layers(shown: Any, **options: Any) -> list[LayerData]:
    """The data, keywords and kind of each napari layer that shows something. Pixels are read only when in view.

    Parameters
    ----------
    shown : Movie, Tracks, Detections, RunResult, Experiment, StoredRun, SyntheticMovie, path or array
        A path may be a movie, a results folder, or a file of tracks or points. Of several movies, the first is shown.
    **options
        For a path or an array, those of `open_movie`.

    Returns
    -------
    list of tuple

    Examples
    --------
    >>> [kind for _, _, kind in to_layers(cm.simulate("brownian", agents=3))]
    ['tracks']
    """
    match shown:
        case cm.Tracks() | cm.Detections():
            return cell_layers(shown, placement_of(shown))
        case cm.SyntheticMovie():
            return movie_layers(shown.movie, Origin(shown.movie)) + cell_layers(shown.truth, placement_of(shown.movie))
        case cm.RunResult() if shown.movie is not None and not shown.movie.sources:
            images = movie_layers(shown.movie, Origin(shown.movie, folder=shown.folder))
            return images + cell_layers(shown.tracks, placement_of(shown.movie), shown.folder)
        case cm.RunResult() | cm.Experiment():
            return to_layers(cm.open_results(shown.folder))
        case cm.StoredRun():
            return _stored_layers(shown)
        case str() | Path():
            if not isinstance(opened := cm.open_anything(shown, **{"position": 0} | options), cm.Movie):
                return to_layers(opened)
            has_several = len(cm.inspect(shown, **options).movies) > 1
            own = {"position": 0} if has_several else {}
            return movie_layers(opened, Origin(Path(shown).expanduser().absolute(), own | options))
    return movie_layers(movie := cm.open_movie(shown, **options), Origin(movie))

"""From tracks or point clouds to CROCKER plots."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np
from pydantic import BeforeValidator

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, name_of
from cellmotion.core.lineage import unlinked
from cellmotion.core.notices import collect_notices, notify
from cellmotion.core.parsing import Numbers
from cellmotion.core.paths import FileOrObject
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Accepts, group, setting
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_rows
from cellmotion.io.tables.options import TableSettings
from cellmotion.motion.stage import steadied
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.topology import crocker_page
from cellmotion.study.samples import Sample, harmonised
from cellmotion.topology.clouds import Clouds, CloudSettings, default_scales
from cellmotion.topology.crocker import Crocker, compute_crocker
from cellmotion.topology.subsampling import subsample

if TYPE_CHECKING:
    from cellmotion.core.aliases import NumbersLike, PointsLike, SettingsLike
    from cellmotion.pipeline.keywords import CrockerKeywords


def _geometric(value: Any) -> Any:
    if not isinstance(value, str) or ":" not in value:
        return value
    low, high, count = [*map(float, value.split(":")), 100][:3]
    if not 0 < low < high or not 1 < count <= 100_000:
        raise ValueError("write LOW:HIGH:COUNT with 0 < LOW < HIGH, such as 3:13:100")
    return np.geomspace(low, high, int(count))


class CrockerSettings(CommandSettings):
    """Those of `crocker`."""

    command = "crocker"

    scales: Annotated[Numbers, BeforeValidator(_geometric)] | None = setting(
        None, "Distances: a list, or LOW:HIGH:COUNT for a geometric series. Default: from the data."
    )
    dimension: int = setting(1, "The highest dimension: 1 for loops, 2 for voids (needs the voids extra).", ge=1, le=2)
    other: Annotated[FileOrObject, Accepts("PointsLike | Sequence[np.ndarray]")] = setting(
        None, "A second data set, to show beside the first at the same scales."
    )
    subsample: bool = setting(True, "Bring both data sets down to the smaller number of cells in each frame.")
    seed: int = setting(0, "Seed of that subsampling.", ge=0)
    clouds: CloudSettings = group(CloudSettings)
    reading: TableSettings = group(TableSettings)


@takes(CrockerSettings)
def crocker(
    clouds: PointsLike | Sequence[np.ndarray],
    scales: NumbersLike | None = None,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[CrockerKeywords],
) -> Any:
    """The Betti numbers of the Vietoris-Rips complex, for every frame and scale.

    Parameters
    ----------
    clouds : Tracks, Detections, DataFrame, path or list of arrays
        An array of (points, coordinates) for each frame. For tracks, `space`, `weight` and `box` say what they are.
    scales : sequence of float or str, optional
        Distances between points, or LOW:HIGH:COUNT for a geometric series. Default: from the data.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Crocker
        See `.betti[dimension, frame, scale]`. With `other`, both results as a pair.

    References
    ----------
    Jameson (2021), chapters 3 and 5.

    Examples
    --------
    >>> square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> crocker([square], [0.5, 1.2]).betti[:, 0].tolist()
    [[4, 1], [0, 1]]
    """
    choice = CrockerSettings.of({**options, "scales": scales}, settings)
    shape, reading = choice.clouds, choice.reading
    sources = [clouds] + [choice.other] * (choice.other is not None)
    with collect_notices() as notices:
        if any(isinstance(source, str | os.PathLike | Rows) or hasattr(source, "columns") for source in sources):
            data = [_one_movie(source, reading) for source in sources]
            if len(data) > 1:
                data = [s.tracks for s in harmonised([Sample(tracks, "The other data set", "", "") for tracks in data])]
            shape = shape.resolved(data[0])
            kept = [shape.usable(tracks) for tracks in data]
            if len(data) > 1 and choice.subsample:
                notify("In each frame, both data sets were brought down to the same number of cells.")
                kept = subsample(data, kept, np.random.default_rng(choice.seed))
            all_clouds = [shape.clouds(tracks, mask) for tracks, mask in zip(data, kept, strict=True)]
        else:
            all_clouds = [Clouds.of_arrays(source) for source in sources]
    used = default_scales(all_clouds) if choice.scales is None else choice.scales
    results = [compute_crocker(one, used, choice.dimension, workers) for one in all_clouds]
    if out is not None:
        _write(
            results,
            sources,
            ResultsFolder("crocker", out, sources),
            notices,
            recorded(choice.replace(clouds=shape, scales=used)),
        )
    return results[0] if len(results) == 1 else tuple(results)


def _one_movie(source: Any, reading: TableSettings) -> Tracks:
    rows = as_rows(source, reading)
    if not len(rows) or len(rows.movie_names) > 1:
        raise InputError("A CROCKER needs the points of exactly one movie. For several, use `cm.compare`.")
    return steadied(rows) if isinstance(rows, Tracks) else unlinked(rows)


def _write(
    results: list[Crocker], sources: list[Any], folder: ResultsFolder, notices: list[str], used: dict[str, Any]
) -> None:
    names = [name_of(source, "the data") for source in sources]
    names[1:] = [f"{name} (other)" if name == names[0] else name for name in names[1:]]
    for result, tag in zip(results, ("", "_other"), strict=False):
        for dimension in range(len(result.betti)):
            folder.table(f"betti_{dimension}{tag}", result.matrix(dimension))
        folder.table(f"barcodes{tag}", result.bars())
    scales, clouds = results[0].scales, results[0].clouds
    subtitle = {"both": f"Positions, and velocities times {used['weight']} {clouds.time_unit}"}.get(
        used["space"], used["space"].capitalize()
    )
    shown = used | {"scales": f"{len(scales)} from {scales.min():.4g} to {scales.max():.4g} {clouds.unit}"}
    folder.report(crocker_page(dict(zip(names, results, strict=True)), subtitle), notices, shown)
    folder.finish(used, notices=notices)

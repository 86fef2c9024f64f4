"""From tracks or point clouds to CROCKER plots."""

from __future__ import annotations

import os
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, name_of
from cellmotion.core.lineage import unlinked
from cellmotion.core.notices import collect_notices, notify
from cellmotion.core.parsing import Numbers
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_rows
from cellmotion.io.tables.options import TableOptions
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.topology import crocker_page
from cellmotion.study.footing import Sample, on_one_footing
from cellmotion.topology.clouds import CloudOptions, Clouds, default_scales
from cellmotion.topology.crocker import Crocker, compute_crocker
from cellmotion.topology.subsampling import subsample


def _geometric(value: Any) -> Any:
    if not isinstance(value, str) or ":" not in value:
        return value
    low, high, count = [*map(float, value.split(":")), 100][:3]
    if not 0 < low < high or not 1 < count <= 100_000:
        raise ValueError("write LOW:HIGH:COUNT with 0 < LOW < HIGH, such as 3:13:100")
    return np.geomspace(low, high, int(count))


class CrockerOptions(Settings):
    scales: Annotated[Numbers, BeforeValidator(_geometric)] | None = setting(
        None, "Distances: a list, or LOW:HIGH:COUNT for a geometric series. Default: from the data."
    )
    dimension: int = setting(1, "The highest dimension: 1 for loops, 2 for voids (needs the voids extra).", ge=1, le=2)
    other: Any = setting(None, "A second data set, to show beside the first at the same scales.")
    subsample: bool = setting(True, "Bring both data sets down to the smaller number of cells in each frame.")
    seed: int = setting(0, "Seed of that subsampling.", ge=0)


CROCKER = Accepted("crocker", (CrockerOptions, CloudOptions, TableOptions))


def crocker(
    clouds: Any,
    scales: Any = None,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Any:
    """The Betti numbers of the Vietoris-Rips complex: `.betti[dimension, frame, scale]`.

    `clouds` is a list of (points, coordinates) arrays, or tracks. A scale is a distance between points. For
    tracks, `space`, `weight` and `box` say what the points are. With `other`, both results come back as a pair.
    """
    options = CROCKER.gather(options | {"scales": scales}, settings)
    choice, shape, reading = CrockerOptions.take(options), CloudOptions.take(options), TableOptions.take(options)
    CROCKER.finish(options)
    sources = [clouds] + [choice.other] * (choice.other is not None)
    with collect_notices() as notices:
        if any(isinstance(source, str | os.PathLike | Rows) or hasattr(source, "columns") for source in sources):
            data = [_one_movie(source, reading) for source in sources]
            if len(data) > 1:
                data = [
                    s.tracks for s in on_one_footing([Sample(tracks, "The other data set", "", "") for tracks in data])
                ]
            shape = shape.resolved(data[0])
            kept = [shape.usable(tracks) for tracks in data]
            if len(data) > 1 and choice.subsample:
                notify("In each frame, both data sets were brought down to the same number of cells.")
                kept = subsample(data, kept, np.random.default_rng(choice.seed))
            all_clouds = [shape.clouds(tracks, mask) for tracks, mask in zip(data, kept, strict=True)]
        else:
            all_clouds = [Clouds.of_arrays(source) for source in sources]
    scales = default_scales(all_clouds) if choice.scales is None else choice.scales
    results = [compute_crocker(one, scales, choice.dimension, workers) for one in all_clouds]
    if out is not None:
        _write(
            results,
            sources,
            ResultsFolder("crocker", out, sources),
            notices,
            recorded(choice, {"scales": list(scales)}, shape, reading),
        )
    return results[0] if len(results) == 1 else tuple(results)


def _one_movie(source: Any, reading: TableOptions) -> Tracks:
    rows = as_rows(source, reading)
    if not len(rows) or len(rows.movie_names) > 1:
        raise InputError("A CROCKER needs the points of exactly one movie. For several, use 'cellmotion compare'.")
    return rows if isinstance(rows, Tracks) else unlinked(rows)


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

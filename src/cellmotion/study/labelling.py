"""A classifier as it is saved, and applying one to new tracks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.conversion import in_units
from cellmotion.core.errors import InputError, reading
from cellmotion.core.tracks import Tracks
from cellmotion.core.version import FORMAT_VERSION, refuse_newer
from cellmotion.motion.sampling import at_interval, interval_of
from cellmotion.study.classifiers import METHODS, Learned
from cellmotion.study.lengths import cut_to, longest_stretches
from cellmotion.study.samples import SAME_INTERVAL

if TYPE_CHECKING:
    import pandas as pd


def long_tracks(tracks: Tracks, min_points: int) -> Tracks:
    seen = tracks.observed()
    return seen.take((np.diff(seen.starts) >= min_points)[seen.index])


def predictions(
    table: pd.DataFrame, log_probability: np.ndarray, classes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each track, and for each movie, which takes the class with the best mean log-probability."""
    import pandas as pd

    scores = pd.DataFrame(log_probability, table.index, classes)
    known = [name for name in ("movie", "replicate", "class") if name in table]
    tracks = table[[*known, "track"]].assign(predicted=scores.idxmax(axis=1)).join(np.exp(scores).add_prefix("p_"))
    movies = table.groupby("movie", sort=False)[known[1:]].first()
    by_movie = scores.groupby(table["movie"], sort=False)
    return tracks, movies.assign(tracks=by_movie.size(), predicted=by_movie.mean().idxmax(axis=1)).reset_index()


def saved_classifier(
    method: str, classes: list[str], learned: Learned, like: Tracks, min_points: int
) -> dict[str, Any]:
    """`like` has the units, frame interval and dimensions of the tracks that it learned from."""
    return {
        "format_version": FORMAT_VERSION,
        "method": method,
        "classes": classes,
        "length_unit": like.calibration.length_unit,
        "time_unit": like.calibration.time_unit,
        "interval": interval_of(like),
        "ndim": like.ndim,
        "min_points": min_points,
        "learned": learned,
    }


def label_tracks(model: dict[str, Any], tracks: Tracks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tracks are first brought to the units, the frame interval and the lengths that the model learned from."""
    import pandas as pd

    with reading("the classifier", "Give the classifier.json that `cm.classify` wrote."):
        refuse_newer(model["format_version"], "The classifier")
        tracks = at_interval(in_units(tracks, model["length_unit"], model["time_unit"]), model["interval"])
        if tracks.ndim != model["ndim"] or abs(interval_of(tracks) / model["interval"] - 1) > SAME_INTERVAL:
            raise InputError(
                f"The classifier learned from {model['ndim']}D tracks with a point every {model['interval']:g} "
                f"{model['time_unit']}. Give such tracks, or ones whose interval divides that."
            )
        lengths = model.get("lengths")  # one from 0.1.0 learned from whole tracks
        if not len(tracks := long_tracks(longest_stretches(tracks) if lengths else tracks, model["min_points"])):
            raise InputError(f"No track has {model['min_points']} points, which the classifier needs.")
        tracks = cut_to([tracks], lengths)[0] if lengths else tracks
        method = METHODS[model["method"]]
        result = method.predict(model["learned"], method.inputs(tracks))
    movie = "movie" if tracks.movie is None else tracks.movie[tracks.starts[:-1]]
    return predictions(pd.DataFrame({"movie": movie, "track": tracks.ids}), result, model["classes"])

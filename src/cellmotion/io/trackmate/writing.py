"""Writing TrackMate's model XML."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from cellmotion.core.errors import some
from cellmotion.core.files import written_whole
from cellmotion.core.notices import inform, notify
from cellmotion.core.rows import groups
from cellmotion.core.tracks import Tracks
from cellmotion.io.trackmate import OURS, STANDARD
from cellmotion.io.trackmate.contours import Contours

_DIMENSIONS = {"FRAME": "NONE", "POSITION_T": "TIME", "RADIUS": "LENGTH", "QUALITY": "QUALITY", "VISIBILITY": "NONE"}


def write_trackmate(tracks: Tracks, path: Path) -> None:
    text = [name for name in tracks.measured if name not in tracks.numeric()] + ["movie"] * (tracks.movie is not None)
    if text:
        notify(f"TrackMate's features are numbers, so these columns were left out: {some(text)}.")
    if tracks.calibration.image is None:
        inform("No image file is known, so Fiji will show the tracks on a blank one. `cm.convert` takes it as `image`.")
    if tracks.frame.min(initial=0) < 0:
        notify("TrackMate shows no frame below 0.")
    with written_whole(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _document(tracks))


def _tag(kind: str, end: str = "/>", /, **attributes: Any) -> str:
    known = (f" {name}={quoteattr(str(value))}" for name, value in attributes.items() if value is not None)
    return f"<{kind}{''.join(known)}{end}"


def _tags(start: str, columns: Mapping[str, np.ndarray], end: str = "/>") -> np.ndarray:
    """An element for each row of numbers, with an attribute for each that is not NaN."""
    import pyarrow as pa
    from pyarrow.compute import binary_join_element_wise as join
    from pyarrow.compute import replace_substring

    def attribute(name: str, values: np.ndarray) -> Any:
        prefix = "ID" if name == "name" else ""
        texts = pa.array(values, from_pandas=True).cast(pa.string())
        if np.isinf(values).any():
            texts = replace_substring(texts, "inf", "Infinity")  # as Java spells it
        return join(f' {name}="{prefix}', texts, '"', "")

    parts = (attribute(name, values) for name, values in columns.items())
    return np.asarray(join(f"<{start}", *parts, end, "", null_handling="replace"))


def _document(tracks: Tracks) -> Iterator[str]:
    calibration = tracks.calibration
    features, names = _spot_features(tracks)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<TrackMate version="7.11.1">'
    yield "<Log>Written by cellmotion.</Log>"
    yield _tag("Model", ">", spatialunits=calibration.length_unit, timeunits=calibration.time_unit)
    yield "<FeatureDeclarations>"
    yield from _declared("Spot", {key: key in ("FRAME", "VISIBILITY") for key in features}, names)
    yield from _declared("Edge", {"SPOT_SOURCE_ID": True, "SPOT_TARGET_ID": True, "LINK_COST": False}, {})
    yield from _declared("Track", {"TRACK_ID": True, "TRACK_INDEX": True}, {})
    yield "</FeatureDeclarations>"
    yield _tag("AllSpots", ">", nspots=len(tracks))
    contours = Contours(tracks)
    for frame, rows in tracks.frame_rows().items():
        yield _tag("SpotsInFrame", ">", frame=frame)
        starts = _tags("Spot", {"ID": rows, "name": rows} | {key: values[rows] for key, values in features.items()}, "")
        endings = contours.endings(frame)
        yield from (start + endings.get(row, "/>") for start, row in zip(starts, rows.tolist(), strict=True))
        yield "</SpotsInFrame>"
    contours.mention_losses()
    yield "</AllSpots>"
    yield from _lineages(tracks)
    yield "</Model>"
    yield from _settings(tracks)
    yield _tag(
        "CellmotionField",
        axes=tracks.ndim,
        size=calibration.field_text,
        pixel_size=calibration.pixel_size_text,
        column_types=tracks.stated().get("column_types"),
    )
    yield "</TrackMate>"


def _spot_features(tracks: Tracks) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The values of each feature, and the column that each of our own stands for."""
    size = len(tracks)
    own = {name: getattr(tracks, name) for name in ("track", "detection", "filled", "confidence")} | tracks.numeric()
    names = {f"{OURS}{k}_{re.sub(r'[^A-Z0-9]', '_', name.upper())}": name for k, name in enumerate(own)}
    usual = 5 * tracks.calibration.spacing(tracks.ndim)[-1]
    radius = np.nan_to_num(tracks.diameters() / 2, nan=usual)
    position = np.column_stack([np.zeros((size, 3 - tracks.ndim)), tracks.position])
    features = dict(zip(STANDARD, [*position.T, tracks.frame, tracks.times], strict=True))
    features |= {"RADIUS": radius, "QUALITY": np.ones(size), "VISIBILITY": np.ones(size, int)}
    return features | {key: own[name] * 1 for key, name in names.items()}, names


def _declared(kind: str, is_whole: Mapping[str, bool], names: Mapping[str, str]) -> Iterator[str]:
    yield f"<{kind}Features>"
    for key, whole in is_whole.items():
        dimension = _DIMENSIONS.get(key, "POSITION" if key in STANDARD else "NONE")
        name = names.get(key, key.replace("_", " ").capitalize())
        yield _tag("Feature", feature=key, name=name, shortname=name, dimension=dimension, isint=str(whole).lower())
    yield f"</{kind}Features>"


def _lineages(tracks: Tracks) -> Iterator[str]:
    """What TrackMate calls a track is all that links join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    (source, target), size = tracks.links, max(len(tracks), 1)
    lineage = connected_components(coo_array((np.ones(len(source)), (source, target)), (size, size)))[1][source]
    edges = _tags("Edge", {"SPOT_SOURCE_ID": source, "SPOT_TARGET_ID": target, "LINK_COST": np.ones(len(source))})
    yield "<AllTracks>"
    for number, links in enumerate(lineages := groups(lineage)[1]):
        yield _tag("Track", ">", name=f"Track_{number}", TRACK_ID=number, TRACK_INDEX=number)
        yield from edges[links]
        yield "</Track>"
    yield "</AllTracks>\n<FilteredTracks>"
    yield from _tags("TrackID", {"TRACK_ID": np.arange(len(lineages))})
    yield "</FilteredTracks>"


def _settings(tracks: Tracks) -> Iterator[str]:
    """With no image named, Fiji draws the tracks on a blank one of this size."""
    spacing = tracks.calibration.spacing(tracks.ndim)
    extent = np.maximum(tracks.bounds[1], 0) / spacing + (1 if tracks.calibration.field is None else 0.5)
    depth, height, width = [1, *(tracks.labels.shape[1:] if tracks.labels else extent.astype(int).tolist())][-3:]
    frames = int(tracks.frame.max(initial=0)) + 1
    scale = dict(zip(("voxeldepth", "pixelheight", "pixelwidth"), [1.0, *spacing][-3:], strict=True))
    scale["timeinterval"] = tracks.calibration.interval
    sizes = {"x": width, "y": height, "z": depth, "t": frames}
    yield "<Settings>"
    folder, name = os.path.split(tracks.calibration.image or "")
    size = {"width": width, "height": height, "nslices": depth, "nframes": frames}
    yield _tag("ImageData", filename=name, folder=folder and folder + os.sep, **size, **scale)
    yield _tag("BasicSettings", **{f"{a}start": 0 for a in sizes}, **{f"{a}end": n - 1 for a, n in sizes.items()})
    # Fiji logs an error for each of these elements that it does not find.
    yield _tag("DetectorSettings", DETECTOR_NAME="MANUAL_DETECTOR", RADIUS=5 * spacing[-1])
    yield _tag("TrackerSettings", TRACKER_NAME="MANUAL_TRACKER")
    yield _tag("InitialSpotFilter", feature="QUALITY", value=0.0, isabove="true")
    yield "<SpotFilterCollection/>\n<TrackFilterCollection/>"
    yield "<AnalyzerCollection><SpotAnalyzers/><EdgeAnalyzers/><TrackAnalyzers/></AnalyzerCollection>"
    yield '</Settings>\n<GUIState state="ConfigureViews"/>'
    yield '<DisplaySettings>{"name": "cellmotion", "spotDisplayedAsRoi": true}</DisplaySettings>'

"""How each program names its columns. A new dialect is one entry here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cellmotion.core import units

ROLES = (
    *("track", "id", "frame", "time", "z", "y", "x", "parent", "detection", "filled", "confidence"),
    *(
        "movie",
        "length_unit",
        "time_unit",
        "field",
        "pixel_size",
        "column_types",
        "label_file",
        "parent_id",
        "parent_frame",
        "number",
        "parent_number",
        "image",
        "site",
    ),
    *("cluster", "step", "leading", "second_leading"),
)
"""`parent` is a track; `parent_id` a row; `number` and `parent_number` count within a frame. `step` is a
frame if nothing else is, and otherwise a time. A `leading` axis is one that the file does not name. `image` counts
the frames of all movies together."""


@dataclass(frozen=True)
class Dialect:
    name: str
    needs: str
    """The roles by which it is recognised."""
    patterns: Mapping[str, str]
    """For each role, header names in order of preference, in lower case without spaces or punctuation."""
    ignores: str = ""
    """Columns that are bookkeeping, or that we compute ourselves."""
    first_frame: int = 0
    """The number that the program gives to a movie's first frame."""

    def columns(self, header: Sequence[str]) -> dict[str, int]:
        """The column of each role that the header has."""
        keys = [split_header(name)[0] for name in header]
        found: dict[str, int] = {}
        for role, patterns in (_COMMON | dict(self.patterns)).items():
            for pattern in patterns.split():
                matches = [k for k, key in enumerate(keys) if re.fullmatch(pattern, key) and k not in found.values()]
                if matches and role not in found:
                    found[role] = min(matches, key=lambda k: header[k] != role)
        return found


_COMMON = {
    "movie": "movie sheet series",
    "length_unit": "lengthunit",
    "time_unit": "timeunit",
    "field": "field",
    "pixel_size": "pixelsize",
    "column_types": "columntypes",
    "label_file": "labelfile",
}
_XYZ = {a: f"{a} (pos|position|centroid|cent(er|re)|coord){a} {a}(pos|position|coord|m)" for a in "xyz"}
_POSITION = {axis: f"position{axis}" for axis in "xyz"}

DIALECTS = (
    Dialect(
        "TrackMate spots",
        "x y time",
        _POSITION | {"track": "trackid", "id": "id", "frame": "frame", "time": "positiont"},
        ignores="visibility|manualspotcolor|manualcolor",
    ),
    Dialect(
        "Imaris",
        "x y length_unit",
        _POSITION
        | {"track": "trackid parent", "id": "id", "frame": "timeindex", "step": "time", "length_unit": "unit"},
        ignores="category|collection",
        first_frame=1,
    ),
    Dialect(
        "Manual Tracking",
        "x y track frame",
        _XYZ | {"track": "track(n|no|nr|number)", "frame": "(slice|timesample)(n|no|nr|number)?"},
        ignores="line|distance|velocity",
        first_frame=1,
    ),
    Dialect(
        "MetaMorph",
        "x y track frame number",
        _XYZ | {"movie": "movie imagename", "track": "object", "frame": "frame", "number": "imageplane"},
        ignores="distance(toorigin)?|timeinterval|velocity|absoluteangle|delta[xy]",
        first_frame=1,
    ),
    Dialect(
        "MTrackJ",
        "x y track step",
        _XYZ | {"track": "tid", "cluster": "cid", "step": "t"},
        ignores="nr|pid|len|d2s|d2r|d2p|v",
    ),
    Dialect(
        "CellProfiler",
        "frame number",
        {axis: f".*locationcenter{axis} .*areashapecenter{axis}" for axis in "xyz"}
        | {
            "movie": "movie groupnumber metadata(well|position|series)",
            "site": "metadata(site|field)",
            "frame": "groupind(ex)? imagenumber",
            "image": "imagenumber",
            "number": "objectnumber .*numberobjectnumber",
            "track": r".*trackobjectslabel\d*",
            "parent_number": r".*trackobjectsparentobjectnumber\d*",
            "parent_frame": r".*trackobjectsparentimagenumber\d*",
        },
        first_frame=1,
    ),
    Dialect(
        "napari points",
        "x y leading second_leading",
        {"second_leading": "axis0", "leading": "axis1", "y": "axis2", "x": "axis3"},
        "index",
    ),
    Dialect("napari points", "x y leading", {"leading": "axis0", "y": "axis1", "x": "axis2"}, "index"),
    Dialect("napari points", "x y", {"y": "axis0", "x": "axis1"}, "index"),
    Dialect(
        "cellmotion, trackpy, napari tracks, btrack or nodes and parents",
        "x y",
        _XYZ
        | {
            "track": "track trackid particle trajectory(id)? cell(id)?",
            "id": "id nodeid spotid",
            "frame": "frame frame(n|no|nr|num|number|idx|index|id) time(point|step|index) "
            "metadata(frame|t|time|timepoint) slice imagenumber",
            "time": "time",
            "step": "t",
            "parent": "parent parenttrack(id)? (parent|mother)cell(id)? mother(id)?",
            "parent_id": "parent(node|spot)?id",
            "detection": "detection",
            "filled": "filled dummy",
            "confidence": "confidence",
        },
        ignores=r"unnamed\d+|index",
    ),
)
GENERAL = DIALECTS[-1]
OTHER_TRACK_NAMES = "(cell|tracklet|branch|object|label)(id)?"
"""Columns that name single cells where the track column names whole families."""
BY_DETECTION = replace(GENERAL, name="list of detections", needs="track frame detection")
"""Tracks that only name their detections, as a truth may."""


def split_header(name: object) -> tuple[str, str]:
    """A header as a plain key, and the unit that it names.

    >>> split_header(" X [micron]"), split_header("Track n°"), split_header("x_um")
    (('x', 'um'), ('trackn', ''), ('x', 'um'))
    """
    text, unit = str(name).strip(), ""
    if (match := re.fullmatch(r"(.+?)\s*[\[(]([^\])]*)[\])]", text)) or (
        (match := re.fullmatch(r"(?i)([xyzt]|time)[_ ](\w{1,11})", text)) and _is_unit(match[2])
    ):
        text, unit = match[1], units.canonical(match[2])
    return re.sub(r"[^a-z0-9]", "", text.lower()), unit


def first_frame_of(dialect: Dialect, header: Sequence[str], frame_column: int) -> int:
    """ImageJ and CellProfiler count from 1, also in tables that are otherwise like anyone's."""
    if dialect is not GENERAL:
        return dialect.first_frame
    by_imagej = not header[0].strip() and bool({"X", "XM"} & set(header)) and header[frame_column] == "Frame"
    return int(by_imagej or split_header(header[frame_column])[0] in ("slice", "imagenumber"))


def _is_unit(text: str) -> bool:
    return units.is_length(text) or units.is_time(text) or units.canonical(text) == units.PIXEL


def recognise(header: Sequence[str], named: Mapping[str, str]) -> tuple[Dialect, dict[str, int]] | None:
    """The first dialect that the header speaks, with each role's column. `named` overrides, role by role."""
    stripped = [name.strip().lower() for name in header]
    if not all(name.lower() in stripped for name in named.values()):
        return None
    chosen = {role: stripped.index(name.lower()) for role, name in named.items()}
    for dialect in (*DIALECTS, BY_DETECTION):
        own = dialect.columns(header)
        columns = {role: k for role, k in own.items() if k not in chosen.values()} | chosen
        if set(dialect.needs.split()) <= set(columns if dialect is GENERAL else own):
            return dialect, columns
    return None

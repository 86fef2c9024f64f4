"""From a table in any dialect to spots."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import Calibration
from cellmotion.core.columns import types_from_text
from cellmotion.core.errors import InputError, some
from cellmotion.core.notices import notify
from cellmotion.io.tables.clock import frames_and_interval
from cellmotion.io.tables.dialects import BY_DETECTION, GENERAL, ROLES, Dialect, first_frame_of, recognise, split_header
from cellmotion.io.tables.identities import with_ids_by_content
from cellmotion.io.tables.numbers import BLANKS, numbers, parse_numbers
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots

if TYPE_CHECKING:
    import pandas as pd

_EXTRA_HEADER_ROWS = 3  # TrackMate repeats its header as names, short names and units
_NUMBERED_COLUMNS = {8: "2 3 4 5", 7: "1 2 3 4", 5: "2 3 4 5"}
"""Without a header: where Manual Tracking (with or without its row number) and ibidi put track, slice, x and y."""


def interpret(table: pd.DataFrame, options: TableSettings) -> Spots:
    """Messages name rows by the table's index."""
    header = [str(name) for name in table.columns]
    dialect, places = _dialect(table, header, options)
    if dialect is BY_DETECTION:
        return interpret(table[~_blank(table.iloc[:, places["frame"]])].assign(y=0.0, x=0.0), options)
    unit = {role: split_header(header[k])[1] for role, k in places.items()}
    table = _data_rows(table, places, unit)
    table = _without_missed_frames(table, places)
    if dialect is GENERAL and "track" not in (options.columns or {}):
        places = with_ids_by_content(table, header, places)
    if dialect.name == "CellProfiler" and "frame" not in (options.columns or {}):
        places = _with_frames_from_metadata(table, header, places)
    column = {role: table.iloc[:, k].rename(role) for role, k in places.items()}
    _name_unnamed_axes(column, unit, options, dialect)
    if "frame" in column:
        place = places.get("frame", places.get("step", 0))
        is_manual_tracking = header[place].isdecimal() and not options.columns
        _count_from_0(column, 1 if is_manual_tracking else first_frame_of(dialect, header, place))

    calibration = Calibration(
        length_unit=_one(column, "length_unit") or unit["x"] or units.PIXEL,
        time_unit=_one(column, "time_unit") or unit.get("time") or unit.get("step") or units.FRAME,
    )
    axes = [axis for axis in "zyx" if axis in column and not (axis == "z" and _blank(column[axis]).all())]
    position = np.column_stack([numbers(column[axis], required=True) for axis in axes])
    if "z" in axes and not (dialect is GENERAL and "length_unit" in column) and len(np.unique(position[:, 0])) <= 1:
        position = position[:, 1:]  # most programs write a constant z for flat data
    fields = _distinct(column, "field")
    if len(fields) == 1 and "x" in fields[0]:
        calibration = calibration.with_field_text(fields[0])
    if "pixel_size" in column:
        if "length_unit" in column and calibration.length_unit != units.PIXEL:
            calibration = replace(calibration, pixel_size=_pixel_size(column, position.shape[1]))
        elif _distinct(column, "pixel_size"):  # somebody's note, which the positions do not follow
            del places["pixel_size"]
    movie = _movie_names(column)
    frame, time, interval = _clock(column, calibration.time_unit, movie, len(table))
    return Spots(
        frame=frame,
        position=position,
        time=time,
        movie=movie,
        measured=_measured(table, header, dialect, set(places.values())),
        column_types=types_from_text(" ".join(_distinct(column, "column_types"))),
        label_files=_label_files(column, movie),
        calibration=replace(calibration, frame_interval=interval),
        counts_pages="frame" in places and split_header(header[places["frame"]])[0] == "slice" and dialect is GENERAL,
        roles={role: values for role, values in column.items() if role not in ("z", "y", "x")},
    )


def _dialect(table: pd.DataFrame, header: list[str], options: TableSettings) -> tuple[Dialect, dict[str, int]]:
    named = options.columns or {}
    numbered = [name for name in header if name.isdecimal()]
    if not named and len(numbered) in _NUMBERED_COLUMNS and len(numbered) >= len(header) - 1:
        named = dict(zip(("track", "frame", "x", "y"), _NUMBERED_COLUMNS[len(numbered)].split(), strict=True))
        if len(numbered) == 5 and table["1"].duplicated().any():  # the first column is no line number
            named = {}
        else:
            notify("The table has no header, and is read as Manual Tracking's. If it is not, give `columns`.")
    found = recognise(header, named)
    if found is not None and found[0] is BY_DETECTION:
        if not options.needs_positions:
            return found
        found = None
    if found is None or not {"x", "y"} <= set(found[1]):
        lacking = [name for name in named.values() if name.lower() not in map(str.lower, header)]
        if found is not None:
            raise InputError(
                f"This {found[0].name} table has no positions: its TrajectoryX and TrajectoryY are steps. "
                "Export it again with Location_Center_X and Location_Center_Y."
            )
        problem = f"There is no column '{lacking[0]}'" if lacking else "There are no x and y columns"
        raise InputError(f"{problem} among: {some(header, 12)}. Name them with `columns`, such as 'x=XM,y=YM'.")
    if repeated := [header[k] for k in found[1].values() if header.count(header[k]) > 1 and found[0] is GENERAL]:
        raise InputError(f"There are two columns named '{repeated[0]}'. Remove or rename one.")
    return found


def _blank(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "fiub":
        return np.asarray(column.isna())
    return np.asarray(column.isna() | column.astype("string").str.strip().isin(BLANKS), bool)


def _data_rows(table: pd.DataFrame, places: dict[str, int], unit: dict[str, str]) -> pd.DataFrame:
    """Without empty rows and further header rows. Units found in those go into `unit`."""
    x = table.iloc[:, places["x"]]
    drop = _blank(x).copy()
    for k in places.values() if drop.any() else ():
        drop &= _blank(table.iloc[:, k]) | (k == places.get("movie"))
    if len(table) > 1 and re.fullmatch(r"(?i)\s*(grand )?(total|sum|mean|average):?\s*", str(table.iloc[-1, 0])):
        drop[-1] = str(table.iloc[-1, 0]) != str(table.iloc[-2, 0])  # a spreadsheet's last line, and no movie's name
    if x.dtype.kind not in "fiu":
        words = ~np.asarray(x.astype("string").str.contains(r"\d|^\s*$").fillna(True), bool)
        words &= ~np.asarray(table.iloc[:, places["y"]].astype("string").str.contains(r"\d").fillna(True), bool)
        leading = np.flatnonzero(~drop)[:_EXTRA_HEADER_ROWS]
        for row in leading[np.logical_and.accumulate(words[leading])]:
            drop[row] = True
            for role, k in places.items():
                if match := re.fullmatch(r"[\[(](.+)[\])]", str(table.iloc[row, k]).strip()):
                    unit[role] = units.canonical(match[1])
        drop |= np.asarray(x == x.name, bool)  # the header again, where files were pasted together
    return table[~drop] if drop.any() else table


def _without_missed_frames(table: pd.DataFrame, places: dict[str, int]) -> pd.DataFrame:
    """Some programs give a track a row in every frame, and no position where they lost it."""
    missed = _blank(table.iloc[:, places["x"]]) & _blank(table.iloc[:, places["y"]])
    if not missed.any() or missed.all() or "track" not in places:
        return table
    notify(f"{missed.sum()} rows have no position, and are read as gaps in their tracks.")
    return table[~missed]


def _with_frames_from_metadata(table: pd.DataFrame, header: list[str], places: dict[str, int]) -> dict[str, int]:
    """CellProfiler numbers the images that it was given. Only their names' metadata show that some were missing."""
    for k, name in enumerate(header):
        if re.fullmatch("metadata(t|time|timepoint|frame)", split_header(name)[0]):
            values, wrong = parse_numbers(table.iloc[:, k])
            if not wrong.any() and (values % 1 == 0).all() and len(np.unique(values)) > 1:
                return {"image": places["frame"]} | places | {"frame": k}
    return places


def _count_from_0(column: dict[str, pd.Series], first_frame: int) -> None:
    """As a movie's frames do here, so that rows, images and other programs' tables agree."""
    if first_frame and len(frame := numbers(column["frame"], required=True, whole=True)) and frame.min() >= first_frame:
        column.setdefault("image", column["frame"])
        column["frame"] = column["frame"].to_frame().assign(frame=frame - first_frame)["frame"]


def _name_unnamed_axes(
    column: dict[str, pd.Series], unit: dict[str, str], options: TableSettings, dialect: Dialect
) -> None:
    third_axis = options.third_axis
    if "second_leading" in column:
        column["frame"], column["z"] = column.pop("second_leading"), column.pop("leading")
    elif "leading" in column:
        if third_axis is None:
            notify("The file does not name its third axis, which is read as time. For z, give `third_axis='depth'`.")
        column["z" if third_axis == "depth" else "frame"] = column.pop("leading")
    if "step" in column and "time" not in column:
        values = numbers(column["step"], required=True)
        time_unit = _one(column, "time_unit") or unit.get("step") or units.FRAME
        counts = "frame" not in column and units.canonical(time_unit) == units.FRAME and (values % 1 == 0).all()
        if dialect.name == "MTrackJ" and column["track"].duplicated().any() and not values.any():
            raise InputError(
                "Its t is 0 throughout, as MTrackJ writes it for a movie without a frame interval. Give the .mdf file, "
                "or set the interval under Image > Properties and measure again."
            )
        if counts and options.frame_interval and dialect is GENERAL:
            counts = _count_frames(np.unique(values), options.frame_interval)
        column["frame" if counts else "time"] = column["step"]


def _count_frames(moments: np.ndarray, frame_interval: float) -> bool:
    """Whether whole numbers under `t` are frames. Those that never advance by 1 may be times."""
    if len(moments) < 2 or (step := np.diff(moments).min()) == 1:
        return True
    if step != frame_interval:
        raise InputError(
            f"Its t advances by {step:g}, so it may hold times, or the numbers of some of the frames. "
            "Say which, with `columns='time=t'` or `columns='frame=t'`."
        )
    return False


def _distinct(column: dict[str, pd.Series], role: str) -> list[str]:
    values = (str(value).strip() for value in column[role].dropna().unique()) if role in column else ()
    return [value for value in dict.fromkeys(values) if value]


def _one(column: dict[str, pd.Series], role: str) -> str | None:
    values = list(dict.fromkeys(map(units.canonical, _distinct(column, role))))
    if len(values) > 1:
        raise InputError(f"The rows differ in {role}: {some(values)}. Convert them, or keep them in separate files.")
    return values[0] if values else None


def _pixel_size(column: dict[str, pd.Series], ndim: int) -> tuple[float, ...] | None:
    """None unless all rows agree."""
    import pandas as pd

    texts = _distinct(column, "pixel_size")
    if len(texts) != 1:
        return None
    sizes, wrong = parse_numbers(pd.Series(texts[0].lower().split("x"), name="pixel_size"))
    sizes = np.repeat(sizes, 2) if len(sizes) == 1 else sizes
    return None if wrong.any() or len(sizes) != ndim or not (sizes > 0).all() else tuple(sizes)


def _label_files(column: dict[str, pd.Series], movie: np.ndarray | None) -> dict[str | None, str]:
    if "label_file" not in column:
        return {}
    import pandas as pd

    named = pd.DataFrame({"movie": movie, "file": column["label_file"].array})[~_blank(column["label_file"])]
    return {name: str(file).strip() for name, file in named.drop_duplicates("movie").itertuples(index=False)}


def _movie_names(column: dict[str, pd.Series]) -> np.ndarray | None:
    if "site" in column and column["site"].nunique() > 1:
        site = "site " + column["site"].astype("string")
        column["movie"] = column["movie"].astype("string") + " " + site if "movie" in column else site
    if "movie" not in column or (blank := _blank(column["movie"])).all():
        return None
    if blank.any():
        raise InputError(f"Row {column['movie'].index[np.argmax(blank)]} has no movie. Fill it in or remove the row.")
    codes, names = column["movie"].factorize()
    return np.array([f"{name:g}" if isinstance(name, float) else str(name) for name in names], object)[codes]


def _clock(
    column: dict[str, pd.Series], time_unit: str, movie: np.ndarray | None, size: int
) -> tuple[np.ndarray, np.ndarray | None, float | None]:
    frame = numbers(column["frame"], required=True, whole=True) if "frame" in column else None
    if "time" not in column or _blank(column["time"]).all():
        return np.zeros(size) if frame is None else frame, None, None
    time = numbers(column["time"], required=True)
    frame, interval = frames_and_interval(time, frame, movie)
    if time_unit == units.FRAME and (time != frame).any() and "time_unit" not in column:
        notify(
            "The file's times have no unit, so results are per its unit of time. For real units, give the usual "
            "time between frames as `frame_interval`, or head the column as in 'time [min]'."
        )
    regular = interval is not None and np.allclose(time, frame * interval, rtol=1e-12, atol=0)
    return frame, None if regular else time, interval


def _measured(table: pd.DataFrame, header: list[str], dialect: Dialect, used: set[int]) -> dict[str, np.ndarray]:
    measured: dict[str, Any] = {}
    for k, name in enumerate(header):
        key = split_header(name)[0]
        if not name and k > max(used):  # whatever lies beyond an empty column is another table
            break
        if (
            k in used
            or not name
            or name.isdecimal()
            or name in measured
            or (key and re.fullmatch(dialect.ignores, key))
        ):
            continue
        measured[f"{name}_source" if name in ROLES else name] = _values(table.iloc[:, k])
    return measured


def _values(column: pd.Series) -> np.ndarray:
    """Numbers if the whole column is numbers, and text otherwise."""
    if column.dtype.kind in "iub" and not column.hasnans:
        return np.asarray(column)
    try:
        values, wrong = parse_numbers(column)
    except InputError:
        values, wrong = np.zeros(0), np.ones(1, bool)
    return column.astype("string").fillna("").to_numpy(object) if wrong.any() else values

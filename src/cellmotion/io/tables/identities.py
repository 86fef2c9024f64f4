"""Which rows of a table are the same cell: track ids, parent tracks and parent rows."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.rows import Rows, groups
from cellmotion.io.tables.dialects import OTHER_TRACK_NAMES, split_header
from cellmotion.io.tables.numbers import BLANKS, numbers, parse_numbers

if TYPE_CHECKING:
    import pandas as pd


def labels(column: pd.Series) -> tuple[np.ndarray, dict[str, int] | None]:
    """Ids as floats, NaN for a blank. Names are numbered in order, and returned with their numbers."""
    values, wrong = parse_numbers(column)
    if column.dtype.kind == "i" and np.abs(values).max(initial=0) <= 2**53:
        return values, None
    if not wrong.any() and not ((values % 1 > 0) | (np.abs(values) > 2**53)).any():
        return values, None
    text = column.astype("string").str.strip()
    codes, names = text.mask(text.isin(BLANKS)).factorize()
    return np.where(codes < 0, np.nan, codes), {str(name): k for k, name in enumerate(names)}


def parent_tracks(column: pd.Series, track: np.ndarray, names: dict[str, int] | None) -> dict[int, tuple[int, ...]]:
    """Each track's parents. A track that is its own parent has none, as in btrack."""
    import pandas as pd

    parents = {}
    has = column.notna().to_numpy()
    given = pd.DataFrame({"track": track[has], "parent": column.array[has]}, column.index[has]).drop_duplicates()
    for row, child, cell in given.itertuples():
        if (text := str(cell).strip()) in BLANKS:
            continue
        try:
            if names is None:
                ids = [int(float(part.replace(",", "."))) for part in text.split()]
            else:
                ids = [names[part] for part in ([text] if text in names else text.split()) if part in names]
        except ValueError, OverflowError:
            raise InputError(f"Row {row} has '{text}' for parent. Put a track id there, or nothing.") from None
        parents[int(child)] = tuple(parent for parent in ids if parent != child)
    return parents


def flags(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "biuf":
        return np.asarray(column.fillna(False), bool)
    text = column.astype("string").str.strip().fillna("")
    true = text.str.fullmatch(r"true|yes|wahr|vrai|1([.,]0*)?", flags=re.I).to_numpy(bool)
    false = text.str.fullmatch(r"false|no|falsch|faux|0([.,]0*)?|", flags=re.I).to_numpy(bool)
    if not (true | false).all():
        row = np.argmin(true | false)
        raise InputError(f"Row {column.index[row]} has '{text.iloc[row]}' for {column.name}. Put true or false there.")
    return np.asarray(true)


def with_ids_by_content(table: pd.DataFrame, header: list[str], places: dict[str, int]) -> dict[str, int]:
    """A track has one row in a frame, and a parent is a track. Columns that do so win over those named so."""
    when = [places[role] for role in ("movie", "frame", "time", "step") if role in places]
    keys = [split_header(name)[0] for name in header]
    others = [k for k, key in enumerate(keys) if re.fullmatch(OTHER_TRACK_NAMES, key) and k not in places.values()]
    if "track" not in places or not when or ("parent_id" not in places and not others):
        return places

    def is_track(k: int) -> bool:
        return bool(table.iloc[:, k].duplicated().any() and not table.iloc[:, [k, *when]].duplicated().any())

    # Our own tables have both, and the label is then only a value in an image.
    if "detection" not in places and table.iloc[:, [places["track"], *when]].duplicated().any():
        places = places | {"track": next(filter(is_track, others), places["track"])}
    if "parent_id" in places and "parent" not in places and "id" not in places:
        places = {("parent" if role == "parent_id" else role): k for role, k in places.items()}
    return places


def _in_the_group(parent_image: np.ndarray, index: np.ndarray, movie: np.ndarray) -> np.ndarray:
    """Most parents lie one frame back, which tells how far each group's count is from the run's."""
    before = parent_image.copy()
    for rows in groups(movie)[1]:
        if len(linked := rows[parent_image[rows] > 0]):
            before[rows] -= np.max(parent_image[linked] - index[linked]) + 1
    return before


def row_links(spots: Rows, roles: Mapping[str, pd.Series]) -> tuple[np.ndarray, np.ndarray] | None:
    """Links, if the table gives each row's parent row: by id, or by its number in an earlier frame."""
    import pandas as pd

    movie = np.zeros(len(spots)) if spots.movie is None else pd.factorize(spots.movie)[0]
    if "parent_number" in roles:
        # CellProfiler names a parent's image by its number in the whole run, also across a gap.
        image = numbers(roles["image"]) if "image" in roles else spots.frame.astype(float)
        before = numbers(roles["parent_frame"]) if "parent_frame" in roles else image - 1
        if "parent_frame" in roles and (before >= image).any():  # the rows have only their group's own count
            before = _in_the_group(before, image, movie)
        own = [movie, image, numbers(roles["number"], required=True)]
        wanted = [movie, before, numbers(roles["parent_number"])]
    elif (
        "id" in roles
        and (parent := roles.get("parent_id", None if "track" in roles else roles.get("parent"))) is not None
    ):
        both = labels(pd.concat([roles["id"], parent]))[0]
        own, wanted = [movie, both[: len(spots)]], [movie, both[len(spots) :]]
    else:
        return None
    index = pd.MultiIndex.from_arrays(own)
    if not index.is_unique:  # then the ids are those of tracks
        return None
    source = index.get_indexer(pd.MultiIndex.from_arrays(wanted))
    target = np.flatnonzero((source >= 0) & (source != np.arange(len(source))))
    return source[target], target

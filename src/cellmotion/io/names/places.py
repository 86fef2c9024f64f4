"""Each file's movie, time, channel and plane."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from cellmotion.io.names.moments import is_date, is_time_of_day, seconds_of
from cellmotion.io.names.parts import NameSet, Part
from cellmotion.io.names.roles import Role, is_moment, label_of

_SEPARATORS = "_-. /"


class Place(NamedTuple):
    file: str
    number: int | None
    """Of its time point."""
    seconds: float | None
    channel: tuple[str, ...]
    plane: int


class MovieName(NamedTuple):
    text: str
    well: str
    field: str


def places_in(names: NameSet, roles: dict[Part, Role]) -> dict[MovieName, list[Place]]:
    size = len(names.files)
    times, channels, planes = ([p for p in names.parts if roles[p] == role] for role in ("time", "channel", "plane"))
    counts = [part for part in times if not is_moment(part)]
    moments = [part for part in times if is_moment(part)]
    channels += [part for part in names.parts if part.kind == "channel" and part not in channels]  # for its name
    places = map(
        Place,
        names.files,
        _numbers(counts[0]) if counts else [None] * size,
        _seconds(moments) if moments else [None] * size,
        zip(*(part.values for part in channels), strict=True) if channels else [()] * size,
        _numbers(planes[0]) if planes else [0] * size,
        strict=True,
    )
    naming = [
        part
        for part in names.parts
        if roles[part] in ("movie", "same") and part.kind not in ("time", "channel", "plane")
    ]
    name = functools.cache(lambda values: _movie_name(names, dict(zip(naming, values, strict=True))))
    keys = zip(*(part.values for part in naming), strict=True) if naming else [()] * size
    movies = defaultdict(list)
    for key, place in zip(keys, places, strict=True):
        movies[name(key)].append(place)
    return movies


def _numbers(part: Part) -> list[int]:
    """Decimals are scaled until they are whole. A dash that every number has is no minus."""
    texts = set(part.values)
    scale = 10 ** max(len(text.partition(".")[2]) for text in texts)
    sign = -1 if all(text.startswith("-") for text in texts) else 1
    number = {text: sign * int(Decimal(text or 0) * scale) for text in texts}
    return [number[text] for text in part.values]


def _seconds(moments: list[Part]) -> list[float]:
    first, last = moments[0], moments[-1]
    if is_date(first.values[0]) and is_time_of_day(last.values[0]):
        return seconds_of([f"{day} {time}" for day, time in zip(first.values, last.values, strict=True)])
    return seconds_of(first.values)


def _movie_name(names: NameSet, values: dict[Part, str]) -> MovieName:
    """The name without the parts, and their labels, that change within a movie."""
    text = ""
    stated: dict[str, str] = defaultdict(str)
    for part in names.parts:
        if part.is_stated:
            stated[part.kind] += "_" * bool(stated[part.kind] and part.kind == "name") + values.get(part, "")
        elif part in values:
            text += part.before + values[part]
        else:
            label = label_of(names, part)
            is_mere_label = part.kind == "number" and re.fullmatch(r"(?i)[a-z]|ch|time.?point|time|frame|zstep", label)
            text = re.sub(rf"{label}\W?_?$", "", text + part.before) if is_mere_label else text + part.before
    well, row = stated["well"], stated["row"]
    if row and stated["column"]:
        well = f"{chr(ord('A') + int(row) - 1) if row.isdecimal() else row}{int(stated['column']):02}"
    elif row or stated["column"]:
        well += row + stated["column"]
    text = re.sub(r"([-_. ])[-_. ]+", r"\1", f"{text}{names.ending} {stated['name']}")
    return MovieName(text.strip(_SEPARATORS), well, stated["field"])


def short_names(movies: Sequence[MovieName]) -> list[str]:
    """Without the words that all share. A well always stays.

    >>> short_names([MovieName("a_ctrl_10x", "", ""), MovieName("a_drug_10x", "", "")])
    ['ctrl', 'drug']
    """
    texts = [movie.text for movie in movies]
    if len(set(folders := [text.rpartition("/")[0] for text in texts])) == len(movies) and all(folders):
        texts = folders  # they are enough
    words = [re.findall(r"[^-_. /]+[-_. /]*", f"{text}_") for text in texts]
    bare = [[word.rstrip(_SEPARATORS) for word in one] for one in words]
    start = len(os.path.commonprefix(bare))  # noqa: RUF071
    end = len(os.path.commonprefix([one[start:][::-1] for one in bare]))  # noqa: RUF071
    has_fields = len({movie.field for movie in movies}) > 1
    names = []
    for movie, one in zip(movies, words, strict=True):
        field = f"field {int(movie.field)}" if movie.field.isdecimal() else movie.field
        text = "".join(one[start : len(one) - end]).strip(_SEPARATORS).replace("/", " ")
        names.append(" ".join(filter(None, [text, movie.well, field * has_fields])))
    return names

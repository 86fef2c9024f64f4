"""Cutting names into parts, and sorting files into sets that are named alike."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from cellmotion.io.names.moments import BARE_TIME_OF_DAY, MOMENT, seconds_of
from cellmotion.io.names.schemes import SCHEMES, Scheme, scheme_of_pattern

_KINDS = {
    "moment": MOMENT,
    "dye": r"(?<![A-Za-z])(?i:dapi|hoechst|e?[gcyrb]fp|m?cherry|tdtomato|m?venus|fitc|tritc|t(?:exas|x) ?red|cy[357]"
    r"|(?:alexa|af)\d{3}|dia|td|phc|red|green|blue|phase|ph|dic|bf|bright ?field|trans|nuc|nuclei|cyto)(?![A-Za-z])",
    "row": r"(?:(?<![A-Za-z\d])|(?<=[Ww]ell)|(?<=Point))[A-Pa-p](?=\d)",
    "number": r"(?<=(?<![A-Za-z])[TZtz])-?\d+(?:\.\d+)?|\d+",
}
_TOKEN = re.compile("(" + "|".join(_KINDS.values()) + ")")
_ALL_ZEROS = str.maketrans("123456789", "0" * 9)
_DEPENDS_ON_DIGITS = re.compile(r"0{6}|0{4}[-_.y]00[-_.m]00|0[-.:]00|0_00.*[AP]M|CY0", re.IGNORECASE)

Layout = tuple[tuple[str, ...], tuple[str, ...]]
"""The texts between a name's parts, and the kinds of the parts."""


@dataclass(frozen=True, eq=False)
class Part:
    """One place in the names of a set, with what each file has there."""

    kind: str
    """A key of `_KINDS`, or a scheme's group."""
    values: Sequence[str]
    before: str = ""
    """The text since the part before."""
    in_folder: bool = False
    is_stated: bool = False
    """Whether a scheme says what it means."""

    @cached_property
    def count(self) -> int:
        return len(set(self.values))


@dataclass(frozen=True, eq=False)
class NameSet:
    """Files whose names differ only in their parts."""

    files: list[str]
    parts: list[Part]
    """In the order of the name; then those of the scheme."""
    ending: str
    scheme: Scheme | None
    is_users: bool
    """Whether the scheme is the user's pattern, so that nothing is left to guess."""


def name_sets(files: Sequence[str], pattern: str | None) -> tuple[list[NameSet], list[str]]:
    """From paths below one folder: the sets, and the files that are copies or do not fit the pattern."""
    users = None if pattern is None else scheme_of_pattern(pattern)
    cut = functools.cache(_cut)
    regex = functools.cache(lambda scheme: re.compile(scheme.regex))
    known = functools.cache(lambda shape: next((s for s in SCHEMES if regex(s).search(shape)), None))
    rows = defaultdict(list)
    left_out = []
    for file in files:
        start = 0 if users else file.rfind("/") + 1
        name = file if users else file[start : file.rindex(".")].removesuffix(".ome")
        scheme = users or known(name.translate(_ALL_ZEROS))
        match = scheme and regex(scheme).search(name)
        if (users and not match) or (match and "copy" in match.re.groupindex and match["copy"]):
            left_out.append(file)
            continue
        rest = f"{name[: match.start()]} {name[match.end() :]}" if match else name
        layout, values = cut(file[:start] + rest)
        rows[scheme if match else None, layout].append((file, *values, *(match.groups("") if match else ())))
    sets = []
    for (scheme, (texts, kinds)), members in rows.items():
        names, *columns = zip(*members, strict=True)
        parts = [Part(kind, columns[k], texts[k], "/" in "".join(texts[k + 1 :])) for k, kind in enumerate(kinds)]
        parts = _with_bare_clocks(parts)
        for group, k in regex(scheme).groupindex.items() if scheme else ():
            if any(values := columns[len(kinds) + k - 1]):
                parts.append(Part(group.split("_")[0], values, is_stated=True))
        sets.append(NameSet(list(names), parts, texts[-1], scheme, users is not None))
    return sets, left_out


def _with_bare_clocks(parts: list[Part]) -> list[Part]:
    """095500 or 09_55_00 is a time of day if it is one in every name, and is no count of ones."""
    for k, part in enumerate(parts):
        run = parts[k : k + (3 if len(part.values[0]) == 2 else 1)]
        if any(one.kind != "number" for one in run) or any(one.before != "_" for one in run[1:]):
            continue
        texts = ["_".join(fields) for fields in zip(*(one.values for one in run), strict=True)]
        distinct = sorted(set(texts))
        if len(distinct) > 2 and all(re.fullmatch(BARE_TIME_OF_DAY, text) for text in distinct):
            seconds = sorted(seconds_of(distinct))
            if distinct[-1] > "01" and min(later - earlier for earlier, later in pairwise(seconds)) > 1:
                return [*parts[:k], Part("moment", texts, part.before, part.in_folder), *parts[k + len(run) :]]
    return parts


def _cut(name: str) -> tuple[Layout, list[str]]:
    """Names that differ only in their digits are cut in the same places, unless those might spell a date or time."""
    layout, spans = _spans_of_shape(name.translate(_ALL_ZEROS)) or _spans(name)
    return layout, [name[span] for span in spans]


@functools.lru_cache(maxsize=2**12)
def _spans_of_shape(shape: str) -> tuple[Layout, list[slice]] | None:
    return None if _DEPENDS_ON_DIGITS.search(shape) else _spans(shape)


def _spans(name: str) -> tuple[Layout, list[slice]]:
    pieces = _TOKEN.split(name)
    ends = list(accumulate(map(len, pieces)))
    return (tuple(pieces[::2]), tuple(map(_kind, pieces[1::2]))), list(map(slice, ends[::2], ends[1::2], strict=False))


@functools.lru_cache(maxsize=2**16)
def _kind(token: str) -> str:
    if re.fullmatch(MOMENT, token):
        return "moment"
    return "number" if not token[0].isalpha() else "row" if len(token) == 1 else "dye"


def natural_order(text: object) -> list[tuple[int, str]]:
    """A sort key by which t2 comes before t10."""
    return [(int(part), "") if part.isdecimal() else (-1, part.lower()) for part in re.split(r"(\d+)", str(text))]

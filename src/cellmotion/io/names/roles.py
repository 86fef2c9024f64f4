"""Deciding what each part of a name means. Where two readings are open, both are shown and none is taken."""

import functools
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

from cellmotion.core.errors import InputError
from cellmotion.io.names.moments import MOMENT, is_date, is_duration, is_time_of_day, seconds_of
from cellmotion.io.names.parts import NameSet, Part

Role = Literal["time", "channel", "plane", "movie", "same", "serial", "open"]
"""A `serial` changes along with time or the channel, and adds nothing. A part is `open` until it is decided."""

MOST_CHANNELS = 8
_MOST_FIELDS = 25
_MOST_COLUMNS = 48  # of a plate
_WORDS: dict[Role, str] = {
    "time": "t|tp|time|time.?point|frame|frm|sk",
    "channel": "ch|chan|channel|wave|wavelength",
    "plane": "z|zstep|plane|slice",
    "movie": "pos|position|xy|site|well|fov|fld|field|plate|dish|tile|rep|replicate|row|col|column|point|stage|roi",
}
_QUANTITIES = r" ?(?:[µunm]M|[µunm]g|kPa|Gy|[xX%])(?![a-z])"  # a dose or a magnification
_WAVELENGTHS = {"385", "395", "405", "445", "470", "488", "514", "532", "555", "561", "568", "594", "633", "640", "647"}
_PICTURE_WORDS = ("", "img", "image", "im", "pic", "picture", "seq", "snap", "f", "i")
_POSITION_WORDS = ("p", "s", "scene", "series")
_STATED: dict[str, Role] = {"time": "time", "channel": "channel", "plane": "plane"}


@functools.lru_cache(maxsize=8)  # each well of a plate asks again
def roles_of(names: NameSet) -> dict[Part, Role]:
    """More than one part is `time` only where they keep step, or are a date and a time of day."""
    roles = {part: _by_its_label(names, part) for part in names.parts}
    if names.is_users:
        return {part: role if part.is_stated or role == "same" else "movie" for part, role in roles.items()}
    _refuse_doubtful_channels(names, roles)
    time = _time(names, roles)
    known = _having(roles, "movie")
    channels = _having(roles, "channel")
    for part in _having(roles, "open", "time"):
        if part in time:
            roles[part] = "time"
        elif time and _determines([part, *known], time):
            roles[part] = "time" if is_moment(part) else "serial"
        elif channels and _determines(channels, [part]):
            roles[part] = "serial"
        else:
            roles[part] = "movie"
    return roles


def is_moment(part: Part) -> bool:
    return part.kind == "moment" or (part.kind == "time" and bool(re.fullmatch(MOMENT, max(part.values))))


def label_of(names: NameSet, part: Part) -> str:
    """The word in front of a number."""
    previous = _previous(names, part)
    if previous and previous.kind == "row":
        return previous.values[0]
    word = re.search(r"(?i)(time.?point|[a-z]+)[_ =#-]?$", part.before)
    return word[1] if word else ""


def _previous(names: NameSet, part: Part) -> Part | None:
    k = names.parts.index(part)
    return names.parts[k - 1] if k and not part.is_stated and not part.before else None


def _after(names: NameSet, part: Part) -> str:
    following = names.parts[names.parts.index(part) + 1 :]
    return following[0].before if following and not following[0].is_stated else names.ending


def _is_on_a_plate(names: NameSet, row: Part) -> bool:
    """Whether the name says so, or the folders are those of ImageXpress."""
    return bool(re.search(r"(?i)well[_ -]?$", row.before)) or "TimePoint_" in names.files[0]


def _by_its_label(names: NameSet, part: Part) -> Role:
    previous = _previous(names, part)
    if part.count == 1:
        return "same"
    if part.is_stated:
        return _STATED.get(part.kind, "movie")
    if part.kind == "dye":  # a folder named GFP holds a cell line as often as a channel
        return "movie" if part.in_folder else "channel"
    if part.kind == "row":
        return "movie"
    if part.kind == "moment":
        return "open"
    if previous and previous.kind == "row" and previous.count > 1:
        is_column = all(len(value) <= 2 and 0 < float(value) <= _MOST_COLUMNS for value in set(part.values))
        return "movie" if is_column else "open"
    if previous and previous.kind == "row" and _is_on_a_plate(names, previous):
        return "movie"
    if re.match(_QUANTITIES, _after(names, part)):
        return "movie"
    if set(part.values) <= _WAVELENGTHS and not part.in_folder:
        return "channel"
    label = label_of(names, part)
    if label.lower() == "c" and part.count <= MOST_CHANNELS:
        is_column = any(label_of(names, other).lower() in ("r", "row") for other in names.parts)
        has_channels = any(other.kind == "channel" for other in names.parts)
        return "movie" if is_column or has_channels else "channel"
    return word_role(label)


def word_role(label: str) -> Role:
    return next((role for role, words in _WORDS.items() if re.fullmatch(words, label.lower())), "open")


def _refuse_doubtful_channels(names: NameSet, roles: dict[Part, Role]) -> None:
    """C2 is a well as well as a channel, and so is w2."""
    channels = _having(roles, "channel")
    if channels and _distinct(channels) > MOST_CHANNELS:
        raise _two_readings(names, roles, *(dict.fromkeys(channels, role) for role in ("movie", "channel")))
    has_wells = any(part.kind == "well" or (part.kind == "row" and part.count > 1) for part in names.parts)
    for k, part in enumerate(names.parts):
        label = "" if part.is_stated or part.kind != "number" else label_of(names, part)
        if label == "C" and roles[part] == "channel":
            split_by_imagej = k == 1 and not names.parts[0].before and bool(re.match(r"-\D", _after(names, part)))
            follows_time = any(label_of(names, other) in ("T", "Z") for other in names.parts[:k])
            stands_apart = _previous(names, part) is not None
            doubtful = stands_apart and not (split_by_imagej or has_wells or follows_time)
        else:
            doubtful = label == "w" and not channels and roles[part] == "open" and part.count <= MOST_CHANNELS
        if doubtful:
            raise _two_readings(names, roles, {part: "movie"}, {part: "channel"})


def _time(names: NameSet, roles: dict[Part, Role]) -> list[Part]:
    fixed = _having(roles, "movie", "channel", "plane")
    unnamed = _having(roles, "open")
    if named := _having(roles, "time"):
        best = max(named, key=lambda part: (part.is_stated, not is_moment(part), not part.in_folder, part.count))
        if not best.is_stated and label_of(names, best).lower() == "t":  # T1 and T2 may be treatments
            for rival in unnamed:
                is_longer = rival.count > best.count and _is_bare(names, rival) and not rival.in_folder
                if is_longer and not _determines([rival], [best]):
                    raise _either_is_time(names, roles, best, rival)
        return [best]
    moments = [part for part in unnamed if is_moment(part)]
    if len(moments) == 2 and is_date(moments[0].values[0]) and is_time_of_day(moments[1].values[0]):
        return moments
    likely = [part for part in unnamed if not part.in_folder or (is_moment(part) and not is_date(part.values[0]))]
    likely = [part for part in likely if is_moment(part) or label_of(names, part).lower() not in _POSITION_WORDS]
    candidates = sorted(likely or unnamed, key=lambda part: (-part.count, is_moment(part)))
    if not candidates:
        return []
    best = candidates[0]
    in_step = [p for p in candidates if _determines([p, *fixed], [best]) and _determines([best, *fixed], [p])]
    for rival in candidates:
        if not (_determines([best, *fixed], [rival]) or _plainly_counts_time(names, best, rival)):
            if _plainly_counts_time(names, rival, best):
                return [rival]
            raise _either_is_time(names, roles, best, rival)
    clocks = [part for part in in_step if is_moment(part)]
    counts = [part for part in in_step if not is_moment(part) and all(_rise_together(part, c, fixed) for c in clocks)]
    return (counts or clocks)[:1]


def _rise_together(count: Part, clock: Part, fixed: list[Part]) -> bool:
    rows = sorted(
        zip(*(part.values for part in fixed), seconds_of(clock.values), map(float, count.values), strict=True)
    )
    return all(before[:-2] != after[:-2] or before[-1] <= after[-1] for before, after in pairwise(rows))


def _is_bare(names: NameSet, part: Part) -> bool:
    """Whether no word is joined to the number, as one is in exp2."""
    joined = part.before[-1:].isalpha() or _previous(names, part) is not None
    return not is_moment(part) and (not joined or label_of(names, part).lower() in _PICTURE_WORDS)


def _plainly_counts_time(names: NameSet, part: Part, rival: Part) -> bool:
    """Of two parts that vary independently. Exporters leave more digits for time than for anything else."""
    width, rivals_width = (max(map(len, one.values)) for one in (part, rival))
    if is_moment(part):
        starts_at_0 = is_duration(part.values[0]) and 0 in seconds_of(part.values)
        is_plain = part.count > rival.count or starts_at_0 or not _is_bare(names, rival)
        return not is_moment(rival) and rivals_width <= 2 and rival.count <= _MOST_FIELDS and is_plain
    if part.count <= rival.count:
        return False
    if is_moment(rival):
        return width >= 3
    return width > rivals_width or (_is_bare(names, part) and not _is_bare(names, rival))


def _having(roles: dict[Part, Role], *wanted: Role) -> list[Part]:
    return [part for part, role in roles.items() if role in wanted]


def _distinct(parts: Iterable[Part]) -> int:
    return len(set(zip(*(part.values for part in parts), strict=True)))


def _determines(these: list[Part], those: list[Part]) -> bool:
    return _distinct([*these, *those]) == _distinct(these)


def _either_is_time(names: NameSet, roles: dict[Part, Role], one: Part, other: Part) -> InputError:
    return _two_readings(names, roles, {one: "time", other: "movie"}, {one: "movie", other: "time"})


def _two_readings(names: NameSet, roles: dict[Part, Role], *readings: dict[Part, Role]) -> InputError:
    shown = []
    for reading in readings:
        taken = roles | reading
        if not _having(taken, "time") and (unnamed := _having(taken, "open")):
            taken[max(unnamed, key=lambda part: part.count)] = "time"
        movies, frames, channels = (
            max(_distinct(_having(taken, *wanted)), 1) for wanted in (("movie", "open"), ("time",), ("channel",))
        )
        counts = f"{movies} movie{'s' * (movies > 1)} of {frames} frames" + f" in {channels} channels" * (channels > 1)
        shown.append(f"{counts}, with `pattern='{pattern_of(names, taken)}'`")
    return InputError(
        f"Names such as {names.files[0]} do not say which number is time, channel or well. They can be read as "
        f"{'; or as '.join(shown)}. Give the pattern that is right. It may also hold {{plane}} and {{channel}}."
    )


def pattern_of(names: NameSet, roles: dict[Part, Role]) -> str:
    """The user's pattern that would give these roles."""
    words = {"open": "{movie}", "serial": "*"} | {role: f"{{{role}}}" for role in ("time", "channel", "plane", "movie")}
    name, pattern, spans = names.files[0], "", []
    start = 0
    for part in names.parts:
        if not part.is_stated:
            start = name.find(part.values[0], start + len(part.before.partition(" ")[0]))
            spans.append((start, start := start + len(part.values[0]), part))
    if names.scheme and (match := re.compile(names.scheme.regex).search(name.rpartition("/")[2].rpartition(".")[0])):
        groups = [group for group in match.re.groupindex if match[group]]
        stated, folder = [part for part in names.parts if part.is_stated and part.values[0]], name.rfind("/") + 1
        spans += [(folder + match.start(g), folder + match.end(g), p) for g, p in zip(groups, stated, strict=True)]
    start = 0
    for begin, end, part in sorted(spans, key=lambda span: span[0]):
        pattern += name[start:begin] + words.get(roles[part], name[begin:end])
        start = end
    return pattern.replace("{movie}{movie}", "{well}") + name[start:]

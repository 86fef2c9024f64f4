"""What the names of frame files say about time, channel, depth and position."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from cellmotion.core.errors import InputError, some
from cellmotion.core.notices import notify

_LABELS = {
    "T": "t|tp|time|timepoint|frame|sk",
    "C": "c|ch|chan|channel|w|wave|wavelength",
    "Z": "z|slice|plane",
    "P": "p|pos|position|xy|s|site|series|scene|well|fov|field",
}
_DYES = re.compile(
    r"(?<![a-z])((?:w\d)?(?:dapi|hoechst|e?[gcyrb]fp|m?cherry|tdtomato|venus|fitc|tritc|texasred|cy\d|alexa\d+"
    r"|red|green|blue|phase|ph|dic|bf|brightfield|trans|nuc|nuclei|cyto))(?![a-z])",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"\d+d\d\dh\d\dm|\d{4}y\d\dm\d\dd_\d\dh\d\dm"
    r"|(?<!\d)20\d\d-?\d\d-?\d\d[_T -]\d\d([-_.h]\d\d([-_.m]\d\d)?|\d{4})(?!\d)"
)


@dataclass(frozen=True)
class Place:
    """Where a file belongs. `movie` is the part of its name that its whole movie shares."""

    movie: str
    time: int
    channel: str
    depth: int
    time_is_named: bool


def places(files: list[Path]) -> dict[Path, Place]:
    """A place for each file. Stray files, named like no other, are left out with a notice."""
    patterns: dict[tuple[str, ...], list[tuple[Path, list[int]]]] = defaultdict(list)
    several_folders = len({file.parent for file in files}) > 1
    dye = {}
    for file in files:
        name = f"{file.parent.name}/{file.stem}" if several_folders else file.stem
        name = _CLOCK.sub(lambda clock: "_t" + re.sub(r"\D", "", clock[0]), name)
        dye[file] = "+".join(_DYES.findall(name))
        parts = re.split(r"(\d+)", _DYES.sub("", name))
        patterns[tuple(parts[::2])].append((file, [int(number) for number in parts[1::2]]))
    if max(map(len, patterns.values())) > 2 and (strays := [m[0][0].name for m in patterns.values() if len(m) == 1]):
        notify(f"Left out {some(strays)}: named unlike the frames beside them.")
        patterns = {texts: members for texts, members in patterns.items() if len(members) > 1}
    found = {}
    for texts, members in patterns.items():
        roles = _roles(texts, [numbers for _, numbers in members], members[0][0])
        for file, numbers in members:
            value = {role: [n for n, r in zip(numbers, roles, strict=True) if r == role] for role in "TtCZ"}
            shared = (
                text + (str(n) if role in "P=" else "") for text, n, role in zip(texts, numbers, roles, strict=False)
            )
            channel = dye[file] if len(set(dye.values())) > 1 else ""
            found[file] = Place(
                movie=("".join(shared) + texts[-1]).strip("_-. /"),
                time=(value["T"] + value["t"] + [0])[0],
                channel=channel or "_".join(map(str, value["C"])),
                depth=(value["Z"] or [0])[0],
                time_is_named="T" in roles,
            )
    return found


def _roles(texts: tuple[str, ...], numbers: list[list[int]], example: Path) -> list[str]:
    """For each number in the names: T, C, Z or P; t for unnamed time; = if constant; - if redundant."""
    columns = list(zip(*numbers, strict=True))
    counts = [len(set(column)) for column in columns]
    roles = []
    for text, count in zip(texts, counts, strict=False):
        named = (role for role, label in _LABELS.items() if re.search(rf"(?<![a-z])({label})[_ -]?$", text, re.I))
        roles.append("=" if count == 1 else next(named, "?"))
    if "T" not in roles and (unnamed := [k for k, role in enumerate(roles) if role == "?"]):
        most = [k for k in unnamed if counts[k] == max(counts[k] for k in unnamed)]
        if len({tuple(columns[k][row] for k in most) for row in range(len(numbers))}) > counts[most[0]]:
            raise InputError(
                f"In names such as {example.name}, it is unclear which number is time. "
                "Put a t before it, or select one movie with a pattern such as 'name_1_*.tif'."
            )
        roles[most[0]] = "t"
    time = next((k for k, role in enumerate(roles) if role in "Tt"), None)
    for k, role in enumerate(roles):
        if role == "?" or (role == "T" and k != time):
            # A counter or a clock changes with every frame; anything else separates movies.
            roles[k] = "-" if time is not None and counts[k] >= counts[time] and _follows(columns, k, roles) else "P"
    return roles


def _follows(columns: list[tuple[int, ...]], k: int, roles: list[str]) -> bool:
    """Whether the other numbers already tell all that number `k` does."""
    others = [column for j, column in enumerate(columns) if j != k and roles[j] != "-"]
    return len(set(zip(*others, strict=True))) == len(set(zip(*columns, strict=True)))

"""The colours in which channels are shown."""

import re
from collections.abc import Sequence

Colour = tuple[int, int, int]
"""Red, green and blue, from 0 to 255."""

_BY_NAME: dict[str, Colour] = {
    r"gr[ae]y|phase|\bph\b|\bdic\b|\bbf\b|bright|trans": (255, 255, 255),
    r"magenta|cy5|far.?red|647": (255, 0, 255),
    r"green|gfp|fitc": (0, 255, 0),
    r"\bred|red\b|rfp|cherry|tomato|tritc|cy3": (255, 0, 0),
    r"blue|dapi|hoechst|bfp": (0, 0, 255),
    r"cyan|cfp": (0, 255, 255),
    r"yellow|yfp|venus": (255, 255, 0),
}
_SPARE: tuple[Colour, ...] = ((0, 255, 0), (255, 0, 255), (0, 153, 255), (255, 153, 0))


def colour_of_name(name: str) -> Colour | None:
    return next((colour for words, colour in _BY_NAME.items() if re.search(words, name.lower())), None)


def colour_of_hex(text: str | None) -> Colour | None:
    """From RRGGBB, after any # or opacity."""
    if not text or not re.fullmatch(r"#?([\dA-Fa-f]{2}){3,4}", text):
        return None
    red, green, blue = bytes.fromhex(text[-6:])
    return red, green, blue


def as_hex(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def channel_colours(names: Sequence[str], stated: Sequence[Colour | None]) -> tuple[Colour, ...]:
    """The file's own, if they tell the channels apart. Otherwise each dye's, or one that no other channel has."""
    if len(stated) != len(names) or len(set(stated)) < min(len(names), 2):
        stated = [None] * len(names)
    colours = [own if own and any(own) else colour_of_name(name) for name, own in zip(names, stated, strict=True)]
    spare = [colour for colour in _SPARE if colour not in colours] or list(_SPARE)
    return tuple(colour or spare[colours[:k].count(None) % len(spare)] for k, colour in enumerate(colours))

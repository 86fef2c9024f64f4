"""Users' names on a figure, however many and however long, with none printed over another."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cellmotion.plots.style import PALETTE, PANEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE, _LINES, _IN_A_COLUMN = 22, 2, 12  # characters and lines of a name, and names in a key's column
_LETTER, _ROW, _AXIS, _MARKER = 0.082, 0.19, 0.9, 0.6  # inches
_DASHES = ("-", "--", ":", "-.")


def series_style(k: int) -> dict[str, Any]:
    return {"color": PALETTE[k % 6], "linestyle": _DASHES[k // 6 % len(_DASHES)]}


def wrapped(name: str) -> str:
    return "\n".join(textwrap.wrap(name, max(_LINE, len(name) // _LINES + 8))) or name


def _widest(names: Sequence[str]) -> float:
    return _LETTER * max((len(line) for name in names for line in name.split("\n")), default=0)


def _grow(ax: Axes, wider: float, taller: float = 0) -> None:
    """Only a figure that has this plot alone, at our own size."""
    figure: Any = ax.get_figure(root=True)
    if figure.get_label() == "cellmotion":
        figure.set_size_inches(figure.get_size_inches() + (wider, taller))  # noqa: RUF005


def name_ticks(ax: Axes, names: Sequence[str], least_room: float = 0.0) -> bool:
    """Along x, each at least so many inches from the next. Returns whether they had to be turned upright."""
    names, room = list(map(wrapped, names)), PANEL[0] - _AXIS
    is_upright = max(_widest(names) + _LETTER, least_room) * len(names) > 1.4 * room
    each = (
        _ROW * (1.5 + max(name.count("\n") for name in names))
        if is_upright
        else max(_widest(names) + _LETTER, least_room)
    )
    _grow(ax, max(each * (len(names) + 0.4) - room, 0), _widest(names) * is_upright)
    ax.set_xticks(range(len(names)), names, rotation=90 * is_upright)
    ax.set_xlim(-0.6, len(names) - 0.4)
    return is_upright


def make_room_for_rows(ax: Axes, names: Sequence[str]) -> None:
    """For names along y."""
    names = list(map(wrapped, names))
    needed = _ROW * len(names) * (1.2 + max(name.count("\n") for name in names))
    _grow(ax, _widest(names), max(needed + _AXIS - PANEL[1], 0))


def key_beside(ax: Axes, handles: Mapping[str, Any], title: str | None = None) -> None:
    names = list(map(wrapped, handles))
    columns = -(-sum(name.count("\n") + 1 for name in names) // _IN_A_COLUMN) or 1
    ax.legend(
        handles.values(), names, title=title, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, columnspacing=1
    )
    _grow(ax, max(columns * (_widest(names) + _MARKER), _widest([title or ""])) - 0.3)

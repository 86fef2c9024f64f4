"""The one look of every figure. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from __future__ import annotations

import functools
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from cellmotion.core.files import PathLike, write_bytes
from cellmotion.core.notices import notify

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, YELLOW = PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442",
)  # fmt: skip
INK, GREY = "#22272E", "#8B949E"
PANEL = (4.6, 3.3)
_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.8,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "image.cmap": "viridis",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "cellmotion",
    "text.parse_math": False,  # users' names may hold dollar signs
}
_DPI = 300
_SAVING: dict[str, Any] = {"svg": {"metadata": {"Date": None}}}
_drawing = threading.RLock()  # Matplotlib's settings are global, and it is not thread-safe


@contextmanager
def styled() -> Iterator[None]:
    import matplotlib

    with _drawing, matplotlib.rc_context(_SETTINGS):
        yield


def new_figure(size: tuple[float, float] = PANEL) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    figure.set_label("cellmotion")
    return figure


def plot[F: Callable[..., Any]](size: tuple[float, float] = PANEL) -> Callable[[F], F]:
    """Draw in our style. If the caller gives no `ax`, one is made on a new figure of `size` inches."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def draw(*args: Any, ax: Axes | None = None, **options: Any) -> Any:
            with styled():
                return function(*args, ax=ax or new_figure(size).add_subplot(), **options)

        return cast(F, draw)

    return decorate


NEW_AXES = cast("Axes", None)


def render(drawn: Axes | Figure, kind: str) -> bytes:
    """The whole figure in a format of Matplotlib's."""
    figure: Any = drawn.get_figure(root=True)
    buffer = io.BytesIO()
    with styled(), _missing_glyphs_said_once():
        # Laid out once and for all. Left to savefig, that would take a whole extra drawing each time.
        if (layout := figure.get_layout_engine()) is not None:
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format=kind, dpi=_DPI, **_SAVING.get(kind, {}))
    return buffer.getvalue()


def png_maker(drawn: Axes | Figure) -> Callable[[], bytes]:
    """It is drawn now. Packing takes as long again, and can be left to another thread."""
    from PIL import Image

    pixels, figure = render(drawn, "rgba"), cast("Figure", drawn.get_figure(root=True))
    width = int(figure.get_figwidth() * _DPI + 1e-8)

    def packed() -> bytes:
        picture = Image.frombuffer("RGBA", (width, len(pixels) // 4 // width), pixels).convert("RGB")
        picture.save(buffer := io.BytesIO(), "PNG", dpi=(_DPI, _DPI), compress_level=2)
        return buffer.getvalue()

    return packed


@contextmanager
def _missing_glyphs_said_once() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        yield
    for warning in caught:
        if str(warning.message).startswith("Glyph"):
            notify("The PNG figures' font lacks some characters of the names. The report and SVG figures show them.")
        else:
            warnings.warn(warning.message, stacklevel=1)


def save(drawn: Axes | Figure, path: PathLike) -> None:
    """Write the whole figure, in the format that the name ends in: png, svg or pdf."""
    write_bytes(path, render(drawn, Path(path).suffix[1:]))


def plain_log_ticks(*axes: Any) -> None:
    """Label logarithmic axes with plain numbers."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    for axis in axes:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def say_subsampled(ax: Axes, shown: int, total: int, what: str) -> None:
    if shown < total:
        ax.set_title(f"{shown:,} of {total:,} {what} shown", loc="right", fontsize=7.5, color=GREY)

"""A report as plain data, and its rendering to one HTML file that works offline."""

from __future__ import annotations

import base64
import gzip
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from importlib import resources
from typing import TYPE_CHECKING, Any

from cellmotion.core.notices import alarms_among
from cellmotion.core.readable import readable
from cellmotion.core.spelling import as_options
from cellmotion.core.version import __version__

if TYPE_CHECKING:
    import pandas as pd

_WIDE = 7.0  # inches
_UNIT_OF = {"length_unit": ["pixel_size"], "time_unit": ["frame_interval", "frame_times"]}


@dataclass(frozen=True)
class Fact:
    """A headline figure."""

    label: str
    value: object
    unit: str = ""


@dataclass(frozen=True)
class Picture:
    """A figure, saved under `name` and shown with its caption. `drawn` is its Axes or Figure."""

    name: str
    caption: str
    drawn: Any
    wide: bool = False
    table: pd.DataFrame | None = None
    """The numbers behind it, if they are not simply those that are drawn."""

    @property
    def is_wide(self) -> bool:
        return self.wide or self.drawn.get_figure(root=True).get_figwidth() > _WIDE


@dataclass(frozen=True)
class PageLink:
    """A way to another page. `link` and `image` are paths relative to this one."""

    title: str
    link: str = ""
    image: str = ""
    text: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    facts: list[Fact] = field(default_factory=list)
    table: pd.DataFrame | None = None
    pictures: list[Picture] = field(default_factory=list)
    cards: list[PageLink] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: list[Section]
    facts: list[Fact] = field(default_factory=list)
    player: Mapping[str, Any] | None = None

    @property
    def pictures(self) -> list[Picture]:
        return [picture for section in self.sections for picture in section.pictures]


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def render_page(
    page: Page, files: Mapping[str, bytes], notices: list[str], settings: Mapping[str, Any], has_index: bool = False
) -> str:
    """Every user's text is escaped. `files` holds each picture's NAME.svg and NAME.csv."""
    names = [picture.name for picture in page.pictures]
    # These are the units of two options. Shown alone, they would pass for the data's.
    idle = {unit for unit, sizes in _UNIT_OF.items() if not any(map(settings.get, sizes))}
    return filled_in(
        "page.html",
        has_index=has_index,
        page=page,
        images={name: data_url(files[f"{name}.svg"], "image/svg+xml") for name in names},
        tables={name: base64.b64encode(gzip.compress(files[f"{name}.csv"], 1, mtime=0)).decode() for name in names},
        alarms=(alarms := alarms_among(notices)),
        notices=[notice for notice in notices if notice not in alarms],
        settings={name: value for name, value in settings.items() if name not in idle},
        version=__version__,
        today=date.today().isoformat(),
    )


def filled_in(template: str, **values: Any) -> str:
    """One of the assets, which may take in others."""
    from jinja2 import Environment, FunctionLoader, StrictUndefined
    from markupsafe import Markup

    def asset(name: str) -> str:
        return resources.files("cellmotion.report").joinpath("assets", name).read_text(encoding="utf-8")

    environment = Environment(
        loader=FunctionLoader(asset), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"readable": readable, "as_options": as_options}
    environment.globals["asset"] = lambda name: Markup(asset(name))
    return environment.get_template(template).render(**values)

"""The index of several movies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.notices import alarms_among
from cellmotion.report.page import Fact, Page, PageLink, Section

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Outcome:
    """How a movie went. `error` is None unless it failed."""

    name: str
    folder: Path
    condition: str = ""
    replicate: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    """The other cells of its row in the design."""
    summary: dict[str, Any] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    is_unread: bool = False
    """Whether the detector could not make out its cells."""
    error: str | None = None
    kept: bool = False
    """Whether an earlier run had already done it."""

    def as_recorded(self, record: Mapping[str, Any]) -> Outcome:
        """With what its run.json says."""
        return replace(
            self, summary=record["summary"], flags=record["flags"], is_unread=bool(alarms_among(record["notices"]))
        )

    @property
    def warnings(self) -> list[str]:
        return ["the detector cannot make out its cells"] * self.is_unread + self.flags


def movies_table(movies: Sequence[Outcome]) -> pd.DataFrame:
    """A row for each, with its headline figures."""
    import pandas as pd

    columns = [name for one in movies for name in one.labels if name != "movie"]

    def row(one: Outcome) -> dict[str, Any]:
        labels = {
            "condition": one.condition,
            "replicate": one.replicate,
            **dict.fromkeys(columns),
            **one.labels,
            "movie": one.name,
        }
        figures = {name: value for name, value in one.summary.items() if name not in ("movie", "report", "wound")}
        wound = one.summary.get("wound")
        figures |= {f"wound_{name}": value for name, value in wound.items()} if isinstance(wound, dict) else {}
        figures = {name: value for name, value in figures.items() if name not in columns}
        return labels | {"flags": "; ".join(one.warnings), "error": one.error} | figures

    return pd.DataFrame(map(row, movies))


def index_page(title: str, movies: Sequence[Outcome], thumbnail: str, comparison: str | None) -> Page:
    """`thumbnail` is a file in each movie's folder, and `comparison` the folder of that, if there is one."""
    failed = [one for one in movies if one.error]
    flagged = [one for one in movies if one.warnings]
    sections = []
    if comparison:
        link = PageLink("Open the comparison", f"{comparison}/report.html")
        sections.append(Section("Conditions", "Movies that failed are left out." if failed else "", cards=[link]))
    if failed:
        cards = [PageLink(one.name, text=_group(one), warnings=[f"Failed: {one.error}"]) for one in failed]
        sections.append(Section("Failures", "Mend the cause and run again: finished movies are kept.", cards=cards))
    if cards := [_card(one, thumbnail) for one in movies if not one.error]:
        sections.append(Section("Movies", "Each picture shows the tracks, and leads to the report.", cards=cards))
    facts = [Fact("Movies", len(movies)), Fact("Flagged", len(flagged)), Fact("Failed", len(failed))]
    return Page("Experiment", title, sections, facts)


def _group(movie: Outcome) -> str:
    return f"{movie.condition}, replicate {movie.replicate}" if movie.condition else ""


def _card(movie: Outcome, thumbnail: str) -> PageLink:
    tracks = "" if movie.is_unread else f"{movie.summary['tracks']:,} tracks"
    parts = [_group(movie), f"{movie.summary['frames']} frames", tracks]
    folder, text = movie.folder.name, " · ".join(filter(None, parts))
    return PageLink(movie.name, f"{folder}/report.html", f"{folder}/{thumbnail}", text, movie.warnings)

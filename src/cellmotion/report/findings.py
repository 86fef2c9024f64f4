"""A plain section of the report for each analysis that a plug-in adds."""

from cellmotion.analyses.analysis import Analysis
from cellmotion.analyses.base import Findings
from cellmotion.analyses.registry import ANALYSES
from cellmotion.core.files import file_names
from cellmotion.plots.style import new_figure, styled
from cellmotion.report.page import Fact, Picture, Section

_MOST_ROWS = 50


def plug_in_sections(analysis: Analysis) -> list[Section]:
    ours = {unit.name for unit in ANALYSES.built_in}
    return [_section(name, found) for name, found in analysis.findings.items() if found and name not in ours]


def _section(name: str, found: Findings) -> Section:
    pictures = []
    files = file_names(f"{name}_{caption}" for caption in found.figures)
    for file, (caption, draw) in zip(files, found.figures.items(), strict=True):
        with styled():
            draw(axes := new_figure().add_subplot())
        pictures.append(Picture(file, caption, axes))
    first = next(iter(found.tables.values()), None)
    return Section(
        _as_title(name),
        f"Saved as {', '.join(f'{table}.csv' for table in found.tables)}." if found.tables else "",
        [Fact(_as_title(label), value) for label, value in found.summary.items()],
        None if pictures or first is None else first.head(_MOST_ROWS),
        pictures,
    )


def _as_title(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").capitalize()

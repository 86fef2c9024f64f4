"""The report's section on the size and shape of cells."""

from cellmotion.analyses.analysis import Analysis
from cellmotion.plots.basic import curves, histogram
from cellmotion.report.page import Fact, Picture, Section

_CAPTIONS = {
    "area": "Area of each cell in each frame.",
    "volume": "Volume of each cell in each frame.",
    "elongation": "The long axis over the short one.",
    "circularity": "About 1 for a disk.",
    "sphericity": "About 1 for a ball.",
    "solidity": "1 for a cell without bays or protrusions.",
}


def shape_sections(analysis: Analysis) -> list[Section]:
    if (cells := analysis.details("shapes")) is None:
        return []
    tracks, by_frame, size = analysis.tracks, analysis.tables()["shapes"], cells.columns[0]
    units = {name: tracks.calibration.label_of(tracks.column_types[name].dimension) for name in cells}
    labels = {name: f"{name} ({unit})" if unit else name for name, unit in units.items()}
    pictures = [Picture(name, _CAPTIONS[name], histogram(cells[name], labels[name], "outlines")) for name in cells]
    over_time = curves(
        by_frame["time"], {"": by_frame[f"median_{size}"]}, f"time ({tracks.calibration.time_label})", labels[size]
    )
    return [
        Section(
            "Shape",
            "Cells that the border cuts, or that share an outline with another, are left out here. "
            "tracks.csv has the shape of every cell.",
            [Fact(f"Median {name}", cells[name].median(), units[name]) for name in cells],
            pictures=[*pictures, Picture(f"{size}_over_time", f"Median {size} in each frame.", over_time)],
        )
    ]

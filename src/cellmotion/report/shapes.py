"""The report's section on the size and shape of cells."""

import numpy as np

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
    facts = [Fact(f"Median {name}", cells[name].median(), units[name]) for name in cells]
    if (with_speed := analysis.tables().get("shape_and_speed")) is not None:
        summary, time = analysis.summary(), f"time ({tracks.calibration.time_label})"
        facts += [
            Fact("Elongation with speed", summary["elongation_with_speed"], "rank correlation"),
            Fact("Long axis with heading", summary["alignment"], "1 along, −1 across"),
        ]
        quartiles = {
            "upper quartile": with_speed["speed_q3"],
            "median": with_speed["speed"],
            "lower quartile": with_speed["speed_q1"],
        }
        angles = analysis.findings["shapes"].per_point["angle_to_heading"]  # type: ignore[union-attr]
        pictures += [
            Picture(
                "elongation_over_time",
                "Median elongation in each frame.",
                curves(by_frame["time"], {"": by_frame["median_elongation"]}, time, "elongation"),
            ),
            Picture(
                "elongation_and_speed",
                "Speed against elongation.",
                curves(with_speed["elongation"], quartiles, "elongation", f"speed ({tracks.calibration.speed_label})"),
            ),
        ]
        if np.isfinite(angles).any():  # round cells have no long axis
            drawn = histogram(angles, "angle between long axis and heading (degrees)", "outlines")
            pictures.append(Picture("angle_to_heading", "0 is a cell that moves along its long axis.", drawn))
    return [
        Section(
            "Shape",
            "Cells that the border cuts, or that share an outline with another, are left out here. "
            "tracks.csv has the shape of every cell.",
            facts,
            pictures=[*pictures, Picture(f"{size}_over_time", f"Median {size} in each frame.", over_time)],
        )
    ]

"""The report's sections on how cells moved."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.readable import readable
from cellmotion.plots.basic import curves, histogram
from cellmotion.plots.motion import LAW_NAMES, displacement_histograms, flow_plot, msd_plot
from cellmotion.plots.tracks import origin_plot, track_map
from cellmotion.report.page import Fact, Picture, Section


def headline(analysis: Analysis) -> list[Fact]:
    calibration, cells, frames = analysis.tracks.calibration, analysis.per_track, analysis.per_frame
    return [
        Fact("Cells in a frame", int(frames["count"].median()) if len(frames) else 0),
        Fact("Tracks", len(cells)),
        Fact("Divisions", int(cells["divides"].sum())),
        Fact("Median duration", cells["duration"].median(), calibration.time_label),
        Fact("Median speed", cells["speed"].median(), calibration.speed_label),
        Fact("Median straightness", cells["straightness"].median()),
    ]


def motion_sections(analysis: Analysis) -> list[Section]:
    return [_tracks(analysis), _displacement(analysis), _together(analysis)]


def _over_time(analysis: Analysis, table: Any, columns: dict[str, str], label: str, x: str = "time") -> Any:
    series = {name: table[column] for name, column in columns.items()}
    return curves(table["time"], series, f"{x} ({analysis.tracks.calibration.time_label})", label)


def _tracks(analysis: Analysis) -> Section:
    tracks, cells, frames = analysis.steady_tracks, analysis.per_track, analysis.per_frame
    speed = f"speed ({tracks.calibration.speed_label})"
    return Section(
        "Tracks",
        "A track is one cell between divisions. Its speed is its path over its duration, and its straightness "
        "is its displacement over its path. Filled rows count in no statistic.",
        _moving_facts(analysis),
        pictures=[
            Picture("tracks", "Where the cells went.", track_map(tracks)),
            Picture("origins", "Paths from a common start.", origin_plot(tracks)),
            Picture("count", "Cells found in each frame.", _over_time(analysis, frames, {"": "count"}, "cells")),
            Picture("speed", "Speed of each track.", histogram(cells["speed"], speed)),
            Picture("straightness", "1 is a straight line.", histogram(cells["straightness"], "straightness")),
            Picture("speed_over_time", "Mean speed in each frame.", _over_time(analysis, frames, {"": "speed"}, speed)),
        ],
    )


def _moving_facts(analysis: Analysis) -> list[Fact]:
    summary = analysis.summary()
    if not 0 < summary.get("moving_share", 1) < 0.995:
        return [Fact("Cells that move", 100 * summary["moving_share"], "%")] if "moving_share" in summary else []
    return [
        Fact("Cells that move", 100 * summary["moving_share"], "%"),
        Fact("Their speed", summary["moving_speed"], analysis.tracks.calibration.speed_label),
        Fact("Their persistence", summary["moving_persistence"], "correlation of steps"),
    ]


def _displacement(analysis: Analysis) -> Section:
    import pandas as pd

    calibration, sigma = analysis.tracks.calibration, analysis.spreading.sigma
    length, time = calibration.length_label, calibration.time_label
    meanings = {
        "D": ("Diffusion coefficient", f"{length}²/{time}"),
        "P": ("Persistence time", time),
        "speed": ("Speed of the drift", calibration.speed_label),
        "radius": ("Root mean square distance from the cell's home", length),
        "alpha": ("Exponent of the power law", ""),
        "noise": ("Localisation noise on each axis", length),
        "noise_floor": ("Noise floor of the MSD", f"{length}²"),
    }
    law = analysis.fits.get(analysis.summary()["msd_law"])
    known = [name for name in meanings if law and name in law.estimate and ("noise" in name or law.determined(name))]
    rows = [(meanings[name][0], law.estimate[name], *law.interval[name], meanings[name][1]) for name in known if law]
    verdict = (
        f"The simplest law that fits is a {LAW_NAMES[law.model]}; the table has what these data determine of it."
        if law
        else "No law could be shown to fit, so no diffusion coefficient is given."
    )
    memory = analysis.autocorrelation.dropna().head(31)
    axes = {axis: f"sigma_{axis}" for axis in analysis.tracks.axes}
    return Section(
        "Displacement",
        "The mean squared displacement (MSD) grows with exponent 1 for a random walk and 2 for a straight line. "
        f"The noise floor is what a cell that stands still would show. {verdict}",
        table=pd.DataFrame(rows, columns=["Fitted", "Estimate", "95% from", "to", "Unit"]) if rows else None,
        pictures=[
            Picture("msd", "MSD, with its fits.", msd_plot(analysis)),
            Picture(
                "autocorrelation",
                "How long a cell keeps its velocity.",
                _over_time(analysis, memory, {"": "correlation"}, "autocorrelation", "lag"),
            ),
            Picture("turns", "Turning angles.", histogram(analysis.per_point["turn"].abs(), "turn (degrees)", "steps")),
            Picture(
                "sigma",
                f"Sigma(t) of {analysis.spreading.cells} cells: level for pure diffusion.",
                _over_time(analysis, sigma, axes, f"sigma ({length}/√{time})"),
            ),
            Picture("displacements", "Their displacements, with Gaussians.", displacement_histograms(analysis)),
        ],
    )


def _together(analysis: Analysis) -> Section:
    frames, correlation, length = analysis.per_frame, analysis.correlation, analysis.tracks.calibration.length_label
    order = {
        "polarisation": "polarisation",
        "rotation": "angular_momentum",
        "absolute rotation": "absolute_angular_momentum",
    }
    return Section(
        "Collective motion",
        "Polarisation is 1 when all cells head one way, and rotation (angular momentum) is 1 when all circle one way.",
        [
            Fact("Mean polarisation", frames["polarisation"].mean()),
            correlation_fact(analysis.summary(), length),
            Fact("Nearest neighbour", frames["nearest_neighbour"].mean(), length),
        ],
        pictures=[
            Picture("flow", "Mean velocity across the field.", flow_plot(analysis)),
            Picture("order", "Order in each frame.", _over_time(analysis, frames, order, "order")),
            correlation_picture("velocity_correlation", "cells", correlation, length),
        ],
    )


def correlation_fact(summary: Mapping[str, Any], unit: str) -> Fact:
    length, low, high = (summary[f"correlation_length{end}"] for end in ("", "_low", "_high"))
    if np.isnan(length) and np.isfinite(low):
        return Fact("Correlation length, at least", low, unit)
    return Fact(
        "Correlation length", length, unit + f" (95%: {readable(low)} to {readable(high)})" * bool(np.isfinite(low))
    )


def correlation_picture(name: str, what: str, table: Any, unit: str) -> Picture:
    drawn = curves(table["distance"], {"": table["correlation"]}, f"distance ({unit})", "correlation")
    return Picture(name, f"How alike two {what} move, beyond the mean.", drawn)

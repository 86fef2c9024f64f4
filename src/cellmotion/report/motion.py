"""The report's sections on how cells moved."""

from typing import Any

from cellmotion.analyses.analysis import Analysis
from cellmotion.plots.basic import curves, histogram
from cellmotion.plots.motion import displacement_histograms, flow_plot, kymograph, msd_plot, wound_outline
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
    return [_tracks(analysis), _wound(analysis), _displacement(analysis), _together(analysis)]


def _over_time(analysis: Analysis, table: Any, columns: dict[str, str], label: str, x: str = "time") -> Any:
    series = {name: table[column] for name, column in columns.items()}
    return curves(table["time"], series, f"{x} ({analysis.tracks.calibration.time_label})", label)


def _tracks(analysis: Analysis) -> Section:
    tracks, cells, frames = analysis.tracks, analysis.per_track, analysis.per_frame
    speed = f"speed ({tracks.calibration.speed_label})"
    return Section(
        "Tracks",
        "A track is one cell between divisions. Its speed is its path over its duration, and its straightness "
        "is its displacement over its path. Filled rows count in no statistic.",
        pictures=[
            Picture("tracks", "Where the cells went.", track_map(tracks)),
            Picture("origins", "Paths from a common start.", origin_plot(tracks)),
            Picture("count", "Cells found in each frame.", _over_time(analysis, frames, {"": "count"}, "cells")),
            Picture("speed", "Speed of each track.", histogram(cells["speed"], speed)),
            Picture("straightness", "1 is a straight line.", histogram(cells["straightness"], "straightness")),
            Picture("speed_over_time", "Mean speed in each frame.", _over_time(analysis, frames, {"": "speed"}, speed)),
        ],
    )


def _displacement(analysis: Analysis) -> Section:
    calibration, sigma = analysis.tracks.calibration, analysis.spreading.sigma
    length, time = calibration.length_label, calibration.time_label
    meanings = {
        ("furth", "D"): ("Diffusion coefficient", f"{length}²/{time}"),
        ("furth", "P"): ("Persistence time", time),
        ("furth", "noise"): ("Localisation noise on each axis", length),
        ("furth", "noise_floor"): ("Noise floor of the MSD", f"{length}²"),
        ("power", "alpha"): ("Exponent of the power law", ""),
    }
    fits = analysis.tables()["msd_fits"].set_index(["model", "parameter"]).reindex(list(meanings))
    fits.columns = ["Estimate", "95% from", "to"]
    fits.insert(0, "Fitted", [name for name, _ in meanings.values()])
    vague = [
        label.lower()
        for (model, name), (label, _) in meanings.items()
        if model in analysis.fits and "noise" not in name and analysis.fits[model].determined(name) is None
    ]
    caveat = f" These data do not determine: {', '.join(vague)}." if vague else ""
    memory = analysis.autocorrelation.dropna().head(31)
    axes = {axis: f"sigma_{axis}" for axis in analysis.tracks.axes}
    return Section(
        "Displacement",
        "The mean squared displacement (MSD) grows with exponent 1 for a random walk and 2 for a straight line. "
        f"The noise floor is what a cell that stands still would show.{caveat}",
        table=fits.assign(Unit=[unit for _, unit in meanings.values()]) if analysis.fits else None,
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
    by_distance = curves(
        correlation["distance"], {"": correlation["correlation"]}, f"distance ({length})", "correlation"
    )
    return Section(
        "Collective motion",
        "Polarisation is 1 when all cells head one way, and rotation (angular momentum) is 1 when all circle one way.",
        [
            Fact("Mean polarisation", frames["polarisation"].mean()),
            Fact("Correlation length", analysis.correlation_length, length),
            Fact("Nearest neighbour", frames["nearest_neighbour"].mean(), length),
        ],
        pictures=[
            Picture("flow", "Mean velocity across the field.", flow_plot(analysis)),
            Picture("order", "Order in each frame.", _over_time(analysis, frames, order, "order")),
            Picture("velocity_correlation", "How alike two cells move, beyond the mean.", by_distance),
        ],
    )


def _wound(analysis: Analysis) -> Section:
    wound, calibration = analysis.wound, analysis.tracks.calibration
    if wound is None:
        return Section("Wound", "No wound was found in this field.")
    length, profile, two_edges = calibration.length_label, wound.profile, all(wound.band.sheets)
    facts = [Fact("Closure rate", wound.rates["closure_rate"], calibration.speed_label)] * two_edges + [
        Fact("Speed of a front", wound.rates["front_speed"], calibration.speed_label),
        Fact("Area closed", wound.rates["area_rate"], f"{length}²/{calibration.time_label}"),
        Fact("Angle from the x axis", round(wound.band.angle) % 180, "degrees"),
    ]
    size, unit = ("width", length) if two_edges else ("area", f"{length}²")
    series = {"speed": profile["speed"], "toward the wound": profile["toward_wound"]}
    return Section(
        "Wound",
        f"A scratch with {'both edges' if two_edges else 'one edge'} in view, outlined through the front cells. "
        "Any empty band beside a sheet of cells counts as one: if this is no scratch assay, give --no-wound.",
        facts,
        pictures=[
            Picture("wound", "The wound at the start and at the end.", wound_outline(analysis)),
            Picture("closure", f"Its {size}.", _over_time(analysis, wound.table, {"": size}, f"{size} ({unit})")),
            Picture("kymograph", "Density across the scratch.", kymograph(analysis)),
            Picture(
                "wound_profile",
                "Motion behind the front.",
                curves(profile["distance"], series, f"distance from the edge ({length})", calibration.speed_label),
            ),
        ],
    )

"""The report's sections on the choice of cells, chemotaxis, proliferation and reporters."""

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.files import file_names
from cellmotion.core.readable import readable
from cellmotion.plots.basic import histogram
from cellmotion.plots.chemotaxis import endpoint_plot, rose_plot, sector_counts
from cellmotion.plots.physiology import (
    Alignment,
    cycle_curve,
    growth_curve,
    heat_map,
    sister_plot,
    state_name,
    state_plot,
    trace_plot,
)
from cellmotion.report.page import Fact, Picture, Section

_MOST_TRACES_SHOWN = 4
_ALIGNED: dict[Alignment, str] = {
    "time": "against time",
    "since_birth": "from each cell's birth",
    "since_division": "up to each cell's division",
}


def _known(facts: list[Fact]) -> list[Fact]:
    return [fact for fact in facts if fact.value is not None and fact.value == fact.value]


def selection_sections(analysis: Analysis) -> list[Section]:
    if not analysis.removed:
        return []
    table = analysis.tables()["selection"].set_axis(["Rule", "Tracks removed", "Tracks left"], axis=1)
    return [
        Section(
            "Chosen cells",
            "The rules apply in turn. All below is of the tracks that are left, but for any wound, and for "
            "proliferation, which heeds only time and region.",
            table=table,
        )
    ]


def chemotaxis_sections(analysis: Analysis) -> list[Section]:
    import pandas as pd

    if (aim := analysis.details("chemotaxis")) is None:
        return []
    summary, unit = analysis.summary(), analysis.tracks.calibration.length_label
    facts = [
        Fact("FMI along", summary["fmi_parallel"]),
        Fact("FMI across", summary["fmi_perpendicular"]),
        Fact("Centre of mass, along", summary["centre_of_mass_parallel"], unit),
        Fact("Centre of mass, across", summary["centre_of_mass_perpendicular"], unit),
        Fact("Directness", summary["directness"]),
        Fact("Rayleigh's p", summary["rayleigh_p"]),
    ]
    sectors = pd.DataFrame(dict(zip(("degrees", "tracks"), sector_counts(aim.angles), strict=True)))
    pictures = [
        Picture(
            "rose",
            "Where the tracks went" + ", as on the screen." * (aim.gradient is not None),
            rose_plot(analysis),
            table=sectors,
        ),
        Picture("endpoints", "Their ends, from a common start.", endpoint_plot(analysis)),
    ]
    text = (
        "A forward migration index (FMI) is a track's advance over its path: 1 is straight "
        "toward the attractant, and 0 "
        "is no preference. Rayleigh's test takes the cells of this one movie for "
        "independent; 'compare' tests replicates."
    )
    return [Section("Chemotaxis", text, _known(facts), pictures=pictures)]


def proliferation_sections(analysis: Analysis) -> list[Section]:
    if not analysis.findings.get("proliferation"):
        return []
    summary, unit, sisters = (
        analysis.summary(),
        analysis.tracks.calibration.time_label,
        analysis.tables().get("sisters"),
    )
    low, high = (summary.get(f"median_cycle_{end}", np.nan) for end in ("low", "high"))
    interval = f" (95%: {readable(low)} to {readable(high) if np.isfinite(high) else 'unknown'})" * bool(
        np.isfinite(low)
    )
    facts = [
        Fact("Doubling time", summary["doubling_time"], unit),
        Fact("Median cycle", summary.get("median_cycle"), unit + interval),
        Fact("Generations", summary.get("generations")),
        Fact("Divisions for each cell", summary["division_rate"], f"1/{unit}"),
        Fact("Deaths", summary["deaths"]),
    ]
    pictures, text = (
        [Picture("growth", "The growth curve.", growth_curve(analysis))],
        "The doubling time is from the count. ",
    )
    if sisters is not None:
        pictures.append(Picture("cell_cycle", "How long cells take to divide.", cycle_curve(analysis)))
        pictures += [
            Picture("sisters", "Sisters against each other.", sister_plot(analysis, name))
            for name in sisters["measure"][:1]
        ]
        text += "Cycles are of the cells seen from birth, and allow for those that were lost before dividing. "
        text += "Under half of them divide within the movie, so there is no median." * bool(
            np.isnan(summary["median_cycle"])
        )
    table = (
        None
        if sisters is None or sisters.empty
        else sisters.set_axis(["Likeness of sisters in", "Pairs", "Correlation", "95% from", "to"], axis=1)
    )
    return [Section("Proliferation", text, _known(facts), table, pictures)]


def reporter_sections(analysis: Analysis) -> list[Section]:
    if (found := analysis.details("reporters")) is None:
        return []
    traces, states, pictures = analysis.tables()["traces"], analysis.tables().get("states"), []
    shown = [name for name in found.traces[-_MOST_TRACES_SHOWN:] if traces[name].notna().any()]
    is_movie = traces["time"].nunique() > 1
    for column, file in zip(shown, file_names(shown), strict=True):
        label = column.replace("_", " ")
        drawn = trace_plot(analysis, column) if is_movie else histogram(traces[column], label, "cells")
        pictures.append(Picture(file, f"Each cell's {label}.", drawn))
    for column in (["state"] if states is not None else shown[-1:]) * is_movie:
        pictures += [
            Picture(
                f"heat_map_{aligned}",
                f"{column.replace('_', ' ').capitalize()}, {words}.",
                heat_map(analysis, column, aligned),
            )
            for aligned, words in _ALIGNED.items()
            if traces[aligned].notna().any()
        ]
    text = "A signal is the mean within a cell's outline, less the background around it. traces.csv has every cell's."
    text += "".join(
        f" Bleaching took {share:.0%} of {name.replace('_', ' ')}, and is divided out."
        for name, share in found.lost.items()
    )
    if states is None:
        return [Section("Reporters", text, pictures=pictures)]
    text += (
        " A channel is on above "
        + " and ".join(
            f"{readable(level)} ({name.removeprefix('signal_')})" for name, level in found.thresholds.items()
        )
        + "."
    )
    pictures.append(Picture("speed_by_state", "Mean speed in each state.", state_plot(analysis, "speed")))
    calibration = analysis.tracks.calibration
    labels = {
        "state": "State",
        "share": "Share of the time",
        "whole_stays": "Whole stays seen",
        "duration": f"Median stay ({calibration.time_label})",
        "speed": f"Speed ({calibration.speed_label})",
    }
    table = states[list(labels)].assign(state=states["state"].map(state_name)).rename(columns=labels)
    return [Section("Reporters", text, table=table, pictures=pictures)]

"""The report's section on a scratch assay."""

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.readable import readable
from cellmotion.plots.basic import curves
from cellmotion.plots.motion import flow_plot
from cellmotion.plots.wound import kymograph, wound_outline
from cellmotion.report.motion import correlation_fact, correlation_picture
from cellmotion.report.page import Fact, Picture, Section

_HOW = {
    "positions": "through the centres of the front cells",
    "pixels": "where the cells' texture gives way to bare ground",
}


def wound_facts(analysis: Analysis) -> list[Fact]:
    """Those that are known."""
    summary, calibration = analysis.summary()["wound"], analysis.tracks.calibration
    time, speed = calibration.time_label, calibration.speed_label

    def rate(label: str, name: str) -> Fact:
        low, high = summary[f"{name}_low"], summary[f"{name}_high"]
        return Fact(
            label, summary[name], speed + f" (95%: {readable(low)} to {readable(high)})" * bool(np.isfinite(low))
        )

    facts = [
        Fact("Closed at the end", summary["percent_closed"], "%"),
        rate("Closure rate", "closure_rate"),
        Fact("Half closed after", summary["half_closure_time"], time),
        Fact("Lag before closing", summary["lag"] or np.nan, time),
        rate("Speed of a front", "front_speed"),
        Fact("Area closed", summary["area_rate"], f"{calibration.length_label}²/{time}"),
        Fact("Confluence at the end", summary.get("confluence", np.nan), "%"),
        Fact("Speed of the sheet", summary.get("sheet_speed", np.nan), speed),
    ]
    return [fact for fact in facts if fact.value == fact.value]


def wound_section(analysis: Analysis, with_facts: bool = True) -> Section:
    wound, calibration, tables = analysis.wound, analysis.tracks.calibration, analysis.tables()
    if wound is None:
        return Section("Wound", "No wound was found in this field.")
    length, profile, two_edges = calibration.length_label, wound.profile, all(wound.band.sheets)

    def over_time(column: str, label: str) -> object:
        return curves(wound.table["time"], {"": wound.table[column]}, f"time ({calibration.time_label})", label)

    size, unit = ("width", length) if two_edges else ("area", f"{length}²")
    facts = [
        *wound_facts(analysis) * with_facts,
        Fact("Angle from the x axis", round(wound.band.angle) % 180, "degrees"),
    ]
    pictures = [
        Picture("wound", "The wound at the start and at the end.", wound_outline(analysis)),
        Picture("closure", f"Its {size}.", over_time(size, f"{size} ({unit})")),
        Picture("kymograph", "The cells across the scratch.", kymograph(analysis)),
    ]
    if two_edges:
        pictures.insert(
            2, Picture("percent_closed", "The share of its first area.", over_time("percent_closed", "closed (%)"))
        )
    if wound.source == "pixels":
        pictures.append(
            Picture("confluence", "The share of the field under cells.", over_time("confluence", "confluence (%)"))
        )
    if len(profile):
        series = {"speed": profile["speed"], "toward the wound": profile["toward_wound"]}
        behind = curves(profile["distance"], series, f"distance from the edge ({length})", calibration.speed_label)
        pictures += [
            Picture("velocity_kymograph", "Their velocity across it.", kymograph(analysis, "velocity")),
            Picture("wound_profile", "Motion behind the front.", behind),
        ]
    if "sheet_flow" in tables:
        facts.append(correlation_fact(analysis.summary()["wound"], length))
        pictures += [
            Picture("sheet_flow", "The sheet's mean velocity, by optical flow.", flow_plot(analysis, "sheet_flow")),
            correlation_picture("sheet_correlation", "places of the sheet", tables["sheet_correlation"], length),
        ]
    text = f"A scratch with {'both edges' if two_edges else 'one edge'} in view, outlined {_HOW[wound.source]}."
    if wound.source == "pixels" and "sheet_flow" not in tables:
        text += " The sheet changes too much between frames to measure its flow."
    return Section("Wound", text, facts, pictures=pictures)

"""The reports of `states` and `interactions`."""

from dataclasses import replace

import numpy as np

from cellmotion.inference.interactions.result import Interactions
from cellmotion.inference.states.result import States
from cellmotion.plots.behaviour import distance_plot, shrinkage_plot, state_map, state_timeline
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.report.player import player_data


def states_page(result: States) -> Page:
    pictures = [
        Picture("state_map", "The paths, by state.", state_map(result)),
        Picture("state_timeline", "The longest tracks through time.", state_timeline(result)),
    ]
    speeds = Picture("cell_speeds", "A short track's speed is drawn toward the population's.", shrinkage_plot(result))
    tried = (
        "The lowest BIC wins, among those without a flaw. In 'kinds' and 'continuum' no cell ever changes, and in "
        "'states' cells switch. A difference of 10 is strong evidence."
    )
    sections = [
        Section("States", result.verdict, table=result.table.dropna(axis=1, how="all"), pictures=pictures),
        Section("Each cell", "Speeds are root mean squares.", pictures=[speeds]),
        Section("What else was tried", tried, table=result.candidates),
    ]
    first = next(result.tracks.by_movie())[1]
    named = replace(
        first, measured={**first.measured, "state": np.char.add("state ", first.measured["state"].astype(str))}
    )
    facts = [Fact("Structure", result.structure), Fact("States", result.count), Fact("Tracks", len(result.tracks.ids))]
    player = player_data(named, None) | {"colour": "state"}
    return Page("States", "Whether cells differ from each other, or switch.", sections, facts, player)


def interactions_page(result: Interactions) -> Page:
    moved = "acceleration" if result.has_inertia else "velocity"
    captions = {
        "pair_correlation": "How often cells lie at a distance, relative to chance.",
        "force": f"The {moved} that one neighbour adds. Above 0 is repulsion.",
        "alignment": "The correlation of two cells' steps: 1 if they move as one.",
    }
    pictures = [Picture(name, caption, distance_plot(result, name)) for name, caption in captions.items()]
    text = f"{result.verdict} Bands hold 95%. In the control, each track was shifted at random."
    facts = [Fact("Localisation noise", result.noise, result.calibration.length_label)]
    return Page(
        "Interactions", "How cells act on each other.", [Section("Against distance", text, pictures=pictures)], facts
    )

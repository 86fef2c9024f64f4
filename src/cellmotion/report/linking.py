"""The report's sections on lineages, and on how far to trust the links."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cellmotion.core.columns import FATE, FATE_CONFIDENCE, ORIGIN, ORIGIN_CONFIDENCE
from cellmotion.core.errors import some
from cellmotion.core.tracks import Tracks
from cellmotion.motion.quality import DOUBTFUL, link_confidences
from cellmotion.plots.basic import curves
from cellmotion.plots.tracks import lineage_trees
from cellmotion.report.page import Fact, Picture, Section

_MEANINGS = {
    "persistence": "Share of its last steps that a cell repeats",
    "flow": "Share of its neighbours' step that a cell takes",
    "entry_rate": "Cells that enter",
    "exit_rate": "Cells that leave or die",
    "division_rate": "Cells that divide",
    "miss_rate": "Cells that the detector misses",
    "false_rate": "False detections",
    "overlap_rate": "Cells that come to share a detection",
}


def lineage_sections(tracks: Tracks) -> list[Section]:
    if not tracks.mothers:
        return []
    caption = "The largest families, each under the id of its first cell."
    return [Section("Lineages", pictures=[Picture("lineages", caption, lineage_trees(tracks), wide=True)])]


def linking_sections(tracks: Tracks, learned: Mapping[str, Any]) -> list[Section]:
    import pandas as pd

    confidence = np.sort(link_confidences(tracks))
    if not learned or not len(confidence):
        return lineage_sections(tracks)
    rows = [("Median step", learned["step"], tracks.calibration.length_label, "--step")]
    for name, meaning in _MEANINGS.items():
        rows.append(
            (
                meaning,
                round(learned[name], 6),
                "share in a frame" * name.endswith("_rate"),
                f"--{name.replace('_', '-')}",
            )
        )
    rows += [
        (f"Change in {name}", change, "share in a frame", "--changes") for name, change in learned["changes"].items()
    ]
    time_unit, length_unit = tracks.calibration.time_unit, tracks.calibration.length_label
    others = {
        "moving_step": ("Median step of the faster kind of cell", length_unit),
        "cycle": ("From one division to the next", time_unit),
        "unseen_for": ("From a mother's end until her daughters show", time_unit),
    }
    rows += [(meaning, learned[name], unit, "") for name, (meaning, unit) in others.items() if name in learned]
    levels = np.linspace(0.4, 0.995, 60)
    cut = curves(
        levels, {"": 100 * np.searchsorted(confidence, levels) / len(confidence)}, "--min-confidence", "links cut (%)"
    )
    jumps = (
        f" All cells shift at once into frame {some(learned['jumps'])}; that was taken for the stage."
        if learned["jumps"]
        else ""
    )
    trust = Section(
        "Linking",
        f"The linker learned these values from this movie, and gave each link a probability of being right.{jumps}",
        [
            Fact("Links", len(confidence)),
            Fact("Expected to be wrong", round(float((1 - confidence).sum()))),
            Fact(f"Confidence under {DOUBTFUL}", 100 * float(np.mean(confidence < DOUBTFUL)), "%"),
            Fact("Gaps filled", int(tracks.filled.sum()), "rows"),
        ],
        pd.DataFrame(rows, columns=["Learned", "Value", "Unit", "To override"]),
        [Picture("confidence", "How many links each threshold would cut.", cut)],
    )
    return [*lineage_sections(tracks), trust, *_fate_sections(tracks)]


def _fate_sections(tracks: Tracks) -> list[Section]:
    import pandas as pd

    if FATE_CONFIDENCE not in tracks.measured:
        return []
    rows, ends = [], {"start": (ORIGIN, ORIGIN_CONFIDENCE), "end": (FATE, FATE_CONFIDENCE)}
    for (end, (reason, confidence)), own in zip(ends.items(), (tracks.starts[:-1], tracks.starts[1:] - 1), strict=True):
        for why, sure in pd.Series(tracks.measured[confidence][own]).groupby(tracks.measured[reason][own]):
            rows.append((end, why, len(sure), int((sure < DOUBTFUL).sum())))
    table = pd.DataFrame(rows, columns=["Tracks that", "Because of", "Number", f"Confidence under {DOUBTFUL}"])
    text = "Why tracks start and end. Many that appear or are lost in mid-field mean that the detector misses cells."
    return [Section("Track ends", text, table=table)]

"""Growth of the population, and the cycles of single cells."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.columns import FATE
from cellmotion.core.lineage import birth_times
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms, ratio
from cellmotion.motion.kinematics import steps
from cellmotion.physiology.cycles import cycle_lengths, generations, sister_likeness, sister_pairs

if TYPE_CHECKING:
    import pandas as pd

_DEATH = "death"
_GROWS, _FEWEST_FRAMES = 1.1, 3  # the least change of the count, over the movie, that gives a doubling time


class Proliferation(AnalysisUnit):
    """It applies where cells divide or die. `details` has the values of each pair of sisters, by measure."""

    name = "proliferation"

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings | None:
        chosen, everyone = tracks.ids, context.population or context.with_filled_rows
        tracks = everyone.observed() if context.population else tracks
        (birth, division), last = birth_times(tracks), tracks.starts[1:] - 1
        dies = tracks.measured[FATE][last] == _DEATH if FATE in tracks.measured else np.zeros(len(last), bool)
        growth = _growth(everyone, division, np.where(dies, tracks.times[last], np.nan))
        if len(growth) < 2:
            return None
        time, counts = growth["time"].to_numpy(), growth["count"].to_numpy()
        rate, start = np.polyfit(time - time[0], np.log(counts), 1)
        grows = rate * np.ptp(time) > np.log(_GROWS) + 2 / np.sqrt(counts.mean()) * (not tracks.mothers)
        if not (tracks.mothers or dies.any() or (grows and len(growth) >= _FEWEST_FRAMES)):
            return None
        exposure, generation = float(np.trapezoid(counts, time)), generations(tracks)
        summary = {
            "doubling_time": float(np.log(2) / rate) if grows else None,
            "division_rate": len(tracks.mothers) / exposure if tracks.mothers else None,
            "deaths": int(dies.sum()) if FATE in tracks.measured else None,
            "death_rate": float(dies.sum() / exposure) if FATE in tracks.measured else None,
        }
        tables = {"growth": growth.assign(fitted=np.exp(start + rate * (time - time[0])))}
        method = "The doubling time is from a straight line through the logarithm of the count."
        if not tracks.mothers:
            return Findings(tables, summary, method=method)
        tables["cell_cycle"], median = cycle_lengths(tracks)
        summary |= dict(zip(("median_cycle", "median_cycle_low", "median_cycle_high"), median, strict=True))
        summary["generations"] = int(generation.max())
        (rows, move, duration), count = steps(tracks), len(last)
        measures = {
            "cycle_time": division - birth,
            "speed": group_means(tracks.index[rows], ratio(norms(move), duration), count),
        }
        measures |= {
            f"mean_{name}": group_means(tracks.index, values, count)
            for name, values in tracks.numeric().items()
            if name in ("area", "volume")
        }
        tables["sisters"] = sister_likeness(pairs := sister_pairs(tracks), measures)
        cells = {"divides": np.isfinite(division), "division_time": division, "cycle_time": division - birth}
        cells |= {"generation": generation, "birth_time": birth, "dies": dies}
        return Findings(
            tables,
            summary,
            details={name: values[pairs] for name, values in measures.items()},
            per_track={name: values[np.searchsorted(tracks.ids, chosen)] for name, values in cells.items()},
            further={f"sisters_{row.measure}": row.correlation for row in tables["sisters"].itertuples()},
            method=f"{method} Cycle lengths are Kaplan-Meier estimates from cells seen from birth, censored when lost.",
        )


def _growth(everyone: Tracks, division: np.ndarray, death: np.ndarray) -> pd.DataFrame:
    """The count includes cells that the detector missed for a frame or two."""
    import pandas as pd

    frames, counts = np.unique(everyone.frame, return_counts=True)
    time = everyone.clock.at(frames)
    so_far = {
        name: np.searchsorted(np.sort(times), time, "right")
        for name, times in (("divisions", division), ("deaths", death))
    }
    return pd.DataFrame({"frame": frames, "time": time, "count": counts, **so_far})

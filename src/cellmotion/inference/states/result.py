"""The states of some tracks: the settings that find them, and the result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.executor import Workers
from cellmotion.core.notices import notify
from cellmotion.core.readable import readable
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.core.vectors import group_means
from cellmotion.inference.states.cells import per_cell
from cellmotion.inference.states.choosing import BRIEF, Candidate, best_of, candidates, slips
from cellmotion.inference.states.markov import Chain, Expectations, Form
from cellmotion.inference.states.steps import StepSeries
from cellmotion.motion.stage import steadied

if TYPE_CHECKING:
    import pandas as pd

Structure = Literal["uniform", "continuum", "kinds", "states"]
_OUTLASTS = 3  # times the mean track, for a stay that is more a trait than a state
_Z = 1.96


@dataclass(frozen=True, repr=False)
class States(Displayed):
    """Whether cells differ from each other or switch between states, and which is in which."""

    tracks: Tracks
    """With the columns `state`, counted from 0 for the slowest, and `state_probability`."""
    structure: Structure
    """All alike; differing by degrees, in one state; of lasting kinds; or switching between states."""
    table: pd.DataFrame
    """Each state's share, speed, step correlation and mean dwell time."""
    transitions: pd.DataFrame
    """The probability of each switch in one step."""
    per_cell: pd.DataFrame
    """Each track's speed and step correlation, shrunk toward the population's, and its time in each state."""
    candidates: pd.DataFrame
    """Each description that was tried, with its BIC above the chosen one's."""

    def _headline(self) -> str:
        return self.verdict

    def _preview(self) -> pd.DataFrame:
        return self.table

    @property
    def count(self) -> int:
        return len(self.table)

    @property
    def verdict(self) -> str:
        if flaw := self.candidates["flaw"][0]:
            return f"The data do not bear out the {self.count} states that were asked for: {flaw}."
        likeliest = self.candidates["flaw"][self.candidates["bic"].idxmin()]
        is_restless = likeliest == BRIEF and self.structure in ("kinds", "continuum")
        return self._finding + " Their motion also changes within a few steps, too briefly for a state." * is_restless

    @property
    def _finding(self) -> str:
        unit = self.tracks.calibration.speed_label
        speeds = f"speeds {', '.join(map(readable, self.table['speed']))} {unit}"
        if self.structure == "uniform":
            return "One state: the cells neither differ from each other nor switch, as far as these tracks show."
        if self.structure == "continuum":
            low, high = map(readable, self.per_cell["speed"].quantile([0.1, 0.9]))
            return f"Cells differ by degrees, and form no groups: most have speeds from {low} to {high} {unit}."
        if self.structure == "kinds":
            return f"Cells differ: there are {self.count} kinds, with the {speeds}. Switching describes them no better."
        stays = f"{', '.join(map(readable, self.table['dwell_time']))} {self.tracks.calibration.time_label}"
        lasting = self.table["dwell_time"].max() > _OUTLASTS * self.per_cell["duration"].mean()
        also = " Some stays far outlast a track, so within the movie cells also differ from each other." * bool(lasting)
        return f"Cells switch between {self.count} states, with the {speeds} and mean stays of {stays}.{also}"


class StateFinder(Settings):
    """Which descriptions of the cells to try."""

    count: int | None = setting(None, "The number of states or kinds. Default: chosen from the data.", ge=1, le=8)
    most_states: int = setting(4, "The largest number to try.", ge=2, le=8)
    switching: bool | None = setting(None, "Whether cells switch, or keep their kind. Default: chosen from the data.")

    def find(self, tracks: Tracks, workers: Workers) -> States:
        import pandas as pd

        tracks = join_movies(dict(tracks.by_movie()))  # in the order that `steadied` keeps
        observed = steadied(tracks.without_measurements()).observed()
        steps = StepSeries.of(observed)
        lasting: tuple[Form, ...] = ("kinds", "continuum") * (self.switching is not True)
        forms: tuple[Form, ...] = (*lasting, "states") if self.switching is not False else lasting
        tried = candidates(steps, self.most_states, forms, workers, self.count)
        if self.count is None and (is_slip := slips(tried, steps)) is not None:
            notify(
                f"{is_slip.mean():.0%} of the steps are sudden jumps to and fro, as when a tracker slips "
                "between cells. They do not count."
            )
            steps = StepSeries.of(observed, is_slip)
            tried = candidates(steps, self.most_states, forms, workers, None)
        chain, found = best_of(tried, steps)
        structure = _structure(chain)
        if structure == "continuum":
            chain, found = Chain.begun("kinds", np.ones(1), 0.0).fitted(steps, 5, 0.0)
        elif self.count is None and len(chain.first) == self.most_states:
            notify(
                f"{self.most_states} states are the most that were tried, and may be slices of a continuum. "
                "Raise `most_states` to try more."
            )
        probability = _by_row(tracks, np.flatnonzero(~tracks.filled)[steps.rows], found.probability)
        state = probability.argmax(axis=1)
        if "state" in tracks.measured:
            notify("The tracks had a column `state`, which is now called `earlier_state`.")
        measured = {"earlier_state" if name == "state" else name: values for name, values in tracks.measured.items()}
        measured |= {"state": state, "state_probability": probability.max(axis=1).clip(0, 1)}
        source, target = np.nonzero(~np.eye(len(chain.first), dtype=bool) & (structure == "states"))
        return States(
            replace(tracks, measured=measured),
            structure,
            _table(chain, found, steps),
            pd.DataFrame({"state": source, "next_state": target, "probability": chain.switch[source, target]}),
            _per_cell(observed, steps, found),
            _compared(tried),
        )


def _structure(chain: Chain) -> Structure:
    return "uniform" if len(chain.first) == 1 else "states" if chain.form == "shuffled" else chain.form


def _by_row(tracks: Tracks, rows: np.ndarray, of_steps: np.ndarray) -> np.ndarray:
    """From the step that leaves a row, or else from its track's last step. A lone point gets the shares."""
    step = np.full(len(tracks), -1)
    step[rows] = np.arange(len(rows))
    step = np.maximum.accumulate(step)
    is_known = (step >= 0) & (tracks.index[rows[step]] == tracks.index)
    return np.where(is_known[:, None], of_steps[step], of_steps.mean(axis=0))


def _table(chain: Chain, found: Expectations, steps: StepSeries) -> pd.DataFrame:
    """A dwell time is the mean of a geometric distribution, so stays that a track cuts short do not bias it."""
    import pandas as pd

    leaving = 1 - np.diag(chain.switch)
    dwell = steps.interval / np.where(leaving > 0, leaving, np.nan)
    # Hidden switches are known less well than their number suggests, by about the share of steps whose state is clear.
    share = found.probability.mean(axis=0)
    clarity = found.probability.var(axis=0) / (share * (1 - share) + 1e-12)
    error = 1 / np.sqrt((found.switches.sum(axis=1) - np.diag(found.switches)) * clarity**3 + 1e-2)
    return pd.DataFrame(
        {
            "state": np.arange(len(dwell)),
            "share": share,
            "speed": steps.speed * found.speeds(steps),
            "step_correlation": found.correlations(steps),
            "dwell_time": dwell,
            "dwell_time_low": dwell * np.exp(-_Z * error),
            "dwell_time_high": dwell * np.exp(_Z * error),
        }
    )


def _per_cell(observed: Tracks, steps: StepSeries, found: Expectations) -> pd.DataFrame:
    import pandas as pd

    first, last = steps.rows[steps.starts[:-1]], steps.rows[steps.starts[1:] - 1] + 1
    owner = np.repeat(np.arange(len(first)), np.diff(steps.starts))
    shares = group_means(owner, found.probability, len(first))
    columns = {"track": observed.track[first], "duration": observed.times[last] - observed.times[first]}
    columns |= {} if observed.movie is None else {"movie": observed.movie[first]}
    columns |= per_cell(steps) | {"state": shares.argmax(axis=1)}
    return pd.DataFrame(columns | {f"share_in_{k}": share for k, share in enumerate(shares.T)})


def _compared(tried: list[Candidate]) -> pd.DataFrame:
    import pandas as pd

    tried = sorted(tried, key=lambda one: one.rank)
    rows = [
        (
            _structure(one.chain),
            1 if one.chain.form == "continuum" else len(one.chain.first),
            one.bic - tried[0].bic,
            one.flaw,
        )
        for one in tried
    ]
    return pd.DataFrame(rows, columns=["structure", "count", "bic", "flaw"])

"""Setting a fit up from the data, and choosing its method."""

import time
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.notices import inform, notify
from cellmotion.core.parsing import NamedRanges, Names, named_values
from cellmotion.core.paths import OutputPath
from cellmotion.core.settings import Accepts, setting
from cellmotion.core.tracks import Tracks
from cellmotion.inference.bank import fill_bank
from cellmotion.inference.checking import check_fit
from cellmotion.inference.observer import Observer, most_noise
from cellmotion.inference.posterior import FEWEST_SIMULATIONS, posterior
from cellmotion.inference.prediction import fit_by_prediction
from cellmotion.inference.problem import Estimate, FitProblem, scales_of
from cellmotion.inference.result import Fit
from cellmotion.inference.summaries import SUMMARIES
from cellmotion.inference.thesis import MATRICES, fit_by_nelder_mead
from cellmotion.models.base import BlowUpError, Dynamics, Ranges
from cellmotion.models.options import BoxSettings
from cellmotion.models.simulation import Setup, agents_in
from cellmotion.models.world import Agents
from cellmotion.motion.kinematics import frame_step, has_velocities
from cellmotion.motion.sampling import every_nth_frame

DEFAULT_SUMMARIES = ("motion", "pairs", "order")
_FEWEST_FRAMES = 4
_EVEN_ENOUGH = 0.05  # with less jitter than this, data sets can share a bank of simulations


class Fitter(BoxSettings):
    """What to fit, and how."""

    free: NamedRanges | None = setting(
        None, "Parameters to fit, as alpha,C or alpha=0.01:0.9,C=1:5. Default: the model's usual ones."
    )
    fixed: Annotated[dict[str, float], BeforeValidator(named_values), Accepts("str | Mapping[str, float]")] | None = (
        setting(None, "Values of the others, as sigma=0.05.")
    )
    method: Literal["prediction", "simulation", "nelder-mead"] | None = setting(
        None,
        "prediction, simulation or nelder-mead. Default: prediction where velocities were measured, else simulation.",
    )
    summaries: Names | None = setting(
        None, f"Any of {', '.join(SUMMARIES)}; for nelder-mead, one of {', '.join(MATRICES)}."
    )
    begin: Literal["random", "data"] | None = setting(
        None, "Start simulations at random, or from the data. Default: random if the cells are spread evenly."
    )
    noise: float | None = setting(None, "Localisation noise on each axis. Default: fitted along.", ge=0)
    simulations: int = setting(5000, "Size of the bank of simulations.", ge=2 * FEWEST_SIMULATIONS, le=10**7)
    bank: OutputPath | None = setting(
        None, "A file in which that bank is saved, and from which it is resumed and reused."
    )
    most_frames: int = setting(40, "Use only this many frames, from the first complete one.", ge=_FEWEST_FRAMES)
    replicates: int = setting(1, "For nelder-mead: how often to repeat the search.", ge=1)
    tolerance: float = setting(1e-3, "For nelder-mead: stop when the simplex is this small.", ge=0)
    iterations: int = setting(100, "For nelder-mead: the most iterations for each free parameter.", ge=1)
    seconds: float = setting(600, "Stop simulating after this long.", gt=0)
    check: bool = setting(True, "Compare the data with simulations from the fitted model.")

    def problem(
        self, tracks: Tracks, kind: type[Dynamics], seed: int, workers: Workers, suit: bool = False
    ) -> FitProblem:
        """With `suit`, parameters that only set units are taken from the data."""
        tracks, start, first = self._frames_to_fit(tracks.without_measurements())
        world, scales = self.world(tracks), scales_of(tracks)
        if unknown := set(self.fixed or ()) - set(kind.model_fields):
            raise InputError(
                f"The model {kind.name} has no parameter '{min(unknown)}'. It has: {', '.join(kind.model_fields)}."
            )
        model = kind(**(kind().suited(scales) if suit else {}) | (self.fixed or {}))
        wanted = self.begin or ("random" if _is_even(start.position, world.bounds) else "data")
        begin = start if wanted == "data" or self.method == "nelder-mead" else None
        frames = int(np.ptp(tracks.frame)) + 1
        times = (
            None if tracks.clock.is_even(_EVEN_ENOUGH) else tuple(tracks.clock.at(first + np.arange(frames)).tolist())
        )
        setup = Setup(world, len(start.position), frames, scales.interval, begin, first, tracks.calibration, times)
        free = self._ranges(model, model.ranges(scales))
        return FitProblem(tracks, model, free, setup, seed, workers)

    def _frames_to_fit(self, tracks: Tracks) -> tuple[Tracks, Agents, int]:
        """The observed rows of the frames to fit, the cells of the first of those, and its number."""
        if frame_step(tracks) > 1:
            inform(f"The tracks have a point every {frame_step(tracks)} frames, which are counted anew.")
            tracks = every_nth_frame(tracks, frame_step(tracks))
        frames, counts = np.unique(tracks.frame, return_counts=True)
        first = int(frames[np.argmax(counts >= 0.85 * np.median(counts[:15]))]) if len(frames) else 0
        used = tracks.take((tracks.frame >= first) & (tracks.frame < first + self.most_frames)).observed()
        if len(np.unique(used.frame)) < _FEWEST_FRAMES or not len(used.steps):
            raise InputError(f"A fit needs tracks over {_FEWEST_FRAMES} frames or more. Give longer ones.")
        if (first, used.frame.max()) != (frames[0], frames[-1]):
            inform(f"Using frames {first} to {used.frame.max()}.")
        return used, agents_in(tracks, first), first

    def _ranges(self, model: Dynamics, usual: Ranges) -> Ranges:
        asked = self.free or {name: None for name in usual if name not in (self.fixed or ())}
        ranges = {}
        for name, ends in asked.items():
            if name not in type(model).model_fields or name in (self.fixed or ()):
                raise InputError(
                    f"'{name}' cannot be free. Choose from {', '.join(type(model).model_fields)}, and do not fix it."
                )
            if not (ends := ends or usual.get(name)) or ends[0] >= ends[1]:
                raise InputError(f"Give {name} a range from low to high, as `free='{name}=LOW:HIGH'`.")
            for end in ends:
                model.replace(**{name: end})
            ranges[name] = (float(ends[0]), float(ends[1]))
        if not ranges:
            raise InputError("Every parameter is fixed. Name those to fit with `free`.")
        return ranges

    def fit(self, problem: FitProblem) -> Fit:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            problem = replace(problem, deadline=time.time() + self.seconds)
            method, setup = self._method(problem), problem.setup
            kinds = self.summaries if self.summaries and method == "simulation" else DEFAULT_SUMMARIES
            if method == "prediction":  # then the check starts from the data, as the predictions did
                setup = replace(setup, start=agents_in(problem.tracks, setup.first_frame))
            observer = Observer.like(problem.tracks, setup, kinds)
            found = self._estimate(problem, method, observer)
            if problem.tracks.with_role("drift"):
                notify("The mean motion was removed from these tracks, and the simulations keep theirs.")
            return Fit.of(problem, method, found, check_fit(problem, observer, found.samples) if self.check else None)

    def _method(self, problem: FitProblem) -> str:
        obstacle, kinds = _obstacle_to_prediction(problem), self.summaries or ()
        method = self.method or ("simulation" if obstacle else "prediction")
        if method == "prediction" and obstacle:
            raise InputError(f"Prediction cannot be used, since {obstacle}. Give `method='simulation'`.")
        allowed = MATRICES if method == "nelder-mead" else tuple(SUMMARIES)
        if set(kinds) - set(allowed) or (method == "nelder-mead" and len(kinds) > 1):
            raise InputError(f"`summaries` cannot be {','.join(kinds)} here. Choose from: {', '.join(allowed)}.")
        return method

    def _estimate(self, problem: FitProblem, method: str, observer: Observer) -> Estimate:
        if method == "prediction":
            return fit_by_prediction(problem)
        if method == "nelder-mead":
            matrix = (self.summaries or MATRICES)[0]
            return fit_by_nelder_mead(problem, matrix, self.replicates, self.tolerance, self.iterations)
        noise = (0.0, most_noise(problem.tracks)) if self.noise is None else (self.noise, self.noise)
        bank = fill_bank(problem, observer, noise, self.simulations, self.bank)
        return posterior(bank, np.concatenate(list(observer.of_data(problem.tracks).values())), self.simulations)


def _is_even(position: np.ndarray, bounds: np.ndarray) -> bool:
    """Whether the cells could have been scattered at random."""
    from scipy.special import chdtrc

    counts = np.histogramdd(position, 3, bounds.T.tolist())[0].ravel()
    return bool(counts.any() and chdtrc(len(counts) - 1, len(counts) * counts.var() / counts.mean()) > 1e-5)


def _obstacle_to_prediction(problem: FitProblem) -> str | None:
    model, setup = problem.model, problem.setup
    if not has_velocities(problem.tracks):
        return "the tracks have no measured velocities"
    others = set(problem.free) - set(model.predictable)
    if others - {"sigma"} or others == set(problem.free):
        return f"{min(others)} does not show in the expected velocity"
    start, middle = agents_in(problem.tracks, setup.first_frame), problem.box.mean(axis=0)

    def scatter(values: np.ndarray) -> Any:
        a, b = (problem.at(values).advance(start, setup.world, setup.interval, problem.rng(7, k)) for k in (0, 1))
        return np.median(np.abs(a.velocity - b.velocity)) + np.median(np.abs(a.position - b.position)) / setup.interval

    # A user's function does not say which of its parameters are sizes of noise, so that is tried out.
    if set(model.predictable) == set(type(model).model_fields):
        try:
            for name, change in zip(problem.free, np.diag(np.ptp(problem.box, axis=0) / 4), strict=True):
                if not np.isclose(scatter(middle + change), scatter(middle - change), rtol=0.2):
                    return f"{name} sets the size of the noise"
        except BlowUpError:
            return "the model blows up"
    return None

"""The settings of a fit: setting it up from the data, and choosing its method."""

import time
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.notices import inform, notify
from cellmotion.core.parsing import NamedRanges, Names, named_values
from cellmotion.core.paths import OutputPath
from cellmotion.core.settings import Accepts, setting
from cellmotion.core.tracks import Tracks
from cellmotion.inference.bank import BankFile
from cellmotion.inference.checking import check_fit
from cellmotion.inference.homology import fit_by_mean_homology
from cellmotion.inference.likelihood import fit_by_likelihood, has_likelihood, wide_ranges
from cellmotion.inference.observer import Observer
from cellmotion.inference.posterior import FEWEST_SIMULATIONS
from cellmotion.inference.prediction import fit_by_prediction
from cellmotion.inference.problem import Estimate, FitProblem, scales_of
from cellmotion.inference.result import Fit
from cellmotion.inference.rounds import fit_by_simulation
from cellmotion.inference.scene import FEWEST_FRAMES, SIMULATED_FRAMES, first_frames, setup_like, usable_rows
from cellmotion.inference.summaries import SUMMARIES
from cellmotion.inference.thesis import MATRICES, SimplexSearch
from cellmotion.inference.velocities import obstacle_to_prediction
from cellmotion.inference.view import View, view_of
from cellmotion.models.base import Dynamics, Ranges
from cellmotion.models.options import BoxSettings
from cellmotion.models.simulation import agents_in
from cellmotion.models.world import OPEN, World

Method = Literal["likelihood", "prediction", "simulation", "nelder-mead", "mean-homology"]
_OF_THE_THESIS = ("nelder-mead", "mean-homology")
_IN_ROUNDS, _IN_A_BANK = 1500, 5000  # simulations


class Fitter(BoxSettings):
    """What to fit, and how."""

    free: NamedRanges | None = setting(
        None, "Parameters to fit, as alpha,C or alpha=0.01:0.9,C=1:5. Default: the model's usual ones."
    )
    fixed: Annotated[dict[str, float], BeforeValidator(named_values), Accepts("str | Mapping[str, float]")] | None = (
        setting(None, "Values of the others, as sigma=0.05.")
    )
    method: Method | None = setting(
        None,
        "likelihood, prediction, simulation, nelder-mead or mean-homology. Default: likelihood where the model has "
        "one, prediction where velocities were measured, else simulation.",
    )
    summaries: Names | None = setting(
        None, f"Any of {', '.join(SUMMARIES)}; for nelder-mead, one of {', '.join(MATRICES)}. Default: the model's."
    )
    view: View | None = setting(
        None,
        "What the tracks cover: a window on a larger system, a box with all of it, or cells that were followed "
        "wherever they went. Default: a box if `walls` are given, else as the tracks show.",
    )
    begin: Literal["random", "data"] | None = setting(
        None, "Start simulations at random, or from the data. Default: random if the cells are spread evenly."
    )
    noise: float | None = setting(None, "Localisation noise on each axis. Default: fitted along.", ge=0)
    exposure: float | None = setting(
        None,
        "The exposure, as a share of the frame interval. Default: fitted along with the noise, else 0.",
        ge=0,
        le=1,
    )
    simulations: int | None = setting(
        None,
        f"How many to make. Default: {_IN_ROUNDS}, or {_IN_A_BANK} with `bank`.",
        ge=2 * FEWEST_SIMULATIONS,
        le=10**7,
    )
    rounds: int = setting(3, "Rounds of simulations, each nearer the estimate. A `bank` has one.", ge=1, le=100)
    bank: OutputPath | None = setting(
        None, "A file in which the simulations are saved, and from which they are resumed and reused."
    )
    most_frames: int | None = setting(
        None,
        f"Use only this many frames, from the first complete one. Default: {SIMULATED_FRAMES}; all for a likelihood.",
        ge=FEWEST_FRAMES,
    )
    replicates: int = setting(1, "For nelder-mead: how often to repeat the search.", ge=1)
    starts: int = setting(4, "For nelder-mead: searches from the best places of a scan, besides the thesis's.", ge=0)
    tolerance: float = setting(1e-3, "For nelder-mead: stop when the simplex is this small.", ge=0)
    iterations: int = setting(100, "For nelder-mead: the most iterations for each free parameter.", ge=1)
    seconds: float = setting(600, "Stop simulating after this long.", gt=0)
    check: bool = setting(True, "Compare the data with simulations from the fitted model.")

    def problem(
        self, tracks: Tracks, kind: type[Dynamics], seed: int, workers: Workers, suit: bool = False
    ) -> FitProblem:
        """With `suit`, and for a window, parameters that only set units are taken from the data."""
        if unknown := set(self.fixed or ()) - set(kind.model_fields):
            raise InputError(
                f"The model {kind.name} has no parameter '{min(unknown)}'. It has: {', '.join(kind.model_fields)}."
            )
        is_exact = self._uses_likelihood(kind())
        if "division" not in (self.free or ()) and not (self.fixed or {}).get("division"):
            tracks = replace(tracks, parents={})  # to a model without divisions, a mother's end is a broken track
        tracks = usable_rows(tracks, self.most_frames or (None if is_exact else SIMULATED_FRAMES))
        world, scales = self.world(tracks), scales_of(tracks)
        view = self._view(tracks, world)
        if view == "followed":
            world = World.of(world.bounds, (OPEN,))
        suits = suit or (view == "window" and not {"length_scale", "time_scale"} & set(self.fixed or ()))
        model = kind(**(kind().suited(scales) if suits else {}) | (self.fixed or {}))
        # Without a window, a start from the data gives the check their density, whatever their extent.
        from_data = view == "followed" or (is_exact and view == "box")
        begin = "data" if self.method in _OF_THE_THESIS else self.begin or ("data" if from_data else None)
        setup = setup_like(first_frames(tracks) if is_exact else tracks, world, view, begin)
        free = self._ranges(model, wide_ranges(model, scales) if is_exact else model.ranges(scales))
        seed = 0 if is_exact else seed  # an exact method has one answer, and so has its check
        return FitProblem(tracks, model, free, setup, seed, workers, view, self.noise, self.exposure)

    def _uses_likelihood(self, model: Dynamics) -> bool:
        if self.method == "likelihood" and not has_likelihood(model):
            raise InputError(f"Only brownian and persistent have a likelihood. Leave out `method` for {model.name}.")
        asks_for_simulations = self.bank is not None or self.summaries is not None
        return self.method == "likelihood" or (not self.method and has_likelihood(model) and not asks_for_simulations)

    def _view(self, tracks: Tracks, world: World) -> View:
        if self.view:
            return self.view
        if self.walls or self.method in _OF_THE_THESIS:
            return "box"
        shown = view_of(tracks, world.bounds, self.box is not None or tracks.calibration.field is not None)
        if (saved := BankFile.read(self.bank)) and saved.view != shown:
            notify(
                f"These tracks suit `view='{shown}'`, but the bank has '{saved.view}'. A new one would serve better."
            )
            return saved.view
        if shown == "window":
            inform("Cells come and go, so the tracks are taken for a window on a larger system.")
        return shown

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
            raise InputError(f"{model.name} has no parameter left to fit. Give it one, or fix fewer.")
        return ranges

    def fit(self, problem: FitProblem) -> Fit:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            problem = replace(problem, deadline=time.time() + self.seconds)
            method, setup = self._method(problem), problem.setup
            if method == "prediction":  # then the check starts from the data, as the predictions did
                setup = replace(setup, start=agents_in(problem.tracks, setup.first_frame))
            observer = Observer.like(problem.tracks, setup, problem.view)
            found = self._estimate(problem, method, observer)
            return Fit.of(problem, method, found, check_fit(problem, observer, found.draws) if self.check else None)

    def _method(self, problem: FitProblem) -> Method:
        method, kinds = "likelihood" if self._uses_likelihood(problem.model) else self.method, self.summaries or ()
        if method in (None, "prediction"):
            obstacle = obstacle_to_prediction(problem)
            if method and obstacle:
                raise InputError(f"Prediction cannot be used, since {obstacle}. Give `method='simulation'`.")
            method = "simulation" if obstacle else "prediction"
        allowed = MATRICES if method == "nelder-mead" else tuple(SUMMARIES)
        if set(kinds) - set(allowed) or (method == "nelder-mead" and len(kinds) > 1):
            raise InputError(f"`summaries` cannot be {','.join(kinds)} here. Choose from: {', '.join(allowed)}.")
        return method

    def _estimate(self, problem: FitProblem, method: Method, observer: Observer) -> Estimate:
        if method == "likelihood":
            return fit_by_likelihood(problem)
        if method == "prediction":
            return fit_by_prediction(problem)
        if method == "nelder-mead":
            search = SimplexSearch(problem, (self.summaries or MATRICES)[0], self.tolerance, self.iterations)
            return search.estimate(self.replicates, self.starts)
        simulations = self.simulations or (_IN_ROUNDS if self.bank is None else _IN_A_BANK)
        if method == "mean-homology":
            return fit_by_mean_homology(problem, simulations, self.rounds)
        kinds = self.summaries or problem.model.summaries
        if saved := BankFile.read(self.bank):
            observer = saved.suited(observer)
            problem = replace(problem, setup=observer.setup)
            kinds = kinds if self.summaries and "mean-crocker" not in saved.kinds else saved.kinds
        return fit_by_simulation(problem, observer, kinds, simulations, self.rounds, self.bank)

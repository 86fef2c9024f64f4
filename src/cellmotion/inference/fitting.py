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
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.options import BoxSettings
from cellmotion.models.simulation import agents_in
from cellmotion.models.world import OPEN, World

Method = Literal["likelihood", "prediction", "simulation", "nelder-mead", "mean-homology"]
_OF_THE_THESIS = ("nelder-mead", "mean-homology")
_ROUGHLY = 1.6  # the factor by which a scale that is guessed from the data may be off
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
        self, tracks: Tracks, kind: type[Dynamics], seed: int, workers: Workers, suit: bool | None = None
    ) -> FitProblem:
        """With `suit`, by default for a window, parameters that set units are sought near what the data suggest."""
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
        suits = (view == "window" if suit is None else suit) and not set(kind().suited(scales)) & set(self.fixed or ())
        guessed = kind().suited(scales) if suits else {}
        model = kind(**guessed | (self.fixed or {}))
        # Without a window, a start from the data gives the check their density, whatever their extent.
        from_data = view == "followed" or (is_exact and view == "box")
        begin = "data" if self.method in _OF_THE_THESIS else self.begin or ("data" if from_data else None)
        setup = setup_like(first_frames(tracks) if is_exact else tracks, world, view, begin)
        usual = wide_ranges(model, scales) if is_exact else model.ranges(scales)
        free = self._ranges(model, usual | {name: (one / _ROUGHLY, one * _ROUGHLY) for name, one in guessed.items()})
        if held := [f"{name} {value:.3g}" for name, value in guessed.items() if name not in free]:
            notify(f"Held at a rough guess from the data: {', '.join(held)}. Name them in `free` or `fixed`.")
        seed = 0 if is_exact else seed  # an exact method has one answer, and so has its check
        return FitProblem(tracks, model, free, setup, seed, workers, view, self.noise, self.exposure)

    def _uses_likelihood(self, model: Dynamics) -> bool:
        if self.method == "likelihood" and not has_likelihood(model):
            raise InputError(f"Only brownian and persistent have a likelihood. Leave out `method` for {model.name}.")
        return self._asked_method in (None, "likelihood") and has_likelihood(model)

    @property
    def _asked_method(self) -> Method | None:
        if self.bank is not None and self.method not in (None, "simulation"):
            raise InputError(f"A `bank` holds the work of `method='simulation'`. Leave it out for {self.method}.")
        return self.method or ("simulation" if self.bank is not None or self.summaries else None)

    def _view(self, tracks: Tracks, world: World) -> View:
        if self.view:
            return self.view
        if self.walls or self.method in _OF_THE_THESIS:
            return "box"
        shown = view_of(tracks, world.bounds, self.box is not None or tracks.calibration.field is not None)
        if (saved := BankFile.read(self.bank)) and saved.key["view"] != shown:
            banked: View = saved.key["view"]
            notify(f"These tracks suit `view='{shown}'`, but the bank has '{banked}'. A new one would serve better.")
            return banked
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
            check = check_fit(problem, observer, found.draws) if self.check else None
            if self.check and check is None:
                notify(f"{problem.model.name} could not be checked, as too many of its simulations blow up.")
            return Fit.of(problem, method, found, check)

    def keeping(self, model: object) -> Fitter:
        """A model that is given as an object fixes the values that it has set, and that are not free."""
        if not isinstance(model, Dynamics):
            return self
        free = self.free or model.ranges(Scales(1.0, 1.0, 1.0))
        kept = {name: value for name, value in model if name not in free and name in model.model_fields_set}
        return self.replace(fixed=kept | (self.fixed or {}) or None)

    def _method(self, problem: FitProblem) -> Method:
        method, kinds = (
            "likelihood" if self._uses_likelihood(problem.model) else self._asked_method,
            self.summaries or (),
        )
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
            banked = tuple(saved.key["summaries"])
            # Unless others are asked for, a bank keeps its own. `crocker` may ask for the mean one of an older bank.
            if not self.summaries or kinds == tuple(name.removeprefix("mean-") for name in banked):
                kinds = banked
        return fit_by_simulation(problem, observer, kinds, simulations, self.rounds, self.bank)

"""The default linker, which learns its model from the movie at hand."""

from typing import Annotated, Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.memory import release_freed_memory
from cellmotion.core.notices import inform, notify
from cellmotion.core.parsing import Names
from cellmotion.core.paths import FileOrObject, TableInput
from cellmotion.core.rows import frame_tick
from cellmotion.core.settings import Accepts, setting
from cellmotion.core.tracks import Tracks
from cellmotion.linking.auto import features
from cellmotion.linking.auto.candidates import Limits
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.inference import infer
from cellmotion.linking.auto.learning import imposed_from_the_start, learn
from cellmotion.linking.auto.lineages import Pixels, tracks_of
from cellmotion.linking.auto.model import LinkModel
from cellmotion.linking.auto.overrides import Overrides
from cellmotion.linking.auto.priors import DIVIDE
from cellmotion.linking.auto.rounds import LinkingProblem
from cellmotion.linking.base import MOST_MEMORY, Linked, Linker
from cellmotion.linking.editing.corrections import Marks
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.fates import Reasons, with_fates
from cellmotion.linking.linkers.auto_scores import LogScores
from cellmotion.linking.pixels import descriptor
from cellmotion.linking.pixels.portraits import portray
from cellmotion.linking.pixels.scenes import Scenes, has_pixels
from cellmotion.linking.scorers.base import Scorer


class Auto(Overrides, Linker):
    """Moves, divisions, gaps, entries, exits, false detections and overlaps in one model. See docs/linking.md."""

    name = "auto"
    fills_gaps = True
    max_distance: float | None = setting(
        None, "Longest link at the usual frame interval, in the points' length unit. Default: no limit.", gt=0
    )
    memory: int | None = setting(
        None,
        "How many frames a cell may be missing. Default: learned, from 3 to 20.",
        ge=0,
        le=MOST_MEMORY,
        search=(0, 5),
    )  # type: ignore[assignment]
    features: Names | None = setting(
        None, "Measured columns to compare, or none. Default: the pixels, or else size and intensity."
    )
    stage_jumps: bool = setting(True, "Look for sudden jumps of the stage.")
    corrections: TableInput | None = setting(
        None, "A CSV of links that must or must never be made, as the report saves it."
    )
    link_model: Annotated[FileOrObject, Accepts("PathLike | LinkModel")] = setting(
        None, "The link_model.json of an earlier run, to link by the same rules. Default: learned from each movie."
    )

    def link(self, detections: Detections, scorer: Scorer | None, evidence: Evidence) -> Linked:
        from threadpoolctl import threadpool_limits

        marks = None if self.corrections is None else Marks.read(self.corrections, detections)
        none = np.zeros(0, np.int64)
        model = None if self.link_model is None else LinkModel.load(self.link_model)
        if len(frames := np.unique(detections.frame)) < 2:
            return Linked(
                with_fates(tracks_from_links(detections, none, none), Reasons.in_one_frame(len(detections))), self
            )
        # A movie of which only every nth frame was looked at has no gaps.
        tick = frame_tick(frames) if self.memory is None else 1
        unit, calibration = model.unit_for(detections, tick) if model else 0, detections.calibration
        with threadpool_limits(1, "blas"):  # threads only slow these thin products, and would change their rounding
            pixels = _pixels(detections, evidence)
            cells = Cells.survey(detections, self.stage_jumps, tick, evidence.workers, unit)
            cells = self._with_features(cells, detections, pixels, model)
            limits = Limits((self.max_distance or np.inf) / cells.unit, self.memory)
            scores = None if scorer is None else LogScores(detections, scorer, evidence)
            problem = LinkingProblem(cells, limits, scores, evidence.workers, np.arange(len(cells)))
            if model is None:
                factors, state = learn(problem, self)
            else:
                factors, state = imposed_from_the_start(model.factors, problem, self), None
                if pixels is None and self.division_rate is None and not factors.events.happens(DIVIDE):
                    notify(
                        "The link model is from a movie without divisions, so none is looked for. "
                        "If these cells divide, leave out `link_model`."
                    )
            posterior = infer(detections, problem, factors, state)
            del state
            release_freed_memory()
            timing = tick * detections.clock.interval, calibration.time_unit
            model = LinkModel(
                factors.portable(),
                cells.feature_set,
                cells.unit,
                calibration.length_unit,
                *timing,
                model.mitosis if model else None,
            )
            tracks, model = tracks_of(posterior, problem, model, pixels, self)
        learned = self.describe(model.factors, cells) | _of_divisions(model, tracks, self.division_rate)
        inform(_in_words(learned, calibration.length_label, calibration.time_unit, self.link_model is None))
        tracks, marked = (
            marks.applied(tracks, detections, evidence.images, evidence.ring_width) if marks else (tracks, [])
        )
        return Linked(tracks, self, learned, marked, model)

    def _with_features(self, cells: Cells, points: Detections, pixels: Pixels | None, model: LinkModel | None) -> Cells:
        if pixels is not None:
            cells = cells.with_outlines(pixels.portraits, pixels.overlaps, pixels.score)
        known = model and model.feature_set
        wants_columns = known.projection is None if known else self.features is not None or self.changes is not None
        if pixels is None or wants_columns:
            chosen = (known.names or ("none",)) if known and known.projection is None else self.features
            cells = cells.with_features(*features.from_columns(points, chosen))
        elif known and known.projection is not None:
            cells = cells.with_features(*features.from_pixels(pixels.portraits, known.projection))
        else:
            projection = descriptor.learn_projection(
                pixels.portraits, *descriptor.obvious_links(points, cells.position)
            )
            cells = cells.with_features(*features.from_pixels(pixels.portraits, projection))
        if model and (cells.feature_set.names, cells.features.shape[1]) != (
            model.feature_set.names,
            len(model.factors.appearance.blend),
        ):
            raise InputError(
                f"The link model tells cells apart by {' and '.join(model.feature_set.names) or 'position alone'}, "
                "which these inputs do not give in the same way. Give the same kind of `images` and `masks` as it was "
                "learned with, or leave out `link_model`."
            )
        return cells


def _pixels(points: Detections, evidence: Evidence) -> Pixels | None:
    if not has_pixels(points, evidence):
        return None
    scenes, score = Scenes(points, evidence, "auto"), points.numeric().get("score")
    is_probability = score is not None and points.labels is not None and bool(((score > 0) & (score <= 1)).all())
    return Pixels(scenes, *portray(scenes), score if is_probability else None)


def _of_divisions(model: LinkModel, tracks: Tracks, given: float | None) -> dict[str, float]:
    """With pixels, the last word on divisions is not that of the links."""
    if model.mitosis is None:
        return {}
    learned = {"division_rate": len(tracks.mothers) / max(len(tracks), 1) if given is None else given}
    if model.mitosis.cycle:
        learned["cycle"] = model.mitosis.cycle * model.interval
    if model.mitosis.unseen:
        learned["unseen_for"] = np.exp(model.mitosis.unseen.delays.mean[0]) * model.interval
    return {name: float(f"{value:.4g}") for name, value in learned.items()}


def _in_words(learned: dict[str, Any], unit: str, time_unit: str, is_new: bool) -> str:
    rates = ", ".join(
        f"{name.removesuffix('_rate')} {round(100 * v, 3):.2g}%"
        for name, v in learned.items()
        if name.endswith("_rate")
    )
    lines = [
        f"{'Learned' if is_new else 'The link model has'}: steps of {learned['step']:.3g} {unit}, "
        f"persistence {learned['persistence']:.2f}, neighbours' flow {learned['flow']:.2f}.",
        f"Per cell and frame: {rates}.",
    ]
    if "moving_step" in learned:
        lines.append(
            f"{100 * learned['moving_share']:.2g}% of the steps are faster: {learned['moving_step']:.3g} {unit}."
        )
    if "cycle" in learned:
        lines.append(f"From one division to the next: {learned['cycle']:.3g} {time_unit}.")
    if "unseen_for" in learned:
        lines.append(
            f"Daughters come into view about {learned['unseen_for']:.2g} {time_unit} after their mother has gone."
        )
    if learned["changes"]:
        lines.append(
            "Change in a frame: " + ", ".join(f"{k} {100 * v:.2g}%" for k, v in learned["changes"].items()) + "."
        )
    if learned["jumps"]:
        lines.append(f"All cells shift at once into frame {some(learned['jumps'])}: taken for the stage.")
    return "\n".join(lines)

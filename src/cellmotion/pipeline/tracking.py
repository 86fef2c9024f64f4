"""From a movie's points to its tracks and their analysis, or where cells cannot be tracked, to its sheet alone."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.analyses.background import background_drift
from cellmotion.analyses.base import AnalysisContext
from cellmotion.analyses.sheet import Sheet, scratched_sheet, view_of
from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.lineage import unlinked
from cellmotion.core.movie import Movie
from cellmotion.core.notices import alarms_among, notify
from cellmotion.core.readable import readable
from cellmotion.core.relabelling import labelled_by_track
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.linking.base import Linked
from cellmotion.linking.evidence import Evidence
from cellmotion.motion.quality import link_confidences
from cellmotion.motion.wound.positions import wound_among
from cellmotion.pipeline.detection_step import DetectionStep
from cellmotion.pipeline.plan import Plan

_FEW_FRAMES, _GUESSED = 6, 0.6  # the mean confidence under which links are guesses
_ONLY_THE_WOUND = "So the wound is measured as a whole, and no speeds of single cells are given."


@dataclass(frozen=True)
class Tracking:
    plan: Plan
    workers: Workers
    sees_whole_cells: bool
    """Or a sheet in which it can make out none."""
    sheet: Sheet | None

    @classmethod
    def after(cls, detection: DetectionStep, notices: list[str], plan: Plan, workers: Workers) -> Tracking:
        """`notices` are the detector's. Nuclei outline a wound better than their pixels do."""
        whole = bool(alarms_among(notices)) or dict(detection.chosen).get("look_for") == "cells"
        wound = plan.settings.analysis.wound
        looks = whole and (wound.wound or wound.assume_wound)
        return cls(plan, workers, whole, scratched_sheet(plan.movie, wound.assume_wound, workers) if looks else None)

    def linked(self, points: Detections, notices: list[str]) -> Linked:
        """It passes on the detector's notices. Those about cells that go into no result are no cause for alarm."""
        movie, linking, is_lost = self.plan.movie, self.plan.settings.linking, bool(alarms_among(notices))
        if self.sheet and is_lost:
            notify(f"The detector cannot make out the cells in {movie.name}. {_ONLY_THE_WOUND}")
            return Linked(unlinked(points.take(slice(0)).without_measurements()), linking.linker)
        for notice in notices:
            notify(notice)
        is_far_apart = self.sheet is not None and not len(self.sheet.flow) and len(movie) <= _FEW_FRAMES
        if not is_far_apart:
            linked = linking.apply(
                points, Evidence(None, self.images, self.workers, self.plan.settings.detection.ring_width), movie.clock
            )
            is_far_apart = self._are_guesses(linked.tracks)
        if is_far_apart and len(movie) > 1:
            notify(f"The frames of {movie.name} lie too far apart to follow its cells. {_ONLY_THE_WOUND}")
        linked = Linked(unlinked(points), linking.linker) if is_far_apart else linked
        return replace(linked, tracks=self._with_stage(labelled_by_track(linked.tracks)))

    def analysed(self, tracks: Tracks) -> Analysis:
        movie, sheet = self.plan.movie, self.sheet
        frames = dict(zip(movie.frames, movie.times.tolist(), strict=True))
        view = (
            None if sheet or self.plan.settings.detection.chosen.reads_masks else view_of(movie, self.sees_whole_cells)
        )
        return self.plan.settings.analysis.analyse(
            AnalysisContext(tracks, frames, self.workers, sheet=sheet, view=view)
        )

    def _are_guesses(self, tracks: Tracks) -> bool:
        """As between the time points of a scratch assay."""
        confidence, steps = link_confidences(tracks), len(tracks) - np.sum(tracks.frame == tracks.frame.min(initial=0))
        if not len(confidence) or confidence.sum() > _GUESSED * min(steps, len(tracks.observed())):
            return False
        return bool(self.sheet or wound_among(tracks, is_assumed=self.plan.settings.analysis.wound.assume_wound))

    @property
    def images(self) -> Movie | None:
        """None if there are only masks."""
        return None if self.plan.settings.detection.chosen.reads_masks and not self.plan.images else self.plan.backdrop

    def _with_stage(self, tracks: Tracks) -> Tracks:
        settings, images = self.plan.settings, self.images
        if images is None or not len(tracks.steps) or settings.analysis.keep_stage_motion or tracks.with_role("drift"):
            return tracks
        drift = background_drift(images, tracks)
        if drift is None:
            return tracks
        distance = f"{readable(norms(drift.shift).max())} {tracks.calibration.length_label}"
        notify(f"The background drifts by {distance}. That is the stage, and is taken out of every measure.")
        return drift.recorded_in(tracks)

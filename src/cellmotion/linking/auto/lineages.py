"""From the probabilities of links to tracks: decoding, counting cells, following them, and mending their outlines."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.lineage import row_order, tracks_from_links
from cellmotion.core.notices import inform
from cellmotion.core.tracks import Tracks
from cellmotion.linking.auto import junction_choices, pixel_choices, priors
from cellmotion.linking.auto.backbone import Backbone
from cellmotion.linking.auto.counting import count_cells
from cellmotion.linking.auto.cycles import with_likely_cycles
from cellmotion.linking.auto.decoding import decode
from cellmotion.linking.auto.identities import IdentityCost, Lineage, follow_cells
from cellmotion.linking.auto.inference import Posterior
from cellmotion.linking.auto.model import LinkModel
from cellmotion.linking.auto.overrides import Overrides
from cellmotion.linking.auto.rounds import LinkingProblem
from cellmotion.linking.auto.verdicts import verdicts
from cellmotion.linking.cleanup import fill_gaps, with_only
from cellmotion.linking.fates import Reasons, with_fates
from cellmotion.linking.pixels.overlaps import Overlaps
from cellmotion.linking.pixels.portraits import Portraits
from cellmotion.linking.pixels.revising import Reviser
from cellmotion.linking.pixels.scenes import Scenes

_ABSENCES_THAT_COUNT = 3
_DOUBTED = 0.9
"""A detection that belongs to no cell is left out only if its own score is lower than this, or it is a speck."""


@dataclass(frozen=True)
class Pixels:
    scenes: Scenes
    portraits: Portraits
    overlaps: Overlaps
    score: np.ndarray | None
    """The detector's probability that each outline is a cell."""


def tracks_of(
    posterior: Posterior, problem: LinkingProblem, model: LinkModel, pixels: Pixels | None, overrides: Overrides
) -> tuple[Tracks, LinkModel]:
    """The tracks, and the model with what they taught of divisions."""
    factors, outlook = model.factors, posterior.outlook
    decoded = decode(posterior, problem, factors.motion)
    identity, backbone = IdentityCost(problem.cells, outlook, factors, decoded), None
    if pixels is None:
        choices = junction_choices.from_junctions(problem.cells, decoded, identity, factors.events.happens(priors.PART))
        lineage = follow_cells(choices, count_cells(choices), identity)
    else:
        backbone = Backbone(problem, factors, outlook, decoded, pixels.portraits)
        choices, weighed = pixel_choices.from_pixels(backbone, model.mitosis, overrides)
        lineage, cycle = with_likely_cycles(choices, weighed.log_odds, identity, weighed.mitosis.cycle)
        model = replace(model, mitosis=replace(weighed.mitosis, cycle=cycle))
    may_die = model.mitosis is not None and model.mitosis.unseen is None
    tracks, order = _as_tracks(posterior, lineage, verdicts(lineage, choices, identity, backbone, may_die))
    if pixels is not None:
        tracks = _revised(tracks, ~lineage.is_cell[order], pixels, factors.motion.typical * problem.cells.unit)
    return tracks, model


def _as_tracks(posterior: Posterior, lineage: Lineage, said: Reasons) -> tuple[Tracks, np.ndarray]:
    """The tracks, and the row of the lineage behind each of theirs."""
    points, confidence = posterior.graph.detections, lineage.confidence.round(4)
    tracks = tracks_from_links(points, lineage.source, lineage.target, lineage.detection, confidence=confidence)
    order = row_order(points.frame[lineage.detection], lineage.source, lineage.target)
    return with_fates(tracks, said.at(order)), order


def _revised(tracks: Tracks, is_no_cell: np.ndarray, pixels: Pixels, step: float) -> Tracks:
    """Outlines from the user's masks, which have no score, are never left out or joined."""
    points, size = pixels.scenes.points, pixels.portraits.size
    whole = fill_gaps(tracks, points.clock, points.frame)
    no_cell = np.zeros(len(whole), bool)
    no_cell[~whole.filled] = is_no_cell & (pixels.score is not None)
    reviser = Reviser(whole, no_cell, pixels.scenes, pixels.portraits, step)
    revised = reviser.revised()
    is_weak = np.zeros(len(whole), bool)
    if pixels.score is not None:
        is_weak = no_cell & ((pixels.score < _DOUBTED) | (size < priors.SPECK * np.median(size)))[reviser.point]
    # A track of debris goes as a whole or not at all.
    is_gone = (np.bincount(whole.index, ~(is_weak | revised.is_joined | whole.filled)) == 0)[
        whole.index
    ] | revised.is_joined
    if left_out := int((is_gone & ~whole.filled).sum()):
        inform(f"{left_out} of {len(points)} detections were debris or pieces of other cells, and are in no track.")
    return _without_empty_gaps(revised.tracks, ~is_gone & ~revised.tracks.filled, revised.is_absent)


def _without_empty_gaps(tracks: Tracks, is_kept: np.ndarray, is_absent: np.ndarray) -> Tracks:
    """The kept rows. Each frame of a gap that shows no cell lowers the odds of the link, which may then be cut."""
    absent = np.diff(np.cumsum(is_absent)[is_kept], prepend=0)
    tracks = tracks.take(is_kept)
    odds = tracks.confidence * priors.MISSED_BY_SEARCH ** np.minimum(absent, _ABSENCES_THAT_COUNT)
    confidence = (odds / (odds + 1 - tracks.confidence)).round(4)
    is_sound = (absent == 0) | (confidence >= 0.5)
    tracks = replace(tracks, confidence=confidence)
    return with_only(tracks, is_sound[tracks.links[1]])

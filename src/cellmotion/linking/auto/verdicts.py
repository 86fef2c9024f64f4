"""What `auto` says of a track that starts or ends at a detection."""

import numpy as np

from cellmotion.linking import fates
from cellmotion.linking.auto.backbone import Backbone
from cellmotion.linking.auto.counting import Choices
from cellmotion.linking.auto.decoding import tempered
from cellmotion.linking.auto.division_search import changes
from cellmotion.linking.auto.identities import IdentityCost, Lineage

_STEPS_TO_LEAVE, _MOST_OF_THE_FIELD = 2.5, 0.4
_SHRUNK = np.log(0.6)
_FRAMES_ALIVE = 5


def verdicts(
    lineage: Lineage, choices: Choices, identity: IdentityCost, backbone: Backbone | None, may_die: bool
) -> fates.Reasons:
    """A row for each of the lineage's. A death needs pixels, and is never claimed where cells divide unseen."""
    cells, outlook, moves, divisions = identity.cells, identity.outlook, choices.moves, choices.divisions
    reach = _STEPS_TO_LEAVE * identity.factors.motion.longest + (0 if backbone is None else backbone.radius)
    reach = np.minimum(reach, _MOST_OF_THE_FIELD * cells.margin_after.max())
    is_cut = False if cells.is_cut is None else cells.is_cut
    origins = np.array([fates.APPEARS, fates.EDGE, fates.FIRST_FRAME], object)
    origin = origins[np.where(cells.is_first, 2, is_cut | (cells.margin_before < reach))]
    endings = np.array([fates.LOST, fates.EDGE, fates.LAST_FRAME], object)
    fate = endings[np.where(cells.is_last, 2, is_cut | (cells.margin_after < reach))]
    if backbone is not None and may_die:
        ends = backbone.loose_ends[fate[backbone.loose_ends] == fates.LOST]
        fate[ends[_dies(backbone, ends)]] = fates.DEATH

    def unlinked(by_links: np.ndarray, rows: np.ndarray, offered: np.ndarray) -> np.ndarray:
        """The chance that no link was missed: neither one that inference weighed, nor one that was offered later."""
        best = np.zeros(len(cells))
        np.maximum.at(best, rows, offered)
        return np.asarray(np.minimum(tempered(by_links.astype(float)), 1 - best))

    offered = np.r_[moves.confidence, np.repeat(divisions.probability, 2)]
    starts = unlinked(outlook.born, np.r_[moves.target, divisions.daughters.ravel()], offered)
    ends = unlinked(outlook.ends, np.r_[moves.source, np.repeat(divisions.mother, 2)], offered)
    rows = lineage.detection
    division = np.r_[divisions.probability, np.nan][lineage.division]
    return fates.Reasons(origin[rows], starts[rows], fate[rows], ends[rows], division)


def _dies(backbone: Backbone, ends: np.ndarray) -> np.ndarray:
    """A dying cell shrinks without fading, and then is gone. One that fades or touches another may just be lost."""
    change, path = changes(backbone, ends, forward=False), backbone.walked(ends, _FRAMES_ALIVE, forward=False)
    brightens = change[:, 2] - change[:, 0] > -0.1 if backbone.portraits.glows else True
    return np.asarray(
        (path[-1] != path[-2]) & (change[:, 0] < _SHRUNK) & brightens & (backbone.portraits.contact[ends] == 0)
    )

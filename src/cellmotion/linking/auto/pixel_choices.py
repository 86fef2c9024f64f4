"""What is left open after decoding, where there are pixels to judge by.

Links look one frame ahead. Here whole tracklets are weighed: a track that ends may go on further away or later, hide
in another's outline, or have divided; one that starts may come out of a clump, be a daughter, or be no cell at all.
"""

from dataclasses import replace

import numpy as np

from cellmotion.linking.auto import priors
from cellmotion.linking.auto.backbone import Backbone
from cellmotion.linking.auto.counting import Choices, Moves, Tracklets
from cellmotion.linking.auto.division_choices import Clumps, WeighedDivisions, weigh_divisions
from cellmotion.linking.auto.fitting import logistic
from cellmotion.linking.auto.junction_choices import size_misfits
from cellmotion.linking.auto.mitosis import Mitosis
from cellmotion.linking.auto.overrides import Overrides

_JOIN_REACH, _JOIN_FRAMES, _NEAREST_JOINS = 6.0, 8, 3
_HOST_REACH, _NEAREST_HOSTS = 2.5, 2
_CLUMP_FRAMES, _GAINING_FRAMES = 20, 6
_HOPELESS = 2.0  # by how much a move may cost more than what it would explain


def from_pixels(backbone: Backbone, given: Mitosis | None, overrides: Overrides) -> tuple[Choices, WeighedDivisions]:
    cells, decoded, overlaps = backbone.problem.cells, backbone.decoded, overrides.overlap_rate != 0
    hiding = _overlaps(backbone, emerges=False)
    weighed = weigh_divisions(backbone, given, overrides.division_rate, _clumps(backbone, hiding))
    divisions, offers = weighed.divisions, [_joins(backbone), _bridges(backbone)]
    if overlaps:
        parting = _offered(*weighed.partings, backbone.birth[weighed.partings[1]])
        offers += [hiding, _overlaps(backbone, emerges=True), replace(parting, leaves_another=parting.explains)]
    offered = Moves.joined(offers)
    # A chain is cut wherever a cell might leave it or enter it.
    links = backbone.links
    is_cut = np.isin(decoded.source[links], np.r_[offered.source, divisions.mother])
    is_cut |= np.isin(decoded.target[links], np.r_[offered.target, divisions.daughters.ravel()])
    cut, sure = links[is_cut], links[~is_cut]
    tracklets = Tracklets.along(len(cells), decoded.source[sure], decoded.target[sure], decoded.confidence[sure])
    main = Moves.of(
        decoded.source[cut], decoded.target[cut], backbone.onward[decoded.source[cut]], decoded.confidence[cut]
    )
    moves = Moves.joined([main, offered])
    first, last = tracklets.first, tracklets.last
    # Debris that lasts is linked as well as a cell is, so the links of its chain speak for neither.
    no_cell = tracklets.total(backbone.no_cell) + priors.DEBRIS * (backbone.predecessor[first] < 0)
    # Two pieces of one cell look like a clump's parting, and gain from the same evidence.
    is_piece = backbone.portraits.contact[first] > priors.PIECE_CONTACT
    no_cell += is_piece * (weighed.birth - backbone.birth)[first]
    no_cell += np.where(backbone.successor[last] < 0, 0, backbone.onward[last])
    sizes = (one - np.median(one) for one in (np.log(backbone.portraits.size), backbone.portraits.log_mass))
    misfits = np.mean([size_misfits(one, one) for one in sizes], axis=0)
    hidden = [
        np.maximum(
            k * priors.STAYING_HIDDEN_IN_OUTLINE + priors.SIZE_WEIGHT * misfit, priors.STAYING_HIDDEN_IN_OUTLINE / 2
        )
        for k, misfit in enumerate(misfits, 1)
    ]
    more_cells = list(np.maximum.accumulate([tracklets.total(one) for one in hidden])) if overlaps else []
    return Choices(
        tracklets,
        moves,
        divisions,
        backbone.birth[first],
        backbone.end[last],
        more_cells,
        no_cell,
        weighed.birth[first],
        priors.BORN_HIDDEN,
    ), weighed


def _clumps(backbone: Backbone, hiding: Moves) -> Clumps:
    """By the links that merge, and by the outlines that cover a track's end."""
    decoded, size = backbone.decoded, len(backbone.radius)
    merging = np.flatnonzero(
        (np.bincount(decoded.target, minlength=1)[decoded.target] > 1) & (backbone.successor[decoded.source] < 0)
    )
    source, target = np.r_[hiding.source, decoded.source[merging]], np.r_[hiding.target, decoded.target[merging]]
    chance = np.r_[hiding.confidence, decoded.confidence[merging]] * (backbone.predecessor[source] >= 0)
    hides, holds_two = np.zeros((2, size))
    np.maximum.at(hides, source, chance)
    for age, rows in enumerate(backbone.walked(target, _CLUMP_FRAMES, forward=True)):
        np.maximum.at(holds_two, rows, chance * (1 - priors.EMERGING / 2) ** age)
    # A cell does not gain half of its mass in a few frames.
    mass, earlier = backbone.portraits.log_mass, backbone.walked(np.arange(size), _GAINING_FRAMES, forward=False)[1:]
    gain = mass - np.where(backbone.portraits.is_cut[earlier], mass, mass[earlier]).min(axis=0)
    ends = backbone.loose_ends
    ends = ends[~backbone.portraits.is_cut[ends] & (backbone.predecessor[ends] >= 0)]
    rate = float(np.maximum(hides[ends], priors.LOST_IN_A_CLUMP).sum() / size)
    had_occasion = _chance_to_have_formed(backbone, ends)
    gained = logistic(2 * (gain - priors.CLUMPED_GAIN) / backbone.mass_change - 2 + np.log(had_occasion))
    return Clumps(rate, np.maximum(holds_two, gained), had_occasion)


def _chance_to_have_formed(backbone: Backbone, ends: np.ndarray) -> np.ndarray:
    """A clump that was not seen to form dates from its chain's start, or from the end of a track nearby.

    With each frame since, it might have parted, and would hardly have looked round, unless cells shine
    through each other.
    """
    everyone = np.arange(len(backbone.radius))
    beside = backbone.nearest(ends, everyone, range(1, 2), _NEAREST_HOSTS, _HOST_REACH)[1]
    chance = np.full(len(everyone), priors.CLUMP_FROM_NOWHERE)
    suspects = np.union1d(beside, everyone[backbone.predecessor < 0])
    is_round = (backbone.portraits.log_elongation < np.log(priors.ROUND)) & (not backbone.portraits.glows)
    lasts = (1 - priors.EMERGING) * np.where(is_round, priors.CLUMP_LOOKS_ROUND, 1)
    path = backbone.walked(suspects, 2 * _CLUMP_FRAMES, forward=True)
    np.maximum.at(chance, path, np.cumprod(lasts[path], axis=0))
    return chance


def _offered(source: np.ndarray, target: np.ndarray, cost: np.ndarray, saved: np.ndarray) -> Moves:
    """Those with a chance. `saved` is the cost of the ends and births that each would make needless."""
    kept = cost < saved + _HOPELESS
    source, target, odds = source[kept], target[kept], np.exp((saved - cost)[kept].clip(max=30))
    rivals = np.bincount(source, odds)[source] + np.bincount(target, odds)[target] - odds
    return Moves.of(source, target, cost[kept], priors.MOST_JOIN_CONFIDENCE * odds / (1 + rivals))


def _joins(backbone: Backbone) -> Moves:
    """From an end to a start."""
    frames = range(1, _JOIN_FRAMES + 2)
    source, target = backbone.nearest(backbone.loose_ends, backbone.loose_starts, frames, _NEAREST_JOINS, _JOIN_REACH)
    # A cell that vanishes at the border has left.
    layer = backbone.problem.cells.layer
    is_inside = ~backbone.portraits.is_cut[source] | (layer[target] == layer[source] + 1)
    source, target = source[is_inside], target[is_inside]
    return _offered(source, target, backbone.move_cost(source, target), backbone.end[source] + backbone.birth[target])


def _bridges(backbone: Backbone) -> Moves:
    """Those that were decoded keep the odds that inference gave them."""
    decoded, rows = backbone.decoded, backbone.is_bridge
    source, target, confidence = decoded.source[rows], decoded.target[rows], decoded.confidence[rows]
    odds = confidence.clip(0.5, 0.99) / (1 - confidence.clip(0.5, 0.99))
    return Moves.of(source, target, backbone.end[source] + backbone.birth[target] - np.log(odds), confidence)


def _overlaps(backbone: Backbone, emerges: bool) -> Moves:
    """From an end into another cell's outline, or out of one to a start."""
    has_own = np.flatnonzero((backbone.successor if emerges else backbone.predecessor) >= 0)
    loose, step = (backbone.loose_starts, -1) if emerges else (backbone.loose_ends, 1)
    lone, host = backbone.nearest(loose, has_own, range(step, step + 1), _NEAREST_HOSTS, _HOST_REACH)
    overlaps = backbone.problem.cells.overlaps
    assert overlaps is not None
    covered, covering = (overlaps.target, overlaps.source) if emerges else (overlaps.source, overlaps.target)
    rows = np.flatnonzero(np.isin(covered, loose))
    rows = rows[backbone.problem.allows(overlaps.source[rows], overlaps.target[rows])]
    lone, host = np.unique([np.r_[lone, covered[rows]], np.r_[host, covering[rows]]], axis=1)
    cost, saved = backbone.overlap_cost(lone, host, emerges), (backbone.birth if emerges else backbone.end)[lone]
    moves = _offered(*((host, lone) if emerges else (lone, host)), cost, saved)
    return moves if emerges else replace(moves, explains=~moves.explains)

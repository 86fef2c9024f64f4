"""Following a cell that the detector missed through the images.

A cell too dim to be told from noise in one frame still shows over several. So several paths are kept, each with the
log-odds of its peaks and steps, and the best one is taken at the end (track-before-detect).
"""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.movie import combine
from cellmotion.core.vectors import norms
from cellmotion.linking.editing.cell_edits import SAME_CELL
from cellmotion.linking.editing.edits import Edit
from cellmotion.linking.editing.graph import NONE, Place
from cellmotion.linking.editing.matching import CellFilter
from cellmotion.linking.editing.session import Correction

MOST_FRAMES = 20  # each way, so that the answer comes at once
_PATHS, _HOPELESS = 8, 7.0  # and the log-odds below the best at which a path is dropped
_REACH = 4.0  # steps
_FADED, _FAINTEST = 0.7, 2.5  # of the cell's strength, and the least that is expected
_SUREST_PEAK, _DETECTED, _UNSEEN = 8.0, 7.0, -2.0  # log-odds
_CENTRINGS, _OFF_CENTRE = 2, 1.1  # rounds, and radii
_CAUTION = 1.5  # log-odds: haze and dirt last from frame to frame, which noise does not
_OF_A_LOCATION, _PEAK_WIDTH = 0.25, 1.5  # radii


@dataclass(frozen=True)
class _Trail:
    log_odds: float
    places: tuple[Place, ...]
    position: np.ndarray
    """Its last, with the stage held still."""
    unseen: int = 0
    """The frames since then."""
    has_arrived: bool = False
    """At a cell that was detected."""


def followed(correction: Correction, start: Place, directions: tuple[bool, ...] = (True, False)) -> tuple[Place, ...]:
    """The centre of the cell there, and where it is in later frames (True) and earlier ones, until it joins a track."""
    graph, movie = correction.graph, correction.movie
    if movie is None or start[0] not in movie.frames or len(start) != movie.ndim + 1:
        return (start,)
    own = graph.at(start, SAME_CELL)
    finder = CellFilter(graph, movie, int(start[0]), np.array(start[1:]), own)
    for _ in range(_CENTRINGS * (own == NONE)):  # a click is seldom in the middle
        pixels, strength = finder.peaks(int(start[0]), np.array(start[1:]), finder.radii[-1])
        strength = strength * (norms((pixels - start[1:]) / finder.radii) < _OFF_CENTRE)
        if not strength.max(initial=0) > _FAINTEST:
            break
        clicked, start = start, (start[0], *pixels[np.argmax(strength)].round(2).tolist())
        if norms(np.subtract(start, clicked)[1:] / finder.radii) < _OF_A_LOCATION:
            break
        finder = CellFilter(graph, movie, int(start[0]), np.array(start[1:]))
    return start, *(place for forward in directions for place in _best_trail(correction, finder, start, forward).places)


def continued(correction: Correction, cell: Place, pointed: Place) -> Edit:
    """The edit by which a cell goes on at a place, and from there as far as it can be followed."""
    return Edit("continue", (cell, *followed(correction, pointed, (pointed[0] > cell[0],))))


def _best_trail(correction: Correction, finder: CellFilter, start: Place, forward: bool) -> _Trail:
    graph, mender = correction.graph, correction.mender
    step = float(np.hypot(mender.step, _OF_A_LOCATION * graph.usual_radius))
    room = (_PEAK_WIDTH * graph.usual_radius) ** graph.rows.ndim  # that one peak of noise takes
    expected = max(_FADED * finder.strength, _FAINTEST)
    best = _Trail(0, (), graph.position_of(start) - graph.stage.at(np.array([int(start[0])]))[0])
    trails = [best]
    for frame in mender.frames_from(int(start[0]), forward, MOST_FRAMES):
        stage, last = graph.stage.at(np.array([frame]))[0], np.array([one.position for one in trails])
        spans = np.array([one.unseen + 1 for one in trails])
        reach = (norms(last - last[0]) + _REACH * step * np.sqrt(spans)).max()
        pixels, strength = finder.peaks(frame, (last[0] + stage) / graph.pixel, reach / graph.pixel[-1])
        gone = graph.position[graph.removed_from(frame)]
        is_new = (np.linalg.norm(pixels[:, None] * graph.pixel - gone, axis=2) > SAME_CELL * graph.usual_radius).all(
            axis=1
        )
        pixels, strength, cells = pixels[is_new], strength[is_new], graph.in_frames([frame])
        cells = cells[graph.is_open(cells, not forward, int(start[0])) & (norms(graph.steady(cells) - last[0]) < reach)]
        places = [*((frame, *one) for one in pixels.round(2).tolist()), *map(graph.place, cells.tolist())]
        positions = np.r_[pixels * graph.pixel, graph.position[cells]] - stage
        # A Gaussian response of the expected strength, against one of no strength.
        evidence = np.r_[
            np.minimum(expected * strength - expected**2 / 2 - _CAUTION, _SUREST_PEAK), np.full(len(cells), _DETECTED)
        ]
        moved = np.linalg.norm(positions[:, None] - last, axis=2)
        odds = mender.log_density(moved, spans, step) + np.log(room) + [one.log_odds for one in trails]
        onward = [
            _Trail(
                odds[k, source] + evidence[k], (*trails[source].places, places[k]), positions[k], 0, k >= len(pixels)
            )
            for k, source in enumerate(odds.argmax(axis=1).tolist())
        ]
        best = max(
            [best, *(one for one in onward if one.log_odds > best.log_odds + _CAUTION)], key=lambda one: one.log_odds
        )
        onward += [_Trail(one.log_odds + _UNSEEN, one.places, one.position, one.unseen + 1) for one in trails]
        trails = [one for one in onward if not one.has_arrived and one.log_odds > best.log_odds - _HOPELESS]
        if not (trails := sorted(trails, key=lambda one: -one.log_odds)[:_PATHS]):
            break
    return best


def with_depth(correction: Correction, place: Place) -> Place:
    """A place that was picked in a volume's projection lies in the plane that is brightest there."""
    graph, movie = correction.graph, correction.movie
    if movie is None or movie.ndim != 3 or len(place) != 3 or place[0] not in movie.frames:
        return place
    centre, half = np.array(place[1:]) - movie.offset[1:], graph.usual_radius / graph.pixel[1:] / 2
    low = np.clip(centre - half, 0, np.array(movie.shape[1:]) - 1).astype(int)
    (top, left), (bottom, right) = low, low + (2 * half).astype(int) + 1
    column = combine(movie.select(movie.read(int(place[0]))[..., top:bottom, left:right]))
    return place[0], float(np.argmax(column.sum(axis=(1, 2))) + movie.offset[0]), *place[1:]

"""Deciding which found and true rows are the same object."""

from dataclasses import replace

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, some
from cellmotion.core.neighbours import nearest_distances
from cellmotion.core.rows import Rows
from cellmotion.core.tracks import Tracks
from cellmotion.evaluation.nodes import Matched, Side
from cellmotion.evaluation.points import match_rows

_FRAMES_IN_A_MOVIE = 2**32


def match_tracks(found: Tracks, true: Tracks, by: str | None, radius: float | None, partial: bool) -> Matched:
    """`by` is id or distance. If None, ids are used where they mean the same points on both sides."""
    found = _in_same_units(found, true)
    moments = _shared_moments(found, true)
    keys = [
        np.column_stack([m // _FRAMES_IN_A_MOVIE, t.detection]) for t, m in zip((found, true), moments, strict=True)
    ]
    nodes = np.split(_numbered(np.concatenate(keys)), [len(found)])
    if by is None:
        by = "id" if radius is None and _ids_agree(found, true, nodes) else "distance"
    if by == "id":
        if any(len(tracks) and (tracks.detection < 0).all() for tracks in (found, true)):
            raise InputError("To match by id, both files need a detection column. Give `match='distance'`.")
        found, true = _with_positions(found, true, *nodes), _with_positions(true, found, *nodes[::-1])
        seen = [tracks.detection >= 0 for tracks in (found, true)]
        sides = [Side(t.take(s), n[s], m[s]) for t, s, n, m in zip((found, true), seen, nodes, moments, strict=True)]
        return Matched(sides[0], sides[1], None, partial)
    if any(len(tracks) > 1 and not tracks.position.any() for tracks in (found, true)):
        raise InputError("One file has no positions, and its detection ids are not the other's. Give matching files.")
    nodes = [_numbered(np.column_stack([m, t.position])) for t, m in zip((found, true), moments, strict=True)]
    firsts = [np.unique(node, return_index=True)[1] for node in nodes]
    points = [Rows(frame=m[k], position=t.position[k]) for t, m, k in zip((found, true), moments, firsts, strict=True)]
    radius = radius or _default_radius(points[1])
    partner = match_rows(points[0], points[1], radius)
    partner = np.where(partner < 0, len(points[1]) + np.arange(len(partner)), partner)
    return Matched(Side(found, partner[nodes[0]], moments[0]), Side(true, nodes[1], moments[1]), radius, partial)


def _default_radius(true: Rows) -> float:
    """Half the usual distance between neighbouring true cells, and at most a fiftieth of the field."""

    clouds = [true.position[rows] for rows in list(true.frame_rows().values())[:50]]
    spacing = np.concatenate([[np.inf], *map(nearest_distances, clouds)])
    widest = float(np.ptp(true.bounds, axis=0).max())
    return float(f"{min(np.median(spacing) / 2, widest / 50) or 1.0:.3g}")


def _in_same_units(found: Tracks, true: Rows) -> Tracks:
    if not (found.position.any() and true.position.any()):
        return found
    if found.ndim != true.ndim:
        raise InputError(f"The result is {found.ndim}D and the truth is {true.ndim}D. Give the truth of this movie.")
    ours, theirs = found.calibration.length_unit, true.calibration.length_unit
    known = theirs == units.PIXEL and found.calibration.pixel_size is not None
    position = found.pixels if known else found.position * units.factor(ours, theirs)
    return replace(found, position=position, calibration=true.calibration) if ours != theirs else found


def _shared_moments(found: Rows, true: Rows) -> list[np.ndarray]:
    """For each row of either, a number for its movie and frame."""
    import pandas as pd

    names = [set(rows.movie_names) for rows in (found, true)]
    codes = np.zeros(len(found) + len(true), np.int64)
    if max(map(len, names)) > 1:
        if not names[0] & names[1]:
            raise InputError(
                f"The movies differ: the result has {some(sorted(names[0])) or 'one'}, and the truth has "
                f"{some(sorted(names[1])) or 'one'}. Give both a movie column with the same names."
            )
        codes = pd.factorize(np.concatenate([found.movie, true.movie]))[0]
    moments = codes * _FRAMES_IN_A_MOVIE + np.r_[found.frame, true.frame] + _FRAMES_IN_A_MOVIE // 2
    return np.split(moments, [len(found)])


def _numbered(keys: np.ndarray) -> np.ndarray:
    import pandas as pd

    return np.asarray(pd.DataFrame(keys).groupby(list(range(keys.shape[1])), sort=False).ngroup(), np.int64)


def _ids_agree(found: Tracks, true: Tracks, nodes: list[np.ndarray]) -> bool:
    _, a, b = np.intersect1d(nodes[0], nodes[1], return_indices=True)
    a, b = a[found.detection[a] >= 0], b[found.detection[a] >= 0]
    if not len(a) or (found.frame[a] != true.frame[b]).any():
        return not len(found) and not true.position.any()
    if not (found.position.any() and true.position.any()):
        return True
    apart = np.abs(found.position[a] - true.position[b]).max(axis=1)
    return bool(np.mean(apart <= 1e-4 * np.ptp(true.bounds, axis=0).max()) > 0.5)


def _with_positions(tracks: Tracks, other: Tracks, nodes: np.ndarray, other_nodes: np.ndarray) -> Tracks:
    """Tracks that only name their detections borrow the other side's positions, to say where errors are."""
    if tracks.position.any() or not other.position.any():
        return tracks
    known = np.zeros((max(nodes.max(initial=0), other_nodes.max()) + 1, other.ndim))
    known[other_nodes] = other.position
    return replace(tracks, position=known[nodes], calibration=other.calibration)

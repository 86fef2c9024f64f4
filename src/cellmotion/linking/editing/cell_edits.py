"""Edits of which cells there are. One that is made in a frame carries on through the frames around it."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.vectors import norms
from cellmotion.linking.editing.graph import NONE, CellGraph, Place
from cellmotion.linking.editing.mending import Mender
from cellmotion.linking.editing.strokes import Divide, Draw, Erase, Unite

SAME_CELL = 0.7  # radii
_FOLLOWED = 0.95  # the confidence of a link along which an edit was carried
_TOUCHING = 1.35  # of the sum of two radii
_STILL_ONE = 1.15  # of the radius of the two that were merged
_LONGEST_SHARING = 25
_STILL_DOUBLE, _DOUBLE = 0.93, 1.15  # of its radius where it was split, and of the usual one


def _link(graph: CellGraph, cell: int, other: int, forward: bool) -> None:
    graph.link(*((cell, other) if forward else (other, cell)), _FOLLOWED, is_held=False)


def _drawn(graph: CellGraph, place: Place, radius: float) -> int:
    cell = graph.add(int(place[0]), graph.position_of(place), radius)
    graph.paint(int(place[0]), Draw(int(graph.value[cell]), graph.position[cell] / graph.pixel, radius / graph.pixel))
    return cell


def add(mender: Mender, places: Sequence[Place]) -> int:
    """The first place is the user's, and may hold a cell already. The others are where it was followed to."""
    graph = mender.graph
    if (first := graph.at(places[0], SAME_CELL)) == NONE:
        first = _drawn(graph, places[0], graph.usual_radius)
        if (later := _gap_through(mender, first)) != NONE:
            _insert(graph, later, first, False)
    graph.set(first, is_sure=True)
    for forward in True, False:
        cell, onward = first, [one for one in places[1:] if (one[0] > places[0][0]) == forward]
        for place in sorted(onward, reverse=not forward):
            found, beside = graph.at(place, SAME_CELL), graph.beside(cell, forward)
            is_in_gap = beside != NONE and (graph.frame[beside] - place[0]) * (1 if forward else -1) > 0
            is_free = found == NONE or graph.is_loose(found, not forward)
            if not ((is_in_gap and found == NONE) or (is_free and graph.is_loose(cell, forward))):
                break
            found = _drawn(graph, place, graph.radius[first]) if found == NONE else found
            _insert(graph, cell, found, forward)
            cell = found
        if cell != first:
            graph.change.consequences.append(("followed", first, cell))
    return first


def _insert(graph: CellGraph, cell: int, new: int, forward: bool) -> None:
    """Next to a cell of a track. In a gap, both new links are as sure as the one that spanned it."""
    if (beside := graph.beside(cell, forward)) == NONE:
        _link(graph, cell, new, forward)
        return
    earlier, later = (cell, beside) if forward else (beside, cell)
    is_held = bool(graph.is_held[later])
    graph.unlink(later)
    for pair in (earlier, new), (new, later):
        graph.link(*pair, 1.0 if is_held else _FOLLOWED, is_held)


def _gap_through(mender: Mender, cell: int) -> int:
    """The cell after the gap in which this one lies, or NONE."""
    graph, frame = mender.graph, mender.graph.frame[cell]
    later = np.flatnonzero((graph.before[: graph.size] != NONE) & (graph.frame[: graph.size] > frame))
    later = later[(graph.frame[graph.before[later]] < frame) & (graph.after[graph.before[later], 1] == NONE)]
    earlier = graph.before[later]
    share = (frame - graph.frame[earlier]) / (graph.frame[later] - graph.frame[earlier])
    expected = graph.steady(earlier) + share[:, None] * (graph.steady(later) - graph.steady(earlier))
    off = norms(expected - graph.steady(cell))
    return int(later[np.argmin(off)]) if len(off) and off.min() < graph.usual_radius + 2 * mender.step else NONE


def remove(graph: CellGraph, cells: Sequence[int]) -> None:
    for cell in cells:
        graph.remove(cell)
        graph.paint(graph.frame[cell], Erase(int(graph.value[cell])))


def remove_one(graph: CellGraph, cell: int) -> None:
    """Its track, and any division beside it, goes on across the gap."""
    earlier, later = int(graph.before[cell]), graph.children(cell)
    links = [(np.fmin(*graph.confidence[[cell, one]]), bool(graph.is_held[[cell, one]].all())) for one in later]
    remove(graph, [cell])
    if earlier != NONE and len(graph.children(earlier)) + len(later) <= 2:
        for one, link in zip(later, links, strict=True):
            graph.link(earlier, one, *link)


def move(graph: CellGraph, cell: int, place: Place) -> None:
    """It keeps its outline while it stays within it."""
    if place[0] != graph.frame[cell]:
        raise InputError(f"A cell moves within its frame, {graph.frame[cell]}. To put one in another, add it there.")
    position, value = graph.position_of(place), int(graph.value[cell])
    if norms(position - graph.position[cell]) > SAME_CELL * graph.radius[cell]:
        graph.paint(graph.frame[cell], Erase(value))
        graph.paint(graph.frame[cell], Draw(value, position / graph.pixel, graph.radius[cell] / graph.pixel))
    graph.set(cell, position=position, is_sure=True)


def _touch(graph: CellGraph, one: int, other: int) -> bool:
    return bool(norms(graph.position[one] - graph.position[other]) < _TOUCHING * graph.radius[[one, other]].sum())


def _joint_radius(graph: CellGraph, one: int, other: int) -> float:
    return float(np.sum(graph.radius[[one, other]] ** graph.rows.ndim) ** (1 / graph.rows.ndim))


def merge(graph: CellGraph, kept: int, piece: int) -> None:
    """Two outlines of a frame are one cell. So are they before and after, while they touch and are no larger."""
    if graph.frame[kept] != graph.frame[piece]:
        raise InputError("Only cells of one frame can be merged. For cells in different frames, join them.")
    pairs, largest = [(kept, piece)], _STILL_ONE * max(_joint_radius(graph, kept, piece), graph.usual_radius)
    for forward in False, True:
        hosts = {int(graph.frame[cell]): cell for cell in graph.walk(kept, forward)}
        for cell in graph.walk(piece, forward):
            host = hosts.get(int(graph.frame[cell]), NONE)
            if (
                host == NONE
                or graph.is_sure[[host, cell]].any()
                or graph.is_held[cell]
                or not _touch(graph, host, cell)
                or _joint_radius(graph, host, cell) > largest
            ):
                break
            pairs.insert(len(pairs) * forward, (host, cell))
    (first, first_piece), (last, last_piece) = pairs[0], pairs[-1]
    earlier, later = int(graph.before[first_piece]), graph.children(last_piece)
    are_sisters = earlier != NONE and earlier == graph.before[first]
    links = {cell: (graph.confidence[cell], bool(graph.is_held[cell])) for cell in (first_piece, *later)}
    for host, cell in pairs:
        sizes = graph.radius[[host, cell]] ** graph.rows.ndim
        position = np.average(graph.position[[host, cell]], axis=0, weights=sizes)
        graph.remove(cell)
        graph.set(host, position=position, radius=_joint_radius(graph, host, cell))
        graph.paint(graph.frame[host], Unite(int(graph.value[host]), int(graph.value[cell])))
    if earlier != NONE and graph.before[first] == NONE and not graph.starts[first]:
        graph.link(earlier, first, *links[first_piece])
    divides_later = are_sisters and len(graph.children(last)) + len(later) <= 2
    for cell in later if graph.is_loose(last, True) or divides_later else ():
        graph.link(last, cell, *links[cell])
    graph.set(kept, is_sure=True)
    if len(pairs) > 1:
        graph.change.consequences.append(("merged", first, last))


def split(mender: Mender, cell: int, toward: Place | None) -> int:
    """An outline holds two cells. Returns the second, which lies `toward` a place, or else along its long axis.

    So does it before and after: until a loose track beside it can be the second's, or else while it stays as large.
    """
    graph = mender.graph
    sides = [_sharing(mender, cell, forward) for forward in (False, True)]
    hosts = [*sides[0][0][::-1], cell, *sides[1][0]]
    known = {
        int(graph.frame[loose]): graph.steady(loose) - graph.steady(host)
        for (_, loose), host in zip(sides, (hosts[0], hosts[-1]), strict=True)
        if loose != NONE
    }
    if toward is not None or not known:
        own = _long_axis(graph, cell) if toward is None else graph.position_of(toward) - graph.position[cell]
        known[int(graph.frame[cell])] = own
    frames, offsets = zip(*sorted(known.items()), strict=True)
    twins = []
    for host in hosts:
        offset = np.array([np.interp(graph.frame[host], frames, axis) for axis in np.transpose(offsets)])
        offset *= min(graph.radius[host] / 2 / (norms(offset) + 1e-30), 1)
        radius, centre = graph.radius[host] / 2 ** (1 / graph.rows.ndim), graph.position[host].copy()
        twins.append(graph.add(int(graph.frame[host]), centre + offset, radius, int(graph.like[host])))
        graph.set(host, position=centre - offset, radius=radius)
        pair = [host, twins[-1]]
        graph.paint(graph.frame[host], Divide(graph.value[pair], graph.position[pair] / graph.pixel))
        if len(twins) > 1:
            _link(graph, twins[-2], twins[-1], True)
    if len(hosts) > 1:
        graph.change.consequences.append(("split", hosts[0], hosts[-1]))
    twin = twins[hosts.index(cell)]
    graph.set(cell, is_sure=True)
    graph.set(twin, is_sure=True)
    return twin


def _sharing(mender: Mender, cell: int, forward: bool) -> tuple[list[int], int]:
    """The further cells of its track that hold two, and the loose cell beyond them, if there is one."""
    graph, path = mender.graph, [cell]
    for onward in [*islice(graph.walk(cell, forward), _LONGEST_SHARING), NONE]:
        others = mender.near(path[-1], forward, 1)
        loose = [one for one in others[graph.is_loose(others, not forward)].tolist() if _touch(graph, path[-1], one)]
        if loose:
            return path[1:], min(loose, key=lambda one: float(norms(graph.position[one] - graph.position[path[-1]])))
        if onward == NONE or graph.is_sure[onward]:
            break
        path.append(onward)
    least = max(_STILL_DOUBLE * graph.radius[cell], _DOUBLE * graph.usual_radius)
    return path[1 : int(np.argmax(np.r_[True, graph.radius[path[1:]] >= least, False] == 0))], NONE


def _long_axis(graph: CellGraph, cell: int) -> np.ndarray:
    angles = graph.rows.measured.get("orientation")
    angle = 0.0 if angles is None or graph.like[cell] == NONE else np.radians(np.nan_to_num(angles[graph.like[cell]]))
    return np.asarray(graph.radius[cell] * np.array([0, np.sin(angle), np.cos(angle)])[-graph.rows.ndim :])

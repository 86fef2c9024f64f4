"""Edits of links. Each overrules what the user said before of the same cells."""

from itertools import pairwise

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.linking.editing.graph import DIES, ENDS, NONE, CellGraph
from cellmotion.linking.editing.mending import Mender

_VOUCHED, _MOST_SURE = 100.0, 0.999
_DAUGHTER = 0.93  # of her mother's radius, at most


def in_order(graph: CellGraph, one: int, other: int) -> tuple[int, int]:
    if graph.frame[one] == graph.frame[other]:
        raise InputError(f"Both cells are in frame {graph.frame[one]}. Pick them in different frames.")
    return (one, other) if graph.frame[one] < graph.frame[other] else (other, one)


def _cost_of_cutting(graph: CellGraph, later: int) -> float:
    if graph.before[later] == NONE:
        return 0.0
    sure = np.clip(np.nan_to_num(graph.confidence[later], nan=0.9), 0.5, _MOST_SURE)
    return float(_VOUCHED * graph.is_held[later] + 1 + np.log(sure / (1 - sure)) / 2)


def _hold(graph: CellGraph, earlier: int, later: int) -> None:
    for cell in graph.ancestry(later, int(graph.frame[earlier]))[:-1]:
        graph.set(cell, is_held=True, confidence=1.0)
    for pair in [pair for pair in graph.apart if graph.descends(pair[1], pair[0])]:
        graph.put(graph.apart, pair, None)


def _crossing(mender: Mender, earlier: int, later: int) -> tuple[int, int]:
    """Where the track of one most likely goes over into that of the other."""
    graph = mender.graph
    onward = [earlier, *(cell for cell in graph.walk(earlier, True) if graph.frame[cell] < graph.frame[later])]
    back = graph.ancestry(later, int(graph.frame[earlier]) + 1)[::-1]
    first = np.searchsorted(graph.frame[back], graph.frame[onward], "right")
    source, target = np.array(onward), np.array(back)[first]
    lost = [
        sum(_cost_of_cutting(graph, one) for one in {b, *graph.children(a)})
        for a, b in zip(source.tolist(), target.tolist(), strict=True)
    ]
    best = int(np.argmax(mender.log_odds(source, target) - lost))
    return int(source[best]), int(target[best])


def join(mender: Mender, earlier: int, later: int) -> list[int]:
    """The later is the same cell, or comes from it. Returns the cells that thereby lost their link from it."""
    graph, displaced = mender.graph, []
    if not graph.descends(later, earlier):
        source, target = _crossing(mender, earlier, later)
        for cell in (displaced := graph.children(source)):
            graph.unlink(cell)
        graph.link(source, target)
    _hold(graph, earlier, later)
    return displaced


def must(mender: Mender, earlier: int, later: int) -> None:
    """The same cell or its daughter. It is a daughter if the cell that she displaces has no other origin."""
    graph = mender.graph
    was_new = graph.before[graph.chain(later)[0]] == NONE
    was_held = {cell: bool(graph.is_held[cell]) for cell in graph.children(earlier)}
    displaced = join(mender, earlier, later)
    if held := [cell for cell in displaced if was_held.get(cell)]:
        if len(held) > 1:
            raise InputError(f"A cell in frame {graph.frame[earlier]} is given over two successors. Remove a row.")
        graph.link(earlier, held[0])
        return
    mender.mend()
    if was_new and (left := [cell for cell in displaced if graph.before[cell] == NONE]):
        path = graph.ancestry(later, int(graph.frame[earlier]))
        mother, daughter = next((a, b) for b, a in pairwise(path) if graph.frame[a] < graph.frame[left[0]])
        has_sizes = np.ptp(graph.radius[[mother, daughter, left[0]]]) > 0
        if (
            len(displaced) > 1
            or not has_sizes
            or graph.radius[[daughter, left[0]]].max() < _DAUGHTER * graph.radius[mother]
        ):
            graph.link(mother, left[0], 0.5, is_held=False)


def cut(graph: CellGraph, earlier: int, later: int) -> None:
    """The later does not come from the earlier. Of the links between them, the least sure goes."""
    graph.put(graph.apart, (earlier, later), True)
    if graph.descends(later, earlier):
        path = graph.ancestry(later, int(graph.frame[earlier]))[:-1]
        steps = np.linalg.norm(graph.steady(path) - graph.steady(graph.before[path]), axis=1)
        costs = np.array([_cost_of_cutting(graph, cell) for cell in path]) - steps / (steps.max() + 1e-30) / 10
        graph.unlink(path[int(np.argmin(costs))])


def divide(mender: Mender, mother: int, daughters: list[int]) -> None:
    """With one daughter given, her sister is the cell that the mother goes on to now, or one that starts beside her.

    The cells may be picked any frames from the division, which is put where a daughter's own track begins.
    """
    graph = mender.graph
    if any(graph.frame[one] <= graph.frame[mother] for one in daughters) or len(set(daughters)) < len(daughters):
        raise InputError("A division needs a mother, and two other cells in later frames. Pick the mother first.")
    paths = [graph.ancestry(one, int(graph.frame[mother]) + 1) for one in daughters]
    if len(paths) == 2 and (shared := [cell for cell in paths[0] if cell in paths[1]]):
        if shared[0] in daughters:
            raise InputError("One of those daughters comes from the other. Pick one on each of two tracks.")
        join(mender, mother, shared[0])
        line = graph.ancestry(shared[0], int(graph.frame[mother]))[::-1]
    else:
        line = [mother, *graph.walk(mother, True)]
    # Where each daughter's own track begins. One that is on the mother's has none yet.
    firsts = [own[-1] for path in paths if (own := [cell for cell in path if cell not in line])]
    firsts = firsts or [_starting_beside(mender, line[: line.index(daughters[0])])]
    born = graph.frame[firsts + [one for one in daughters if one in line]].min()
    last = [cell for cell in line if graph.frame[cell] < born][-1]
    firsts += sorted(set(graph.children(last)) - set(firsts), key=lambda one: (-_cost_of_cutting(graph, one), one))
    if len(firsts) < 2:
        raise InputError(f"The mother's track ends in frame {graph.frame[last]}. Pick both daughters.")
    for cell in graph.children(last):
        graph.unlink(cell)
    for cell in firsts[:2]:
        graph.link(last, cell)
    for cell in daughters + firsts[:2]:
        _hold(graph, mother, cell)


def _starting_beside(mender: Mender, line: list[int]) -> int:
    """The loose start that most likely comes from one of these cells."""
    graph = mender.graph
    pairs = [(cell, one) for cell in line for one in mender.near(cell, True, 1).tolist() if graph.is_loose(one, False)]
    if not pairs:
        raise InputError("That daughter is on her mother's track, and no track starts beside it. Pick her sister too.")
    return pairs[int(np.argmax(mender.log_odds(*np.array(pairs).T)))][1]


def end(graph: CellGraph, cell: int, dies: bool) -> None:
    for later in graph.children(cell):
        graph.unlink(later)
    graph.set(cell, ends=DIES if dies else ENDS)


def start(graph: CellGraph, cell: int) -> None:
    graph.unlink(cell)
    graph.set(cell, starts=True)

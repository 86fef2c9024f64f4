"""Exact maximum-weight matching on a sparse bipartite graph."""

import numpy as np

from cellmotion.core.kernel import kernel


def best_matching(left: np.ndarray, right: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Indices of the edges with the greatest total weight that use no vertex twice.

    Shortest augmenting paths, each of which explores only the neighbourhood that competes for
    it, so independent parts cost nothing to one another. Edges of negative weight are never
    taken; an edge of zero weight is taken if it costs nothing. Ties go by vertex number.
    """
    if not len(left):
        return np.zeros(0, np.int64)
    if (np.diff(left) < 0).any():
        order = np.argsort(left, kind="stable")
        return np.sort(order[best_matching(left[order], right[order], weight[order])])
    starts = np.flatnonzero(np.r_[True, left[1:] != left[:-1], True])
    columns = (right - right.min()).astype(np.int64)
    chosen = _augment(starts, columns, -np.asarray(weight, np.float64), int(columns.max()) + 1)
    return chosen[chosen >= 0]


@kernel
def _push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> None:
    while size > 0 and keys[(size - 1) // 2] > key:
        keys[size], items[size] = keys[(size - 1) // 2], items[(size - 1) // 2]
        size = (size - 1) // 2
    keys[size], items[size] = key, item


@kernel
def _drop_top(keys: np.ndarray, items: np.ndarray, size: int) -> None:
    """Remove the least entry from a heap that will then hold `size`."""
    key, item, hole = keys[size], items[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and keys[child + 1] < keys[child]:
            child += 1
        if keys[child] >= key:
            break
        keys[hole], items[hole] = keys[child], items[child]
        hole = child
    keys[hole], items[hole] = key, item


@kernel
def _augment(starts: np.ndarray, column: np.ndarray, cost: np.ndarray, columns: int) -> np.ndarray:
    """Each row's edge at the least total cost, or -1 for a row that stays single at cost 0."""
    rows = len(starts) - 1
    chosen, owner = np.full(rows, -1), np.full(columns, -1)
    price, reach = np.zeros(columns), np.full(columns, np.inf)
    via_edge, via_row = np.empty(columns, np.int64), np.empty(columns, np.int64)
    settled, touched = np.zeros(columns, np.bool_), np.empty(columns, np.int64)
    keys, items = np.empty(len(column) + 1), np.empty(len(column) + 1, np.int64)
    for root in range(rows):
        # The path ends at a free column, or at a row that gives its column up and stays single.
        row, offset, heap, seen = root, 0.0, 0, 0
        best, end_row, end_column = 0.0, root, -1
        while True:
            for edge in range(starts[row], starts[row + 1]):
                j = column[edge]
                length = offset + cost[edge] - price[j]
                if length < reach[j] and length <= best and not settled[j]:
                    if reach[j] == np.inf:
                        touched[seen] = j
                        seen += 1
                    reach[j], via_edge[j], via_row[j] = length, edge, row
                    if owner[j] >= 0:
                        _push(keys, items, heap, length, j)
                        heap += 1
                    elif length < best or end_column < 0 or j == end_column:
                        best, end_column = length, j
            j = -1
            while heap > 0 and j < 0 and keys[0] < best:
                j = -1 if settled[items[0]] else items[0]
                heap -= 1
                _drop_top(keys, items, heap)
            if j < 0:
                break
            settled[j] = True
            row = owner[j]
            offset = reach[j] - cost[chosen[row]] + price[j]
            if offset < best:
                best, end_row, end_column = offset, row, -1
        for k in range(seen):
            j = touched[k]
            if settled[j]:
                price[j] += reach[j] - best
            reach[j], settled[j] = np.inf, False
        j = end_column
        if j < 0 and end_row != root:
            j = column[chosen[end_row]]
            chosen[end_row] = -1
        while j >= 0:
            row = via_row[j]
            freed = column[chosen[row]] if row != root else -1
            chosen[row], owner[j] = via_edge[j], row
            j = freed
    return chosen

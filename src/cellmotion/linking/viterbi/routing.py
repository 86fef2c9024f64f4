"""Routing every cell in turn, and rerouting those that a better track displaces (3.1.7 to 3.5)."""

import heapq
from collections import Counter, defaultdict

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.linking.viterbi.trellis import IS_START, Policy, Route, Trellis

MOST_ROUTINGS = 8
"""How often one start may be routed. This bounds the work by a multiple of the detections, whatever the ties."""


class Router:
    """A track is known by the row at which it starts. Rows are in order of time."""

    def __init__(self, graph: LinkGraph, policy: Policy) -> None:
        size = len(graph.detections)
        self.trellis, self.policy = Trellis(graph, policy), policy
        self.routes: dict[int, Route] = {}
        self.routings: Counter[int] = Counter()
        self._occupants, self._claims = np.zeros(size, np.int64), np.zeros((size, 3), np.int64)
        self._weak_at: dict[int, set[int]] = defaultdict(set)
        self._displaced: set[int] = set()
        self._yields_to: dict[int, set[int]] = defaultdict(set)
        self._vacated: list[int] = []

    def run(self) -> dict[int, Route]:
        """A detection that no track reaches starts a new one. Displaced tracks always go first."""
        for row in range(len(self._occupants)):
            if self._occupants[row]:
                continue
            self._vacated = [row]
            while self._displaced or self._vacated:
                if self._displaced:
                    self._place(self._next_displaced())
                elif not self._occupants[start := heapq.heappop(self._vacated)] and start <= row:
                    self._place(start)
        return self.routes

    def _place(self, start: int) -> None:
        self._lift(start)
        self.routings[start] += 1
        if self.routings[start] > MOST_ROUTINGS:
            route = Route(np.array([start]), np.zeros(1, bool), np.zeros(1))
        else:
            route = self.trellis.route(start, self._claims)
        # A late track is a new cell only while no earlier track passes through its start (3.1.10).
        for late in route.rows[self._claims[route.rows, IS_START] > 0].tolist():
            self._lift(late)
        self.routes[start], self._claims[start, IS_START] = route, True
        self._occupants[route.rows] += 1
        if not self.policy.exclusive:
            return
        # Its own start is not guarded, so that an earlier track can take it over.
        held = route.rows[1:][route.strong[1:]]
        self._claims[held, :IS_START] += 1, start
        for row in held[self._occupants[held] > 1].tolist():
            for other in self._weak_at.get(row, ()):
                self._displace(other, start)
        for row in route.rows[~route.strong].tolist():
            self._weak_at[row].add(start)

    def _lift(self, start: int) -> None:
        self._displaced.discard(start)
        if (route := self.routes.pop(start, None)) is None:
            return
        self._claims[start, IS_START] = False
        self._occupants[route.rows] -= 1
        for row in route.rows[self._occupants[route.rows] == 0].tolist():
            heapq.heappush(self._vacated, row)
        if self.policy.exclusive:
            self._claims[route.rows[1:][route.strong[1:]], :IS_START] -= 1, start
            for row in route.rows[~route.strong].tolist():
                self._weak_at[row].discard(start)

    def _displace(self, weak: int, strong: int) -> None:
        if self.routings[weak] < MOST_ROUTINGS:
            self._displaced.add(weak)
            self._yields_to[weak].add(strong)

    def _next_displaced(self) -> int:
        """One that yields to no other waiting track. A relation that closes a circle is dropped."""
        track, passed = min(self._displaced), set()
        while waiting := self._yields_to[track] & self._displaced:
            passed.add(track)
            if (other := min(waiting)) in passed:
                self._yields_to[track].discard(other)
            else:
                track = other
        return track

"""A linear programme in whole numbers, whose relaxation is whole nearly everywhere."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEIGHBOURHOOD = 4  # constraints away from a fractional variable


def is_fractional(solution: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(solution - np.rint(solution)) > 1e-6)


@dataclass(frozen=True)
class Programme:
    """The least `cost @ x`, with `0 <= x <= upper`, `balances @ x = totals` and `limits @ x <= most`."""

    cost: np.ndarray
    upper: np.ndarray
    balances: csr_array
    totals: np.ndarray
    limits: csr_array
    most: np.ndarray

    def relaxed(self) -> np.ndarray:
        return self._solved(method="highs-ds")

    def made_whole(self, relaxed: np.ndarray, first: np.ndarray) -> np.ndarray:
        """With the `first` variables as given. Only the surroundings of what was fractional are solved again."""
        is_free, touches = is_fractional(relaxed), abs(self.balances)
        for _ in range(_NEIGHBOURHOOD):
            is_free = touches.T @ (touches @ is_free) > 0
        is_free[: len(first)] = False
        solution = np.where(is_free, 0, np.r_[first, np.rint(relaxed[len(first) :])])
        solution[is_free] = self._part(is_free, solution)._solved(integrality=1)
        return solution

    def _part(self, is_free: np.ndarray, fixed: np.ndarray) -> Programme:
        def of_the_free(rows: csr_array, bound: np.ndarray) -> tuple[csr_array, np.ndarray]:
            is_open = abs(rows) @ is_free > 0
            return rows[is_open][:, is_free], (bound - rows @ fixed)[is_open]

        balances, limits = of_the_free(self.balances, self.totals), of_the_free(self.limits, self.most)
        return Programme(self.cost[is_free], self.upper[is_free], *balances, *limits)

    def _solved(self, **how: object) -> np.ndarray:
        from scipy.optimize import linprog

        bounds = np.c_[0 * self.upper, self.upper]
        return np.asarray(linprog(self.cost, self.limits, self.most, self.balances, self.totals, bounds, **how).x)

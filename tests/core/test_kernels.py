import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cellmotion.core.matching import best_matching
from cellmotion.core.neighbours import pairs_within

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 5), st.integers(0, 150), st.sampled_from([0, 0.5, 1, 2, 100]), st.booleans())
def test_pairs_equal_all_pairs(seed, ndim, size, radius, lattice):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(-3, 4, (size, ndim)) if lattice else rng.normal(0, s, (size, ndim)) for s in (3, 1))
    for others, near in ((b, cdist(a, b) <= radius), (None, np.triu(cdist(a, a) <= radius, 1))):
        first, second, distance = pairs_within(a, others, radius)
        assert sorted(zip(first, second, strict=True)) == list(zip(*np.nonzero(near), strict=True))
        assert distance == pytest.approx(cdist(a, a if others is None else b)[first, second])


@pytest.mark.parametrize("ties", [False, True])
def test_matching_is_as_heavy_as_scipys(ties):
    for seed in range(400):
        rng = np.random.default_rng(seed)
        shape = rng.integers(1, 25, 2)
        weights = rng.integers(-1, 4, shape).astype(float) if ties else rng.normal(0.5, 0.5, shape)
        present = rng.random(shape) < rng.random()
        left, right = rng.permutation(np.argwhere(present)).T
        chosen = best_matching(left, right, weights[left, right])
        dense = np.where(present, weights, 0).clip(0)
        assert len(set(left[chosen])) == len(set(right[chosen])) == len(chosen)
        best = dense[linear_sum_assignment(dense, maximize=True)].sum()
        assert weights[left, right][chosen].sum() == pytest.approx(best)


def test_a_kernel_works_when_no_cache_can_be_written():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "import numpy as np; from cellmotion.core.matching import best_matching\n"
        "print(best_matching(np.array([0, 0]), np.array([0, 1]), np.array([1.0, 2.0])))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ).strip() == "[1]"

"""Arrays that nobody can change."""

from typing import Any

import numpy as np


def sealed(array: np.ndarray) -> np.ndarray:
    """The same array, made read-only. For one that was just computed, and that nobody else holds."""
    array.flags.writeable = False
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    return array


def frozen(values: Any, dtype: Any = None) -> np.ndarray:
    """A read-only array that shares no memory with one that can be written. It is a copy unless already so."""
    array = np.asarray(values, dtype)
    owner = array.base if isinstance(array.base, np.ndarray) else array
    is_safe = owner.flags.owndata and not (owner.flags.writeable or array.flags.writeable)
    return array if is_safe and array.flags.c_contiguous else sealed(np.array(array, order="C"))


def read_only_view(array: np.ndarray) -> np.ndarray:
    """Numba compiles a kernel anew for each mix of writable and read-only arguments. This makes them all one kind."""
    view = array.view()
    view.flags.writeable = False
    return view


def index_in(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The place of each wanted value among ascending ones, or -1.

    >>> index_in(np.array([2, 5]), np.array([5, 3, 9]))
    array([ 1, -1, -1])
    """
    if not len(ascending):
        return np.full(len(wanted), -1)
    place = np.searchsorted(ascending, wanted).clip(max=len(ascending) - 1)
    return np.where(ascending[place] == wanted, place, -1)

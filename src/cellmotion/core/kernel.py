"""The one way in which cellmotion uses Numba."""

import functools
import threading
from collections.abc import Callable
from typing import Any, cast, overload

_wrapping = threading.RLock()


class Kernel:
    """A function that imports Numba and compiles itself on first call."""

    def __init__(self, function: Callable[..., Any], fastmath: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._options = {"nogil": True, "fastmath": fastmath, "error_model": "numpy", "no_cfunc_wrapper": True}
        self._compiled: Any = None

    def _dispatcher(self) -> Any:
        if self._compiled is None:
            import numba

            with _wrapping:
                try:
                    self._compiled = self._compiled or numba.njit(self._function, cache=True, **self._options)
                except RuntimeError:  # no folder can hold the cache
                    self._compiled = numba.njit(self._function, **self._options)
        return self._compiled

    @property
    def _numba_type_(self) -> Any:
        """Numba looks for this attribute, which lets one kernel call another."""
        return self._dispatcher()._numba_type_

    def __call__(self, *args: Any) -> Any:
        return self._dispatcher()(*args)


@overload
def kernel[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def kernel[F: Callable[..., Any]](*, fastmath: bool) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, fastmath: bool = False) -> Any:
    """Compile lazily, release the GIL, and cache where a folder is writable.

    The cache misses edits in other files, so a kernel calls only kernels of its own file.
    """
    if function is None:
        return lambda inner: Kernel(inner, fastmath)
    return cast(Any, Kernel(function, fastmath))

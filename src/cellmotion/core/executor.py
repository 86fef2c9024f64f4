"""Parallel work: one ordered map over threads, or over an executor handed down from above."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

from cellmotion.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


@runtime_checkable
class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Executor: ...


Workers: TypeAlias = int | Executor | DaskClient | None
"""A number of threads, an executor, a Dask client, or None for a thread per available core."""

_MOST_DEFAULT_THREADS = 8  # each holds a frame or two, so memory grows with their number
_TASKS_AHEAD_ON_AN_EXECUTOR = 256


def thread_count(workers: Workers) -> int:
    """How many threads `workers` stands for in this process."""
    if isinstance(workers, int):
        if workers < 1:
            raise InputError(f"workers is {workers}; give 1 or more, or leave it out to use every core.")
        return workers
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_THREADS)


def as_executor(workers: Workers) -> Executor | None:
    """None for threads of this process."""
    if isinstance(workers, DaskClient):
        return workers.get_executor(pure=False)
    return workers if isinstance(workers, Executor) else None


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: Workers) -> Iterator[R]:
    """Results in the order of `items`, with only a few tasks ahead, so that memory stays flat."""
    if executor := as_executor(workers):
        yield from _drain((executor.submit(function, item) for item in items), _TASKS_AHEAD_ON_AN_EXECUTOR)
    elif (threads := thread_count(workers)) == 1:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(threads) as pool:
            # The context carries notices and progress into the threads.
            yield from _drain((pool.submit(copy_context().run, function, item) for item in items), 2 * threads)


def _drain(futures: Iterator[Future[R]], ahead: int) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()

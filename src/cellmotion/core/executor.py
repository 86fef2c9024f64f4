"""Parallel work: one ordered map over threads, or over an executor handed down from above."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from numbers import Integral
from threading import Event
from typing import Any, Protocol, runtime_checkable

from cellmotion.core.errors import InputError


@runtime_checkable
class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Executor: ...


type Workers = int | Executor | DaskClient | None
"""A number of threads, an executor, a Dask client, or None for a thread per available core."""

_MOST_DEFAULT_THREADS = 8  # each holds a frame or two, so memory grows with their number
_TASKS_AHEAD_ON_AN_EXECUTOR = 256
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


def thread_count(workers: Workers) -> int:
    """How many threads `workers` stands for in this process."""
    if workers is not None and not isinstance(workers, Executor | DaskClient):
        if not isinstance(workers, Integral) or workers < 1:
            raise InputError(f"`workers` is {workers!r}; give 1 or more, or leave it out to use every core.")
        return int(workers)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_THREADS)


def as_executor(workers: Workers) -> Executor | None:
    """None for a number of threads."""
    if isinstance(workers, DaskClient):
        return workers.get_executor(pure=False)
    return workers if isinstance(workers, Executor) else None


def is_remote(workers: Workers) -> bool:
    """Whether its tasks may run in another process, and so must be pickled."""
    return isinstance(workers, Executor | DaskClient) and not isinstance(workers, ThreadPoolExecutor)


def ordered_map[T, R](function: Callable[[T], R], items: Iterable[T], workers: Workers) -> Iterator[R]:
    """Results in the order of `items`, from threads of this process, with only a few tasks ahead.

    For work that shares large arrays, which would take longer to send to another process than to work on.
    """
    items = _while_wanted(items)
    if (threads := thread_count(workers)) == 1 and not isinstance(workers, ThreadPoolExecutor):
        yield from map(function, items)
        return
    abandoned = Event()

    def task(item: T) -> R:
        _abandoned.set((*_abandoned.get(), abandoned))
        return function(item)

    with nullcontext(workers) if isinstance(workers, ThreadPoolExecutor) else ThreadPoolExecutor(threads) as pool:
        try:
            # The context carries notices and progress into the threads.
            yield from _drain(((item, pool.submit(copy_context().run, task, item)) for item in items), 2 * threads)
        finally:
            abandoned.set()


def distributed_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    workers: Workers,
    if_lost: Callable[[T, Exception], R] | None = None,
    ahead: int = _TASKS_AHEAD_ON_AN_EXECUTOR,
) -> Iterator[R]:
    """As `ordered_map`, for tasks that are worth sending to whatever executor `workers` is.

    `if_lost` gives the result of a task that an executor could not finish, such as one that kills its workers.
    """
    executor = as_executor(workers)
    if executor is None:
        yield from ordered_map(function, items, workers)
    elif not is_remote(workers):
        tasks = ((item, executor.submit(_in_this_context(function), item)) for item in _while_wanted(items))
        yield from _drain(tasks, ahead, if_lost)
    else:
        import cloudpickle  # the standard library cannot pickle closures, or classes defined in a notebook

        code = cloudpickle.dumps(function)
        sent = ((item, executor.submit(_call_pickled, code, cloudpickle.dumps(item))) for item in _while_wanted(items))
        lost = if_lost and (lambda item, error: cloudpickle.dumps(if_lost(item, error)))
        yield from map(cloudpickle.loads, _drain(sent, ahead, lost))


def _in_this_context[T, R](function: Callable[[T], R]) -> Callable[[T], R]:
    context = copy_context()
    return lambda item: context.run(function, item)


def _call_pickled(function: bytes, item: bytes) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(cloudpickle.loads(function)(cloudpickle.loads(item))))


def _while_wanted[T](items: Iterable[T]) -> Iterator[T]:
    """Stops the maps inside an abandoned task, so that an interrupt need not wait for a whole movie."""
    for item in items:
        if any(event.is_set() for event in _abandoned.get()):
            raise CancelledError
        yield item


def _drain[T, R](
    tasks: Iterator[tuple[T, Future[R]]], ahead: int, if_lost: Callable[[T, Exception], R] | None = None
) -> Iterator[R]:
    pending: deque[tuple[T, Future[R]]] = deque()

    def oldest() -> R:
        item, future = pending[0]
        try:
            result = future.result()
        except Exception as error:
            if if_lost is None:
                raise
            result = if_lost(item, error)
        pending.popleft()
        return result

    try:
        for task in tasks:
            pending.append(task)
            if len(pending) > ahead:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        for _, future in pending:
            future.cancel()

"""Spreading work over the machine's cores, at a priority that leaves the user's own work alone."""

import gc
import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

T = TypeVar("T")
Job = tuple[Any, ...]
_MOST_PROCESSES = 4
_CHUNK = 8
_CHUNKS_AHEAD = 24  # for each process. More would only hold results that nobody has taken yet


def in_processes(work: Callable[..., T], jobs: Sequence[Job], if_crashed: Callable[..., T]) -> Iterator[T]:
    """The results, in order. A job that kills its process, as native code can, gives that of `if_crashed`."""
    done, careful_until = 0, 0
    while done < len(jobs):
        is_careful = done < careful_until
        try:
            for result in _pooled(work, jobs[done:careful_until] if is_careful else jobs[done:], is_careful):
                done += 1
                yield result
        except BrokenProcessPool:
            if is_careful:
                yield if_crashed(*jobs[done])
                done += 1
            else:  # any of the jobs in flight may be the one, so they are repeated one at a time
                careful_until = min(len(jobs), done + _CHUNK * _CHUNKS_AHEAD * _MOST_PROCESSES)


def _pooled(work: Callable[..., T], jobs: Sequence[Job], is_careful: bool) -> Iterator[T]:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count, size = (1, 1) if is_careful else (min(cores, _MOST_PROCESSES), _CHUNK)
    running: deque[Future[list[T]]] = deque()
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare) as pool:
        for start in range(0, len(jobs), size):
            running.append(pool.submit(_run, work, jobs[start : start + size]))
            if is_careful or len(running) >= count * _CHUNKS_AHEAD:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()


def _prepare() -> None:
    gc.disable()
    if sys.platform != "win32":
        os.nice(10)


def _run(work: Callable[..., T], jobs: Sequence[Job]) -> list[T]:
    results = [work(*job) for job in jobs]
    gc.collect(0)  # once, since a job's objects live until it ends
    return results

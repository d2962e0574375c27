"""Two kinds of map that keep their order, and keep only a few results in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

R = TypeVar("R")


def in_threads(work: Callable[..., R], *columns: Iterable[Any], workers: int) -> Iterator[R]:
    """For work that OpenCV, Pillow or ONNX Runtime does without Python's lock."""
    return _ahead(ThreadPoolExecutor(workers), work, columns, workers)


def in_processes(work: Callable[..., R], *columns: Iterable[Any], workers: int) -> Iterator[R]:
    if workers == 1:
        return map(work, *columns)
    return _ahead(ProcessPoolExecutor(workers), work, columns, 4 * workers)


def _ahead(
    pool: Executor, work: Callable[..., R], columns: tuple[Iterable[Any], ...], depth: int
) -> Iterator[R]:
    with pool:
        pending: deque[Future[R]] = deque()
        for task in zip(*columns, strict=True):
            pending.append(pool.submit(work, *task))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

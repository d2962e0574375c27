"""Two kinds of map that keep their order, and keep only a few results in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from multiprocessing import get_context
from typing import Any

from threadpoolctl import threadpool_limits


def one_thread_each() -> AbstractContextManager[object]:
    """For work that is spread over threads already: NumPy's own would only take their cores."""
    return threadpool_limits(1)  # type: ignore[no-any-return]


def threads_for(values: int) -> AbstractContextManager[object]:
    """NumPy's and SciPy's threads spin against each other, so a small fit is faster with one."""
    return one_thread_each() if values < 20_000_000 else nullcontext()


def in_threads[R](
    work: Callable[..., R], *columns: Iterable[Any], workers: int, ahead: int = 1
) -> Iterator[R]:
    """For work that OpenCV, Pillow or ONNX Runtime does without Python's lock."""
    return _ahead(ThreadPoolExecutor(workers), work, columns, ahead * workers)


def in_processes[R](work: Callable[..., R], *columns: Iterable[Any], workers: int) -> Iterator[R]:
    if workers == 1:
        return map(work, *columns, strict=True)
    pool = ProcessPoolExecutor(workers, get_context("fork"))  # or each imports all over again
    return _ahead(pool, work, columns, 4 * workers)


def _ahead[R](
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

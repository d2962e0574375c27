"""Progress as whole lines, which stay readable when jobs run side by side or write to a log."""

import time
from collections.abc import Callable, Iterable, Iterator


class Progress:
    def __init__(
        self, total: int, say: Callable[[str], None], done: float = 0, every: float = 30
    ) -> None:
        self.total, self.say, self.every = total, say, every  # seconds between lines
        self.done = self.done_at_start = done
        self.start = self.last = time.monotonic()

    def skip(self, count: float) -> None:
        """Work that took no time now says nothing about the time that is left."""
        self.done += count
        self.done_at_start += count

    def advance(self, count: float, stage: str = "") -> None:
        self.done += count
        now = time.monotonic()
        if now - self.last >= self.every and self.done < self.total:
            self.last = now
            left = (self.total - self.done) * (now - self.start) / (self.done - self.done_at_start)
            self.say(f"{stage} {self.done / self.total:.0%}, {duration(left)} left".strip())

    def over[T](self, items: Iterable[T], weight: Callable[[T], int] = lambda _: 1) -> Iterator[T]:
        for item in items:
            yield item
            self.advance(weight(item))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

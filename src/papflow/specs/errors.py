"""Errors that users are shown without a traceback."""

import difflib
import errno
import heapq
import os
import re
from collections import Counter
from collections.abc import Iterable


class PapflowError(Exception):
    """Says what was found and what to do about it."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = sorted(known)
    close = difflib.get_close_matches(word.casefold(), [name.casefold() for name in names], n=1)
    if close:
        return f"Did you mean '{next(n for n in names if n.casefold() == close[0])}'?"
    return f"Choose from: {', '.join(names)}."


def first_few(messages: list[str], most: int = 20) -> list[str]:
    """At most so many, of as many kinds as there are, and a count of the rest."""
    if len(messages) <= most:
        return messages
    seen: Counter[str] = Counter()
    turns = []
    for message in messages:
        seen[kind := message[-12:]] += 1  # each ends in its remedy
        turns.append(seen[kind])
    chosen = sorted(heapq.nsmallest(most, range(len(messages)), key=turns.__getitem__))
    return [*(messages[i] for i in chosen), f"and {len(messages) - most:,} more"]


def known_cause(error: Exception) -> str | None:
    """One paragraph, for an error that is no fault in papflow."""
    if isinstance(error, PapflowError):
        return str(error)
    full = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
    if re.search(
        "|".join([*full, r"\d+ requested and \d+ written"]), str(error)
    ):  # that is NumPy's
        return (
            "The disk or your quota is full. Make room and run again; finished work and earlier "
            "results are kept."
        )
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    if isinstance(error, ModuleNotFoundError) and error.name == "imgaug":
        return "The papers' augmentation needs imaug. Install it: pip install 'imaug>=0.4.2' numba"
    if isinstance(error, ImportError) and re.search(r"lib(GL|glib|gthread|xcb)", str(error)):
        return (
            "OpenCV's desktop build, which imaug asks for, cannot start on this machine. Replace "
            "it: pip install --force-reinstall --no-deps 'opencv-python-headless<4.13'"
        )
    return None

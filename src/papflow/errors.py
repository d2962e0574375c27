"""The one exception that users are shown without a traceback."""

import difflib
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

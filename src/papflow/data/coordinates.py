"""Numbers as a sheet's writer meant them, where a dot or a comma may mark thousands."""

import math
import re
from collections.abc import Iterable

from papflow.specs.errors import PapflowError


def number(text: str) -> float:
    """NaN if it is none."""
    plain = re.fullmatch(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?", text)
    return float(text.replace(",", ".")) if plain else math.nan


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some coordinate shows to be decimal, as 512.25 and 0.5 do.

    If 104.027 meant thousands after all, the points lie in a slide's corner, which is refused.
    """
    found = (re.fullmatch(r"(?:0|\d{3,})([.,])\d+|\d+([.,])\d{4,}", text) for text in texts)
    return {match[1] or match[2] for match in found if match}


def coordinate(column: str, text: str, decimal: set[str]) -> float:
    if (match := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", text)) and match[1] not in decimal:
        raise PapflowError(
            f"{column} is '{text}', where the '{match[1]}' may mark thousands; write whole pixels "
            "with no such mark"
        )
    if not math.isfinite(value := number(text)):
        raise PapflowError(
            f"{column} is '{text}'; write the nucleus's place in pixels, such as 512"
        )
    return value

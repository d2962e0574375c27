"""Class names that need no explaining. Case and punctuation don't count."""

import re

from papflow.data.headings import plain

_NORMAL = {"nilm", "normal", "negative", "benign", "negativeforintraepitheliallesion"}
_GRADES = ["abnormal", "positive", "ascus", "lsil", "cin1", "asch", "agc", "cin2", "hsil", "cin3"]
_GRADES += ["ais", "scc", "adenocarcinoma", "carcinoma", "cancer", "malignant"]


def standard_grade(name: str) -> int | None:
    """0 for normal, and higher for worse; None if the name is not a standard one."""
    text = plain(name)
    return 0 if text in _NORMAL else _GRADES.index(text) + 1 if text in _GRADES else None


def is_high_grade(name: str) -> bool:
    """ASC-H or worse, by a standard name or one that says so."""
    words = r"^high|hsil|carcinom|cancer|(moderate|severe)dysplas"
    return (standard_grade(name) or 0) > _GRADES.index("asch") or bool(
        re.search(words, plain(name))
    )


def standard_term(name: str) -> str:
    """Equal for names that mean the same. Benign is not normal where a set has both."""
    text = plain(name)
    if text in _NORMAL - {"benign"}:
        return "normal"
    return "abnormal" if text == "positive" else text if text in _GRADES else ""

"""Class names that need no explaining. Case and punctuation don't count."""

import re

from papflow.data.headings import plain

_NORMAL = {"nilm", "normal", "negative", "benign", "negativeforintraepitheliallesion"}
_GRADES = ["abnormal", "positive", "ascus", "lsil", "cin1", "asch", "agc", "cin2", "hsil", "cin3"]
_GRADES += ["ais", "scc", "adenocarcinoma", "carcinoma", "cancer", "malignant"]
_HIGH = r"^high|hg?sil|^cin[23]|carcinom|(?<!pre)cancer|(moderate|severe)dysplas"
_LOW = r"^(low|mild|light|borderline)|lg?sil|ascus|koilocyt"


def standard_grade(name: str) -> int | None:
    """0 for normal, and higher for worse; None if the name is not a standard one."""
    text = plain(name)
    return 0 if text in _NORMAL else _GRADES.index(text) + 1 if text in _GRADES else None


def first_high_grade(classes: list[str]) -> int | None:
    """Where ASC-H or worse begins, after the normal class. None if a name leaves that open."""
    for number, name in enumerate(classes[1:], start=1):
        grade, text = standard_grade(name) or 0, plain(name)
        if grade > _GRADES.index("asch") or re.search(_HIGH, text):
            return number
        if not (grade > _GRADES.index("ascus") or re.search(_LOW, text)):
            break
    return None


def standard_term(name: str) -> str:
    """Equal for names that mean the same. Benign is not normal where a set has both."""
    text = plain(name)
    if text in _NORMAL - {"benign"}:
        return "normal"
    return "abnormal" if text == "positive" else text if text in _GRADES else ""

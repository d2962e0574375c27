"""Class names that need no explaining. Case and punctuation don't count."""

import re

_NORMAL = {"nilm", "normal", "negative", "benign", "negativeforintraepitheliallesion"}
_GRADES = ["abnormal", "positive", "ascus", "lsil", "cin1", "asch", "agc", "cin2", "hsil", "cin3"]
_GRADES += ["ais", "scc", "adenocarcinoma", "carcinoma", "cancer", "malignant"]


def standard_grade(name: str) -> int | None:
    """0 for normal, and higher for worse; None if the name is not a standard one."""
    plain = re.sub(r"[\W_]", "", name.casefold())
    return 0 if plain in _NORMAL else _GRADES.index(plain) + 1 if plain in _GRADES else None

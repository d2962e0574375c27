"""The one rule for ids: what is none, which spellings are one, and which are too close to tell."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from papflow.data.listing import Entry

# What R, pandas, databases and SAS write for an empty cell, and then what people type.
_EMPTY = {"na", "n/a", "nan", "null", "<na>", "<null>", "(null)", "(blank)", "\\n", "."}
_NO_ID = {"none", "nil", "n.a.", "n.a", "n/k", "unknown", "unk", "missing", "undefined"}
_NO_ID |= {"not available", "not known", "nat", "n.d.", "n.d", "n/d", "no data", "no id"}
_NO_ID |= {
    "missing value",
    "na_character_",
    "na_integer_",
    "na_real_",
    "k.a.",
    "tbd",
    "-99",
    "-999",
}


def fold_case(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def is_empty(text: str) -> bool:
    return not text or text.casefold() in _EMPTY


def clean_id(text: str) -> str:
    """Nothing, if the text only says that the id is missing."""
    missing = (
        is_empty(text)
        or fold_case(text).strip("<>()[]") in _NO_ID | _EMPTY
        or not any(map(str.isalnum, text))
    )
    return "" if missing else text


def id_key(text: str) -> str:
    """Equal for one id. A table with gaps turns its whole numbers into decimals, as in 4.0."""
    return re.sub(r"^(\d+)[.,](0|00|0{4,})$", r"\1", fold_case(text))


def rough_key(text: str) -> str:
    """Equal for ids that differ only in accents, punctuation or leading zeros."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", id_key(text)))
    spaced = "".join(" " if unicodedata.category(c)[0] in "PZCS" else c for c in letters)
    spaced = re.sub(r"(?<!\d)0+(?=\d)", "", spaced)
    return re.sub(r"(?<=\d) +(?=\d)", "-", spaced).replace(" ", "")


def _readings(text: str) -> set[object]:
    """All that an id may have been before a spreadsheet or a typist changed it."""
    key = id_key(text)
    readings: set[object] = {rough_key(text)}
    if re.fullmatch(r"\d+([.,]\d+)?(e[-+]?\d{1,2})?", key):
        readings.add(Decimal(key.replace(",", ".")))
    if re.fullmatch(r"\d{1,3}([ .,']\d{3})+", key):
        readings.add(Decimal(re.sub(r"\D", "", key)))
    return readings


def too_close(kind: str, ids: Iterable[str]) -> list[str]:
    """Ids that may or may not be the same. Each must have one spelling already."""
    first: dict[object, str] = {}
    problems = []
    for text in sorted(set(ids) - {""}):
        if re.fullmatch(r"\d([.,]\d{1,5})?E\+[1-9]\d", text):
            problems.append(
                f"the {kind} id {text!r} is a long number that a spreadsheet has cut short, so "
                "it may stand for several; format that column as text, and fill it in again"
            )
        for other in sorted({first.setdefault(one, text) for one in _readings(text)} - {text}):
            problems.append(
                f"the ids {other!r} and {text!r} could be one {kind} or two; write them alike, or "
                "add a letter to one"
            )
    return problems


def settle_ids(entries: list[Entry]) -> list[str]:
    """Give each id one spelling, so that later code can compare them. Returns what is unclear."""
    for kind in ("patient", "slide", "site"):
        keys = {text: id_key(text) for text in {getattr(entry, kind) for entry in entries}}
        shortest_last = sorted(keys, key=lambda text: (len(text), text), reverse=True)
        spelling = {keys[text]: text for text in shortest_last}
        for entry in entries:
            setattr(entry, kind, spelling[keys[getattr(entry, kind)]])
    slides = defaultdict(set)  # they are often numbered within a patient
    for entry in entries:
        slides[entry.patient].add(entry.slide)
    problems = [problem for own in slides.values() for problem in too_close("slide", own)]
    return too_close("patient", slides) + problems

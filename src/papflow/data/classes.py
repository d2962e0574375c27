"""Merge, drop and order classes, and tell which are abnormal."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from papflow.data.listing import Listing
from papflow.errors import suggestion
from papflow.params import Params

# Names that need no explaining, mild to severe. Case and punctuation don't count.
_NORMAL = {"nilm", "normal", "negative", "benign", "negativeforintraepitheliallesion"}
_GRADES = ["abnormal", "positive", "ascus", "lsil", "cin1", "asch", "agc", "cin2", "hsil", "cin3"]
_GRADES += ["ais", "scc", "adenocarcinoma", "carcinoma", "cancer", "malignant"]


@dataclass
class Classes:
    names: list[str]  # normal ones first, then from mild to severe
    abnormal: list[str]


def fold_case(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def settle_classes(listings: list[Listing], settings: Params) -> list[Classes]:
    """Relabel the entries of the study and of its external set, and give each one's classes."""
    counts = Counter(entry.label for listing in listings for entry in listing.entries)
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    spelling = {fold_case(label): label for label in reversed(ranked)}
    problems = listings[0].problems

    def known(key: str, names: list[object], choices: dict[str, str]) -> list[str]:
        for name in names:
            if fold_case(name) not in choices:
                hint = suggestion(str(name), set(choices.values()))
                problems.append(f"data.classes.{key}: there is no class '{name}'. {hint}")
        return [fold_case(name) for name in names if fold_case(name) in choices]

    becomes = dict(spelling)
    merged: set[str] = set()
    for new, members in settings["merge"].items():
        for member in known(f"merge.{new}", members, spelling):
            if member in merged:
                problems.append(f"data.classes.merge: '{spelling[member]}' is listed twice")
            merged.add(member)
            becomes[member] = new
        if fold_case(new) in becomes and fold_case(new) not in merged:
            becomes[fold_case(new)] = new
    final = {fold_case(name): name for name in becomes.values()}
    dropped = set(known("drop", settings["drop"], spelling | final))
    marked = [final[name] for name in known("abnormal", settings["abnormal"], final)]

    result = []
    for listing in listings:
        origins: dict[str, set[str]] = {}
        kept = []
        for entry in listing.entries:
            old = fold_case(entry.label)
            entry.label = becomes[old]
            if old in dropped or fold_case(entry.label) in dropped:
                listing.ignored.append((entry.path, "its class is in data.classes.drop"))
            else:
                origins.setdefault(entry.label, set()).add(old)
                kept.append(entry)
        listing.entries = kept
        abnormal = [name for name in marked if name in origins] or _infer(origins, listing.abnormal)
        normal = sorted(set(origins) - set(abnormal), key=fold_case)
        result.append(Classes(normal + abnormal, abnormal))
    return result


def _infer(origins: dict[str, set[str]], from_layout: list[str]) -> list[str]:
    """Abnormal classes by the layout or by standard names, but only if no class is in doubt."""

    def grade(name: str) -> int | None:
        if from_layout:
            order = [fold_case(known) for known in from_layout]
            return order.index(name) + 1 if name in order else 0
        plain = re.sub(r"[\W_]", "", name)
        return 0 if plain in _NORMAL else _GRADES.index(plain) + 1 if plain in _GRADES else None

    worst = {}
    for label, members in origins.items():
        grades = [value for name in members if (value := grade(name)) is not None]
        if len(grades) < len(members) or (min(grades) == 0) != (max(grades) == 0):
            return []
        worst[label] = max(grades)
    return sorted((label for label in worst if worst[label]), key=lambda label: worst[label])

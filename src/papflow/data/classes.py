"""Merge, drop and order classes, and tell which are abnormal."""

import re
from collections import Counter

from papflow.data.grades import standard_grade, standard_term
from papflow.data.ids import fold_case
from papflow.data.listing import Listing
from papflow.specs.dataset import Classes
from papflow.specs.errors import suggestion
from papflow.specs.settings import ClassSettings


def settle_classes(listings: list[Listing], settings: ClassSettings) -> list[Classes]:
    """Relabel the entries of the study and of its external set, and give each one's classes."""
    counts = Counter(entry.label for listing in listings for entry in listing.entries)
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    spelling = {fold_case(label): label for label in reversed(ranked)}
    problems = listings[0].problems

    def known(key: str, names: list[str | int], choices: dict[str, str]) -> list[str]:
        for name in names:
            if fold_case(name) not in choices:
                hint = suggestion(str(name), set(choices.values()))
                problems.append(f"data.classes.{key}: there is no class '{name}'. {hint}")
        return [fold_case(name) for name in names if fold_case(name) in choices]

    becomes = dict(spelling)
    merged: set[str] = set()
    for new, members in settings.merge.items():
        for member in known(f"merge.{new}", members, spelling):
            if member in merged:
                problems.append(f"data.classes.merge: '{spelling[member]}' is listed twice")
            merged.add(member)
            becomes[member] = new
        if fold_case(new) in becomes and fold_case(new) not in merged:
            becomes[fold_case(new)] = new
    final = {fold_case(name): name for name in becomes.values()}
    dropped = set(known("drop", settings.drop, spelling | final))
    marked = [final[name] for name in known("abnormal", settings.abnormal, final)]

    result: list[Classes] = []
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
        grades = {label: _grade(members, listing) for label, members in origins.items()}
        abnormal = [name for name in marked if name in origins]
        if abnormal:
            problems += _forgotten(abnormal, grades)
        elif None not in grades.values():  # by their names, but only if no class is in doubt
            abnormal = sorted(
                (name for name in grades if grades[name]), key=lambda n: grades[n] or 0
            )
        if not result:
            problems += _overlapping(grades, abnormal, listing.added, settled=bool(marked))
        else:  # the external set
            problems += _unplaced(result[0], abnormal, marked, grades)
        listing.grades = {} if None in grades.values() else {k: v or 0 for k, v in grades.items()}
        normal = sorted(set(origins) - set(abnormal), key=fold_case)
        result.append(Classes(normal + abnormal, abnormal))
    return result


def _grade(members: set[str], listing: Listing) -> int | None:
    """The worst grade of the classes merged into one; None if that is unknown or unclear."""
    own = {fold_case(name): grade for name, grade in listing.grades.items()}
    grades = [own.get(name, standard_grade(name)) for name in members]
    known = [grade for grade in grades if grade is not None]
    if len(known) < len(grades) or (min(known) == 0) != (max(known) == 0):
        return None
    return max(known)


def _overlapping(
    grades: dict[str, int | None], abnormal: list[str], added: set[str], settled: bool
) -> list[str]:
    """Classes that no model could tell apart: two names for one, or one that takes in others."""
    terms = {
        name: standard_term(name) or re.sub(r"\b[ -]+\b", "", fold_case(name).replace("_", " "))
        for name in grades
    }
    first = {term: name for name, term in sorted(terms.items(), reverse=True)}
    unknown = [name for name, grade in grades.items() if grade is None and name not in abnormal]
    remedy = "merge them in data.classes.merge, or drop one"
    problems = []
    for name, term in terms.items():
        if first[term] != name:
            problems.append(f"'{first[term]}' and '{name}' are two names for one class; {remedy}")
        if term not in ("normal", "abnormal"):
            continue
        others = [other for other in sorted(grades) if terms[other] != term]
        within = []
        if term == "abnormal":
            within = [other for other in others if grades[other] or other in abnormal]
            if not (within or settled) and (len(unknown) > 2 or fold_case(name) in added):
                within = unknown
        elif fold_case(name) in added:
            within = [o for o in others if o not in abnormal and not grades[o]]
        elif not settled:
            within = [o for o in others if grades[o] == 0 and standard_grade(o) is None]
        if within:
            problems.append(
                f"'{name}' stands beside {', '.join(map(repr, within))}, which it may take in; "
                f"{remedy}" + ", or list the abnormal classes there" * (within is unknown)
            )
    return problems


def _forgotten(abnormal: list[str], grades: dict[str, int | None]) -> list[str]:
    """Calling mild grades normal is a choice. Calling a worse one normal is a slip."""
    mildest = min(abnormal, key=lambda name: grades[name] or 99)
    return [
        f"data.classes.abnormal lists '{mildest}' but not '{name}', which is worse; add it"
        for name, grade in grades.items()
        if name not in abnormal and (grade or 0) > (grades[mildest] or 99)
    ]


def _unplaced(
    study: Classes, abnormal: list[str], marked: list[str], grades: dict[str, int | None]
) -> list[str]:
    """Classes that only the external set has must be known to be normal or abnormal."""
    new = [name for name in grades if name not in study.names]
    if not 0 < len(study.abnormal) < len(study.names):
        unclear = new
    elif set(new) & set(marked):  # the user has been through them
        unclear = []
    else:
        unclear = [name for name in new if name not in abnormal and grades[name] != 0]
    return [
        f"The external set has a class that the study lacks, '{name}'; merge or drop it in "
        "data.classes, or list both sets' abnormal classes there"
        for name in unclear
    ]

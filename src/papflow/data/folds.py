"""Give the sample table its folds and its sample numbers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from papflow.data.history import Continuation, Deal
from papflow.data.split import FEWEST_FOLDS, Earlier, split, split_fixed
from papflow.io.arrays import Ints
from papflow.io.files import digest_of
from papflow.specs.errors import first_few
from papflow.specs.steps import ListSamples


@dataclass
class Outcome:
    fixed: bool
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    moved: int = 0  # images whose fold is not the one that they had


def assign_folds(
    table: pd.DataFrame,
    grades: dict[str, int],
    group_level: str,
    inputs: ListSamples,
    history: list[Deal],
) -> Outcome:
    """Split both ways, so that the probe can show the difference, and pick the study's own."""
    # Not the classes' order in the results, which a setting or another name would change.
    order = sorted(table["label"].unique(), key=lambda label: grades.get(label, 0))
    y = table["label"].map({label: k for k, label in enumerate(order)}).to_numpy()
    settings, seed, data = inputs.split, inputs.seed, inputs.data
    choice = [data.unit, data.ignore, data.group_pattern, data.classes.merge, data.classes.drop]
    study = Continuation(history, table, y, seed, settings.folds, digest_of(choice)[:16])
    table["sample"] = study.numbers
    units = {"group": table["unit"].to_numpy(), "image": pd.factorize(table["picture"])[0]}
    earlier = {by: study.earlier(by, unit) for by, unit in units.items()}
    folds = {by: split(y, unit, settings.folds, seed, earlier[by]) for by, unit in units.items()}

    own, unit = settings.by, units[settings.by]
    level = group_level if own == "group" else "image"
    outcome = Outcome(settings.fixed and bool((table["part"] == "test").any()))
    if outcome.fixed:
        outcome.problems += _on_two_sides(table, unit, level)
        own = f"fixed by {own}"
        earlier[own] = study.earlier(own, unit)
        parts = table["part"].tolist()
        folds[own] = split_fixed(y, unit, parts, settings.folds, seed, earlier[own])
    elif (table["part"] != "").any():
        outcome.notes.append("The given train and validation parts were pooled and split anew.")

    available = pd.Series(unit).groupby(table["label"]).nunique()
    if (fold := folds[own]) is None:
        why = _few(available, FEWEST_FOLDS) or "they cannot be dealt out so"
        outcome.problems.append(
            f"Each class needs at least {FEWEST_FOLDS} {level}s, so that training, validation and "
            f"testing can each have one, but {why}. Add data, or merge or drop classes in "
            "data.classes"
            + ", or set split.fixed to false" * outcome.fixed
            + ", or, if those folders are no cases, set split.by to image"
            * (level == "case folder")
        )
        return outcome
    if not outcome.fixed and fold.max() + 1 < settings.folds:
        why = (
            _few(available, settings.folds)
            or "that failed when they were dealt; a new seed deals afresh"
        )
        outcome.notes.append(
            f"Using {fold.max() + 1} folds, not {settings.folds}: every fold needs one {level} of "
            f"each class, and {why}."
        )
    dealt = {name: one for name, one in folds.items() if one is not None}
    moved = {name: _moved(earlier[name], one) for name, one in dealt.items()}
    study.record(dealt, moved=any(moved.values()))
    outcome.moved, table["fold"] = moved[own], fold
    for name in (name for name in units if name in dealt):
        table[f"fold_by_{name}"] = dealt[name]
    return outcome


def _moved(earlier: Earlier | None, fold: Ints) -> int:
    return int(np.sum((earlier.fold >= 0) & (earlier.fold != fold))) if earlier else 0


def _few(available: pd.Series[int], wanted: int) -> str:
    few = [f"'{name}' has {count}" for name, count in available.items() if count < wanted]
    return ", ".join(first_few(few, 10))


def _on_two_sides(table: pd.DataFrame, unit: Ints, level: str) -> list[str]:
    part, problems = table["part"].replace("", "train"), []
    for _, rows in part[part.groupby(unit).transform("nunique") > 1].groupby(pd.Series(unit)):
        sides = (table["path"] + " (" + part + ")")[rows.drop_duplicates().index]
        same = "picture" if level == "image" else f"{level} or picture"
        problems.append(
            f"{' and '.join(sides)} are the same {same}, which would inflate the score; "
            "put them on one side, or set split.fixed to false"
            + "; if they are two cases, rename a folder"
            * (level == "case folder")
        )
    return problems

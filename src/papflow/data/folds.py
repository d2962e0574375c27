"""Give the sample table its folds and its sample numbers."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from papflow.data.history import Continuation, Deal
from papflow.data.split import FEWEST_FOLDS, split, split_fixed
from papflow.io.arrays import Ints
from papflow.specs.errors import first_few
from papflow.specs.settings import SplitSettings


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
    settings: SplitSettings,
    seed: int,
    history: list[Deal],
) -> Outcome:
    """Split both ways, so that the probe can show the difference, and pick the study's own."""
    # Not the classes' order in the results, which a setting or another name would change.
    order = sorted(table["label"].unique(), key=lambda label: grades.get(label, 0))
    y = table["label"].map({label: k for k, label in enumerate(order)}).to_numpy()
    study = Continuation(history, table, seed, settings.folds)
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
        why = _few(available, settings.folds) or "that could not be met when they were first dealt"
        outcome.notes.append(
            f"Using {fold.max() + 1} folds, not {settings.folds}: every fold needs one {level} of "
            f"each class, and {why}."
        )
    if before := earlier[own]:
        outcome.moved = int(np.sum((before.fold >= 0) & (before.fold != fold)))
    table["fold"] = fold
    for name, dealt in folds.items():
        if dealt is not None:
            study.record(name, dealt)
            if name in units:
                table[f"fold_by_{name}"] = dealt
    return outcome


def _few(available: "pd.Series[int]", wanted: int) -> str:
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

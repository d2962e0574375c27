"""Decide which images belong together, and name the level at which they do."""

import numpy as np
import pandas as pd

from papflow.data.duplicates import connected
from papflow.data.ids import fold_case
from papflow.io.arrays import Ints


def link_groups(table: pd.DataFrame) -> Ints:
    """Images that share a patient, slide, parent, picture or file get one number."""
    ids = {"patient": table["patient"], "slide": table["slide"]}
    ids["parent"] = table["parent"].map(fold_case)
    # Slides are often numbered within a patient, so a slide's name alone joins no two patients.
    for name in ("slide", "parent"):
        unowned = ids[name].isin(ids[name][ids["patient"] == ""])
        ids[name] = ids[name].where(unowned, "")
    rows = np.arange(len(table))
    pairs = []
    for column in [*ids.values(), table["picture"].astype(str), table["content"]]:
        _, first, inverse = np.unique(column.to_numpy(str), return_index=True, return_inverse=True)
        pairs.append(np.column_stack([rows, first[inverse]])[(column != "").to_numpy()])
    return connected(len(table), np.concatenate(pairs))


def _best_id(table: pd.DataFrame, *more: str) -> pd.Series[str]:
    best = table["path"]
    for column in ("parent", *more, "slide", "patient"):
        best = table[column].where(table[column] != "", best)
    return best


def link_cases(table: pd.DataFrame) -> Ints:
    """Images of one group that share their best id get one number."""
    keys = [table["unit"], _best_id(table, "case_folder")]
    return table.groupby(keys, sort=False).ngroup().to_numpy()


def name_cases(table: pd.DataFrame) -> pd.Series[str]:
    return name_groups(table, table["case"].to_numpy(), "case_folder")


def name_groups(table: pd.DataFrame, numbers: Ints, *more: str) -> pd.Series[str]:
    """Call a group after its first image's best id."""
    names = _best_id(table, *more).groupby(numbers).first()
    repeats = names.groupby(names).cumcount()  # a patient 1 and a slide 1 are two groups
    names = names.where(repeats == 0, names + " #" + (repeats + 1).astype(str))
    return pd.Series(names.to_numpy()[numbers], index=table.index, dtype=str)


def level(table: pd.DataFrame, parent_level: str) -> str:
    """The weakest link decides: one image with no patient id, and it is no split by patient."""
    covered = np.zeros(len(table), bool)
    for column, name in [("patient", "patient"), ("slide", "slide"), ("parent", parent_level)]:
        covered |= (table[column] != "").to_numpy()
        if covered.all():
            return name
    return "image"
